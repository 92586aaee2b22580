"""Writes that leave either the old file or the new one, whenever they are interrupted."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a temporary path to write to, and moves it onto `path` once the block succeeds."""
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=target.parent) as folder:
        partial = Path(folder, Path(path).name)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written)
        partial.replace(target)
