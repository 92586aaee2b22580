"""Paths as people type them, and writes that leave either the old file or the new one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


def typed_path(path: str | os.PathLike[str]) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, it lets a name such as `~$notes.csv` be."""
    return Path(os.path.expanduser(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a temporary path to write to, and moves it onto `path` once the block succeeds."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written, because its folder does not exist.")
    if target.exists() and not target.is_file():  # Such as /dev/stdout, which must not be replaced.
        raise OSError(f"{path} cannot be written, because it is not a regular file.")
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=target.parent) as folder:
        partial = Path(folder, Path(path).name)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written)
        partial.replace(target)
