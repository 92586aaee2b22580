"""Records which `BABI_PATH` prepared data came from, so that another is noticed."""

import hashlib
import json
import logging
from typing import Any

from tfds_babi import archive

_FILE = "origin.json"


def record(prepared: Any, files: list[archive.TaskFile]) -> None:
    if source := archive.named_source():
        content = {"path": str(source.absolute()), "sha256": _digest(files)}
        (prepared / _FILE).write_text(json.dumps(content))


def has_changed(prepared: Any, folder: str, tasks: tuple[str, ...]) -> bool:
    """Whether `BABI_PATH` has other text than the data in `prepared`, as far as is known."""
    if (source := archive.named_source()) is None:
        return False
    stored = json.loads(path.read_text()) if (path := prepared / _FILE).exists() else {}
    # An archive may be deleted once it has served.
    if not source.exists() and stored.get("path") in (None, str(source.absolute())):
        logging.getLogger("tfds_babi").warning(f"{source} does not exist. Reading {prepared}.")
        return False
    train, test = archive.read_both(archive.existing(source), folder, tasks)
    return stored.get("sha256") != _digest(train + test)


def _digest(files: list[archive.TaskFile]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update("\n".join([file.task, *file.lines, ""]).encode())
    return digest.hexdigest()
