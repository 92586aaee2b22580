"""Paths as people type them, and writes that leave either the old file or the new one."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def typed_path(path: str | os.PathLike[str]) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, it lets a name such as `~$notes.csv` be."""
    return Path(os.path.expanduser(path))


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Puts `path` into the error of a failed write that names no file, or only a temporary one."""
    try:
        yield
    except OSError as error:
        named = error.filename2 or error.filename
        if PARTIAL_PREFIX in str(named) or (named is None and error.errno in _NO_ROOM):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


@contextmanager
def staging(path: str | os.PathLike[str], parent: Path) -> Iterator[Path]:
    """Gives a temporary folder in `parent`, in which to prepare what will become `path`."""
    with writing(path), tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=parent) as folder:
        yield Path(folder)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a temporary path to write to, and moves it onto `path` once the block succeeds."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written, because its folder does not exist.")
    if target.exists() and not target.is_file():  # Such as /dev/stdout, which must not be replaced.
        raise OSError(f"{path} cannot be written, because it is not a regular file.")
    with staging(path, target.parent) as folder:
        partial = folder / Path(path).name
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written)
        partial.replace(target)
