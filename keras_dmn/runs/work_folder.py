"""What the folders of runs and of searches share: one process at a time, and safe resuming."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import filelock

from keras_dmn import files
from keras_dmn.errors import ModelError
from keras_dmn.models.loading import MODEL_FILE

FORMAT_VERSION = 1
_SETTINGS, _LOCK = "settings.json", ".lock"


class WorkFolder:
    """Holds `settings.json`, `model.keras`, and a file that lists the steps taken so far."""

    kind: ClassVar[str]
    progress_file: ClassVar[str]
    steps_key: ClassVar[str]

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model_path = path / MODEL_FILE
        self.steps: list[dict[str, Any]] = []
        self._unwritten_settings: dict[str, Any] | None = None

    @property
    def holds_earlier_work(self) -> bool:
        """Whether what is to be overwritten is still whole, as it is until the first new step."""
        return self._unwritten_settings is not None

    def check_usable(self, overwrite: bool) -> None:
        """Refuses a folder that holds anything but unfinished work, and changes nothing."""
        if self.path.exists() and not self.path.is_dir():
            raise ModelError(f"{self.path} is a file. A {self.kind} needs a folder.")
        if not (overwrite or self._is_empty() or self._is_unfinished()):
            raise ModelError(
                f"{self.path} is not empty. Choose another folder, or add --overwrite."
            )

    @contextmanager
    def open(self, settings: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Starts work or takes up what is unfinished, and keeps other processes out meanwhile."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise ModelError(f"{self.path} is in use by another training process.") from None
        with lock:
            self.check_usable(overwrite)
            self.steps = [] if overwrite else self.saved_steps()
            self._unwritten_settings = None if self.steps else settings
            if self.steps:
                self.check_same(settings)
                self._remove_leftovers()
            for path in self.path.glob(f"{files.PARTIAL_PREFIX}*"):
                shutil.rmtree(path)
            if not overwrite or self._is_empty():
                self._begin()
            yield

    def saved_steps(self) -> list[dict[str, Any]]:
        return self._progress().get(self.steps_key, [])

    def is_finished(self) -> bool:
        return self._progress().get("finished", False)

    def finish(self) -> None:
        self._write_progress(finished=True)

    def keep_model(self, source: Path) -> None:
        with files.replacing(self.model_path) as partial:
            shutil.copyfile(source, partial)

    def saved_settings(self) -> dict[str, Any]:
        return read_json(self.path / _SETTINGS)

    def check_same(self, settings: dict[str, Any]) -> None:
        saved = self.saved_settings()
        differences = [
            f"{name} was {json.dumps(saved.get(name))} and is now {json.dumps(value)}"
            for name, value in json.loads(json.dumps(settings)).items()
            if saved.get(name) != value
        ]
        if differences:
            raise ModelError(
                f"{self.path} holds an unfinished {self.kind} with other settings: "
                f"{'; '.join(differences)}. Repeat its command, or add --overwrite."
            )

    def _begin(self) -> None:
        """Gives the folder over to the new work, unless that has been done."""
        if self._unwritten_settings is not None:
            self._write_progress(finished=False)
            write_json(self.path / _SETTINGS, self._unwritten_settings)
            self._unwritten_settings = None
            self._remove_leftovers()

    def _remove_leftovers(self) -> None:
        """Removes this class's own files that `steps` does not account for."""
        raise NotImplementedError

    def _is_empty(self) -> bool:
        names = (path.name for path in self.path.glob("*"))
        return all(name == _LOCK or name.startswith(files.PARTIAL_PREFIX) for name in names)

    def _is_unfinished(self) -> bool:
        return not self._progress().get("finished", True)

    def _progress(self) -> dict[str, Any]:
        path = self.path / self.progress_file
        return read_json(path) if path.is_file() else {}

    def _write_progress(self, finished: bool) -> None:
        content = {"finished": finished, self.steps_key: self.steps}
        write_json(self.path / self.progress_file, content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with files.replacing(path) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format_version"] > FORMAT_VERSION
    except FileNotFoundError:
        raise ModelError(
            f"{path} is missing. Put it back, choose another folder, or add --overwrite."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise ModelError(
            f"{path} is damaged or is not keras-dmn's. Choose another folder, or add --overwrite."
        ) from None
    if is_newer:
        raise ModelError(f"{path} was written by a newer keras-dmn. Upgrade keras-dmn.")
    return content
