"""Python's CSV parser, with room for long cells."""

import csv
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from keras_dmn import limits

# Datasets read in threads, and one of them must not restore the limit under another.
_LIMIT_LOCK = threading.Lock()


def csv_rows(lines: Iterable[str], **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """Yields the number of lines read so far, and the cells of the row that ends there."""
    reader = csv.reader(lines, **dialect)
    while True:
        # The limit belongs to the whole process, so it is raised for one row at a time.
        with _LIMIT_LOCK:
            users_limit = csv.field_size_limit()
            csv.field_size_limit(max(users_limit, limits.MAX_LINE_CHARACTERS))
            try:
                cells = next(reader, None)
            finally:
                csv.field_size_limit(users_limit)
        if cells is None:
            return
        yield reader.line_num, cells


def cells_of(line: str, **dialect: Any) -> list[str]:
    return next(csv_rows([line], **dialect), (0, []))[1]
