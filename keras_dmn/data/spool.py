"""Keeps what one pass over the data has worked out, so that later passes need not do it again."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import tensorflow as tf

from keras_dmn import files

_MOST_BYTES_IN_MEMORY = 8 * 2**20

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """A list that moves to a temporary file when it grows. The file ends with the process."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: list[tuple[int, int]] = []
        self._lock = threading.Lock()

    def append(self, item: Item) -> None:
        with self._lock, files.writing(tempfile.gettempdir()):
            start = self._file.seek(0, io.SEEK_END)
            _Pickler(self._file, pickle.HIGHEST_PROTOCOL).dump(item)
            self._file.flush()
            self._spans.append((start, self._file.tell() - start))

    def __iter__(self) -> Iterator[Item]:
        for start, size in self._spans:
            with self._lock:
                self._file.seek(start)
                stored = self._file.read(size)
            yield pickle.loads(stored)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Left alone, a vector of strings would become a Python object for each of them."""
        if isinstance(value, tf.Tensor) and value.dtype == tf.string:
            return _strings, (tf.io.serialize_tensor(value).numpy(),)
        return NotImplemented


def _strings(stored: bytes) -> tf.Tensor:
    return tf.io.parse_tensor(stored, tf.string)
