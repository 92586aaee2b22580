"""Draws passes against facts."""

from typing import Any

import numpy as np

from keras_dmn.errors import DataError
from keras_dmn.explain.figures import FilePath, Lettering, new_figure, save
from keras_dmn.explain.findings import Findings
from keras_dmn.explain.text import fact_numbers, fitting, notes, on_one_line, spoken, width_of

MOST_FACTS = 1_000
_ROWS_IN_A_PANEL, _MOST_PANELS = 40, 4
_LONGEST_LABEL = 80  # In narrow letters.
_LETTER, _ROW, _COLUMN = 0.085, 0.28, 0.5  # Inches.


def plot_attention(answer: Findings, path: FilePath | None) -> Any:
    passes, count = answer.attention.shape
    if count > MOST_FACTS:
        raise DataError(f"the story has {count} facts, and a plot's limit is {MOST_FACTS}.")
    numbers = fact_numbers(answer)
    labels = [number + fact for number, fact in zip(numbers, answer.sentences, strict=True)]
    if answer.tags:
        labels = [f"{word}  ({tag})" for word, tag in zip(labels, answer.tags, strict=True)]
    said = _shortened(on_one_line(spoken(answer)), _LONGEST_LABEL - len("  (100.0%)"))
    title = [answer.question, f"{said}  ({answer.confidence:.1%})"]
    footnotes = list(notes(answer))

    panels = min(-(-count // _ROWS_IN_A_PANEL), _MOST_PANELS)
    rows = -(-count // panels)
    if panels > 1 and not any(numbers):
        labels = [f"{number}  {label}" for number, label in enumerate(labels, 1)]
    letter = Lettering([*labels, *title, *footnotes])
    labels, title, footnotes = (
        [_shortened(letter(text)) for text in texts] for texts in (labels, title, footnotes)
    )
    width = panels * (passes * _COLUMN + max(map(width_of, labels)) * _LETTER + 0.4)
    width = max(width, 3, 1.3 * _LETTER * max(map(width_of, [*title, *footnotes])))
    figure = new_figure(width, rows * _ROW + 1.2 + 0.25 * len(footnotes), path)
    figure.get_layout_engine().set(w_pad=0.15)

    for number, axes in enumerate(figure.subplots(1, panels, squeeze=False)[0]):
        part = slice(number * rows, (number + 1) * rows)
        _draw(axes, answer.attention.T[part], rows)
        axes.set_yticks(range(len(labels[part])), labels[part], **letter.style)
    figure.suptitle("\n".join(title), **letter.style)
    if footnotes:
        figure.supxlabel("\n".join(footnotes), size="small", color="dimgray", **letter.style)
    return save(figure, path)


def _draw(axes: Any, weights: np.ndarray, rows: int) -> None:
    axes.imshow(weights, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for (row, column), weight in np.ndenumerate(weights):
        if weight >= 0.05:
            colour = "white" if weight > 0.6 else "black"
            axes.text(column, row, f"{weight:.0%}", ha="center", va="center", size=8, color=colour)
    axes.set_xticks(range(weights.shape[1]), range(1, weights.shape[1] + 1))
    axes.set(xlabel="Pass", ylim=(rows - 0.5, -0.5), frame_on=False)
    axes.xaxis.set_label_position("top")
    axes.xaxis.tick_top()
    axes.yaxis.tick_right()
    axes.tick_params(length=0)


def _shortened(text: str, width: int = _LONGEST_LABEL) -> str:
    return text if width_of(text) <= width else text[: fitting(text, width - 1)] + "…"
