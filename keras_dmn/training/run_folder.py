"""The folder that a training run writes.

    model.keras          the best model so far, by validation loss
    settings.json        what the run was asked to do
    history.json         each finished epoch's figures, and whether the run has ended
    checkpoint-N.keras   the model and its optimizer after epoch N, until the run ends

Each file is replaced whole, and an epoch counts once `history.json` has it, so a run that is killed
at any moment can go on.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import keras

from keras_dmn import files
from keras_dmn.errors import ModelError
from keras_dmn.models.loading import MODEL_FILE

FORMAT_VERSION = 1
_SETTINGS, _HISTORY, _LOCK = "settings.json", "history.json", ".lock"


class RunFolder:
    """One run's files. `epochs` holds the figures of each finished epoch."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model_path = path / MODEL_FILE
        self.epochs: list[dict[str, float]] = []

    @property
    def checkpoint_path(self) -> Path:
        return self.path / f"checkpoint-{len(self.epochs)}.keras"

    @property
    def best_epoch(self) -> dict[str, float]:
        return min(self.epochs, key=lambda epoch: epoch["val_loss"])

    def check_usable(self, overwrite: bool) -> None:
        """Refuses a folder that holds anything but an unfinished run, and changes nothing."""
        if self.path.exists() and not self.path.is_dir():
            raise ModelError(f"{self.path} is a file. A run needs a folder.")
        names = [path.name for path in self.path.glob("*")]
        is_empty = all(name == _LOCK or name.startswith(files.PARTIAL_PREFIX) for name in names)
        if not (overwrite or is_empty or self._is_unfinished()):
            raise ModelError(
                f"{self.path} is not empty. Choose another folder, or add --overwrite."
            )

    @contextmanager
    def open(self, settings: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Starts a run or takes up an unfinished one, and keeps other processes out meanwhile."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise ModelError(f"{self.path} is in use by another training process.") from None
        with lock:
            self.check_usable(overwrite)
            if (
                not overwrite
                and self._is_unfinished()
                and (epochs := self._read(_HISTORY)["epochs"])
            ):
                self._check_same(settings)
                self.epochs = epochs
            else:
                self._write_history(finished=False)
                self._write(_SETTINGS, settings)
            self._remove_leftovers(keep=self.checkpoint_path)
            yield

    def add_epoch(self, model: keras.Model, figures: dict[str, float]) -> None:
        self.epochs.append({"epoch": len(self.epochs) + 1, **figures})
        model.save(self.checkpoint_path)
        if self.best_epoch is self.epochs[-1]:
            with files.replacing(self.model_path) as partial:
                shutil.copyfile(self.checkpoint_path, partial)
        self._write_history(finished=False)
        self._remove_leftovers(keep=self.checkpoint_path)

    def finish(self) -> None:
        self._write_history(finished=True)
        self._remove_leftovers(keep=None)

    def _is_unfinished(self) -> bool:
        return (self.path / _HISTORY).is_file() and not self._read(_HISTORY)["finished"]

    def _check_same(self, settings: dict[str, Any]) -> None:
        saved = self._read(_SETTINGS)
        differences = [
            f"{name} was {json.dumps(saved.get(name))} and is now {json.dumps(value)}"
            for name, value in json.loads(json.dumps(settings)).items()
            if saved.get(name) != value
        ]
        if differences:
            raise ModelError(
                f"{self.path} holds an unfinished run with other settings: "
                f"{'; '.join(differences)}. Repeat its command, or add --overwrite."
            )

    def _remove_leftovers(self, keep: Path | None) -> None:
        for path in self.path.glob("checkpoint-*.keras"):
            if path != keep and path.stem.removeprefix("checkpoint-").isdecimal():
                path.unlink()
        for path in self.path.glob(f"{files.PARTIAL_PREFIX}*"):
            shutil.rmtree(path)

    def _write_history(self, finished: bool) -> None:
        self._write(_HISTORY, {"finished": finished, "epochs": self.epochs})

    def _write(self, name: str, content: dict[str, Any]) -> None:
        with files.replacing(self.path / name) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))

    def _read(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            content = json.loads(path.read_bytes())
            is_newer = content["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError):
            raise ModelError(
                f"{path} is damaged or is not a run's. Choose another folder, or add --overwrite."
            ) from None
        if is_newer:
            raise ModelError(f"{path} was written by a newer keras-dmn. Upgrade keras-dmn.")
        return content
