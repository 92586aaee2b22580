"""The folder that a training run writes.

    model.keras          the best model so far, on the validation data
    settings.json        what the run was asked to do
    history.json         each finished epoch's figures, and whether the run has ended
    checkpoint-N.keras   the model and its optimizer after epoch N, until the run ends
    logs/                for TensorBoard, if asked for

Each file is replaced whole, and an epoch counts once `history.json` has it, so a run that is killed
at any moment can go on. A run that overwrites another leaves it whole until its own first epoch has
been saved.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras

from keras_dmn import files
from keras_dmn.errors import ModelError
from keras_dmn.runs.work_folder import WorkFolder
from keras_dmn.training.stopping import best_epoch


class RunFolder(WorkFolder):
    """One run's files. Its `steps` are the figures of each finished epoch."""

    kind, progress_file, steps_key = "run", "history.json", "epochs"

    @property
    def checkpoint_path(self) -> Path:
        return self._checkpoint_after(len(self.steps))

    @property
    def logs_path(self) -> Path:
        return self.path / "logs"

    @property
    def best_epoch(self) -> dict[str, Any]:
        return self.steps[best_epoch(self.steps, self.steps[-1].get("best_by"))]

    @property
    def epochs_without_gain(self) -> int:
        """A loss that still falls is a gain too, where the best epoch is chosen by accuracy."""
        return len(self.steps) - max(self.best_epoch["epoch"], best_epoch(self.steps) + 1)

    @contextmanager
    def open(self, settings: dict[str, Any], overwrite: bool) -> Iterator[None]:
        # TensorBoard starts writing before the first epoch ends, beside an earlier run's logs.
        self._earlier_logs = self._logs()
        with super().open(settings, overwrite):
            try:
                yield
            finally:
                for path in self._logs() - self._earlier_logs if self.holds_earlier_work else ():
                    path.unlink()

    def check_resumable(self) -> None:
        """Refuses a run that has lost a file which it needs to go on, or to end with a model."""
        if not self.steps:
            return
        is_last_best = self.best_epoch is self.steps[-1]
        if is_last_best and self.checkpoint_path.is_file() and not self.model_path.is_file():
            self.keep_model(self.checkpoint_path)
        for path in (self.checkpoint_path, self.model_path):
            if not path.is_file():
                best = f" --from {self.model_path} trains on from its best model in a new folder."
                raise ModelError(
                    f"{path} is missing, so the run cannot go on after epoch {len(self.steps)}. "
                    f"Put it back, or move {self.path} away to train from the start."
                    + best
                    * self.model_path.is_file()
                )

    def add_epoch(self, model: keras.Model, figures: dict[str, float]) -> None:
        number = len(self.steps) + 1
        with files.replacing(self._checkpoint_after(number)) as partial:
            model.save(partial)
            self._begin()
        self.steps.append({"epoch": number, **figures})
        if self.best_epoch is self.steps[-1]:
            self.keep_model(self.checkpoint_path)
        self._write_progress(finished=False)
        self._remove_leftovers()

    def finish(self) -> None:
        super().finish()
        self.checkpoint_path.unlink(missing_ok=True)

    def _checkpoint_after(self, epoch: int) -> Path:
        return self.path / f"checkpoint-{epoch}.keras"

    def _logs(self) -> set[Path]:
        return set(self.logs_path.glob("*/events.out.tfevents.*"))

    def _remove_leftovers(self) -> None:
        for path in self.path.glob("checkpoint-*.keras"):
            if path != self.checkpoint_path and path.stem.removeprefix("checkpoint-").isdecimal():
                path.unlink()
        if not self.steps:
            for path in self._earlier_logs:
                path.unlink(missing_ok=True)
