"""A .json file, which is one JSON document or else JSON Lines under that name."""

import json
from collections.abc import Iterator
from typing import Any

from keras_dmn import limits
from keras_dmn.data.readers.json_lines import DECODER, read_json_lines
from keras_dmn.data.readers.json_shapes import records_in, records_in_list
from keras_dmn.data.readers.packing import unpacked_size
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError


def read_json(source: Source) -> Iterator[Record]:
    if _is_json_lines(source):
        return read_json_lines(source)
    document = _document(source)
    read = records_in_list if isinstance(document, list) else records_in
    return read(document, str(source.path), source)


def _is_json_lines(source: Source) -> bool:
    """Whether the first line is a whole object, or the file is empty."""
    try:
        first = next(filter(None, map(str.strip, source.lines())), "{}")
        return first.startswith("{") and DECODER.decode(first) is not None
    except (DataError, json.JSONDecodeError, RecursionError):
        return False  # A document may have a longer line. Any real fault is met again in it.


def _document(source: Source) -> Any:
    if source.path.is_file() and (size := unpacked_size(source.path)) > limits.MAX_JSON_BYTES:
        raise DataError(
            f"{source.path} has {size} bytes, and the limit for one JSON document is "
            f"{limits.MAX_JSON_BYTES}. JSON Lines, with an example on each line, may be any size."
        )
    try:
        return DECODER.decode("".join(source.lines(longest=limits.MAX_JSON_BYTES)))
    except json.JSONDecodeError as error:
        raise DataError(
            f"{source.place(error.lineno)}: the file must be one JSON document, or have one whole "
            f"JSON object on each line ({error.msg}, column {error.colno})."
        ) from None
    except RecursionError:
        raise DataError(f"{source.path}: the JSON is nested too deeply.") from None
