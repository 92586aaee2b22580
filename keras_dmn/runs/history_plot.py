"""Draws a run's learning curves."""

import os
from typing import Any

import keras

from keras_dmn.errors import ModelError
from keras_dmn.explain.figures import FilePath, Lettering, new_figure, save
from keras_dmn.files import typed_path
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.training.callbacks import TASK_ACCURACY_PREFIX

_MOST_TASKS, _PANELS_IN_A_ROW = 58, 6


def plot_history(run: keras.callbacks.History | FilePath, path: FilePath | None = None) -> Any:
    """Draws the loss and the accuracy by epoch, and each task's validation accuracy.

    Of more than 58 tasks, those that end lowest are drawn. This needs the extra `plot`.

    Args:
        run: What `fit` returned, or a folder that `keras-dmn train` wrote.
        path: A file to save the picture in, such as `"curves.png"`.

    Returns:
        The matplotlib `Figure`.

    Example:

    ```python
    import keras
    import keras_dmn

    history = keras.callbacks.History()  # This is what `model.fit` returns.
    history.history = {"loss": [1.9, 0.7, 0.2], "accuracy": [0.2, 0.8, 1.0]}
    keras_dmn.plot_history(history, "curves.png")
    ```
    """
    curves = _saved_curves(run) if isinstance(run, str | os.PathLike) else run.history
    tasks = [key for key in curves if key.startswith(TASK_ACCURACY_PREFIX)]
    lowest = set(sorted(tasks, key=lambda key: curves[key][-1])[:_MOST_TASKS])
    names = ["loss", "accuracy", *["token_accuracy"] * ("token_accuracy" in curves)]
    panels = [(name, {name: "training", f"val_{name}": "validation"}) for name in names]
    panels += [
        (key.removeprefix(TASK_ACCURACY_PREFIX), {key: "validation"})
        for key in tasks
        if key in lowest
    ]

    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows = -(-len(panels) // columns)
    figure = new_figure(2.8 * columns, 2.4 * rows + 0.4, path)
    letter = Lettering(title for title, _ in panels)
    for number, (title, lines) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        for key in filter(curves.__contains__, lines):
            colour = "C1" if lines[key] == "validation" else "C0"
            epochs = range(1, len(curves[key]) + 1)
            axes.plot(epochs, curves[key], ".-", color=colour, markersize=3, label=lines[key])
        axes.set_title(letter(title), **letter.style)
        axes.set_ylim((0, None) if number == 1 else (-0.03, 1.03))
        axes.locator_params("x", integer=True, nbins=5, min_n_ticks=1)
    figure.axes[0].legend()
    figure.supxlabel("Epoch")
    if len(tasks) > _MOST_TASKS:
        figure.suptitle(f"The {_MOST_TASKS} of {len(tasks)} tasks that end lowest")
    return save(figure, path)


def _saved_curves(path: FilePath) -> dict[str, list[float]]:
    folder = RunFolder(typed_path(path))
    if not (epochs := folder.saved_steps()):
        raise ModelError(
            f"{path} has no finished epoch of a run. Name a folder that train wrote, or a trial's "
            "folder inside a search."
        )
    keys = [key for key in epochs[-1] if all(key in epoch for epoch in epochs)]
    return {key: [epoch[key] for epoch in epochs] for key in keys}
