"""The folder that a training run writes.

    model.keras          the best model so far, on the validation data
    settings.json        what the run was asked to do
    history.json         each finished epoch's figures, and whether the run has ended
    checkpoint-N.keras   the model and its optimizer after epoch N, until the run ends
    logs/                for TensorBoard, if asked for

Each file is replaced whole, and an epoch counts once `history.json` has it, so a run that is killed
at any moment can go on.
"""

from pathlib import Path
from typing import Any

import keras

from keras_dmn.runs.work_folder import WorkFolder
from keras_dmn.training.callbacks import validation_cost


class RunFolder(WorkFolder):
    """One run's files. Its `steps` are the figures of each finished epoch."""

    kind, progress_file, steps_key = "run", "history.json", "epochs"

    @property
    def checkpoint_path(self) -> Path:
        return self.path / f"checkpoint-{len(self.steps)}.keras"

    @property
    def logs_path(self) -> Path:
        return self.path / "logs"

    @property
    def best_epoch(self) -> dict[str, Any]:
        return min(self.steps, key=validation_cost)

    def add_epoch(self, model: keras.Model, figures: dict[str, float]) -> None:
        self.steps.append({"epoch": len(self.steps) + 1, **figures})
        model.save(self.checkpoint_path)
        if self.best_epoch is self.steps[-1]:
            self.keep_model(self.checkpoint_path)
        self._write_progress(finished=False)
        self._remove_leftovers()

    def finish(self) -> None:
        super().finish()
        self.checkpoint_path.unlink(missing_ok=True)

    def _remove_leftovers(self) -> None:
        for path in self.path.glob("checkpoint-*.keras"):
            if path != self.checkpoint_path and path.stem.removeprefix("checkpoint-").isdecimal():
                path.unlink()
        if not self.steps:
            for path in self.logs_path.glob("*/events.out.tfevents.*"):
                path.unlink()
