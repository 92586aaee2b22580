"""Opens files that may be compressed, and refuses those that would unpack without end."""

import contextlib
import functools
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_dmn import limits
from keras_dmn.errors import DataError


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if is_gzip(path) else path


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Gives a file's bytes, which are unpacked if its name ends in .gz."""
    unpacked_size(path)
    with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
        yield file


def unpacked_size(path: Path) -> int:
    status = path.stat()
    version = (path.absolute(), status.st_size, status.st_mtime_ns)
    return _gzip_size(path, version) if is_gzip(path) else status.st_size


def check_growth(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(limits.FREELY_UNPACKED_BYTES, limits.MAX_UNPACKED_RATIO * packed):
        raise DataError(
            f"{path} unpacks to more than the limit of {limits.MAX_UNPACKED_RATIO} times its size. "
            "If you trust it, save its content without compression."
        )


@functools.lru_cache
def _gzip_size(path: Path, version: object) -> int:
    """Unpacking is far quicker than parsing, so a bomb or a cut is found before that."""
    size = 0
    try:
        with path.open("rb") as packed, gzip.open(packed) as file:
            while block := file.read(2**20):
                check_growth(path, packed.tell(), size := size + len(block))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path} is damaged, or is not a gzip file ({error}).") from None
    return size
