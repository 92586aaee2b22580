"""Reads examples that are Python's own values: dicts, frames, columns, and `x` beside `y`."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from keras_dmn.data.records import Record, to_record
from keras_dmn.data.values import LISTS, as_cell, as_plain, is_missing
from keras_dmn.errors import DataError


def numbered_records(
    examples: Any, question: str | None, columns: Mapping[str, str] | None = None, first: int = 1
) -> Iterator[Record]:
    rows = _labelled(*examples) if _is_keras_tuple(examples) else _rows(examples)
    if hasattr(examples, "columns"):  # A frame from a spreadsheet has its empty rows.
        rows = (row for row in rows if any(value is not None for value in row.values()))
    for number, example in enumerate(rows, first):
        yield to_record(example, f"example {number}", "", question, columns)


def _is_keras_tuple(examples: Any) -> bool:
    """Tells `(x, y)` and `(x, y, sample_weight)` from a tuple of two or three examples."""
    is_short_tuple = isinstance(examples, tuple) and len(examples) in (2, 3)
    return is_short_tuple and not isinstance(examples[1], Mapping | str | bytes)


def _rows(examples: Any) -> Iterable[Any]:
    if hasattr(examples, "notna") and hasattr(examples, "columns"):  # A pandas frame.
        examples = dict(examples.items())
    if isinstance(examples, Mapping):
        if any(isinstance(column, str | bytes) for column in examples.values()):
            return [examples]
        columns = {name: _cells(column) for name, column in examples.items()}
        lengths = {name: operator.length_hint(column, -1) for name, column in columns.items()}
        if len({*lengths.values()}) > 1 or -1 in lengths.values():
            raise DataError(f"a dict's columns must be lists of one length. Found: {lengths}")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise DataError(
            "examples must be a dataset from `keras_dmn.load` or `tfds.load`, a frame or a list of "
            f"dicts. Received: {examples!r:.60}"
        )
    return map(_example, _cells(examples))


def _example(row: Any) -> Any:
    """A text alone is a story, and a frame's row is a dict."""
    if isinstance(row, str | bytes) or is_missing(row):
        return {"story": row}
    return {key: as_cell(value) for key, value in row.items()} if hasattr(row, "notna") else row


def _cells(column: Any) -> Any:
    """Gives an array's, a tensor's or a Series's entries. A list's stay as they were written."""
    if isinstance(column, list | tuple) or not isinstance(entries := as_plain(column), LISTS):
        return column
    return list(map(as_cell, entries))


def _labelled(x: Any, y: Any, sample_weight: Any = None) -> list[Any]:
    if hasattr(x, "element_spec") or hasattr(x, "read_tables"):
        raise DataError(
            "as in Keras, a dataset takes no `y` or `sample_weight` beside it. Have it yield "
            "(inputs, answer, weight), or name a file's weights with "
            'load(..., columns={"weight": NAME}).'
        )
    rows = list(_rows(x))
    for name, values in {"y": y, "sample_weight": sample_weight}.items():
        if values is None:
            continue
        pairs = zip(rows, _one_for_each(values, len(rows), name), strict=True)
        rows = [{**row, _key(name, v): v} if isinstance(row, Mapping) else row for row, v in pairs]
    return rows


def _one_for_each(values: Any, count: int, name: str) -> Any:
    if tuple(getattr(values, "shape", ()))[1:] == (1,):
        values = np.asarray(values)[:, 0]
    values = _cells(values)
    is_list = isinstance(values, Sized) and not isinstance(values, Mapping | str | bytes)
    if not is_list or len(values) != count:
        received = f"{len(values)} entries" if is_list else f"{values!r:.60}"
        raise DataError(
            f"`{name}` must have an entry for each of the {count} examples. Received: {received}"
        )
    return values


def _key(name: str, value: Any) -> str:
    if name != "y":
        return name
    if not isinstance(value, LISTS):
        return "answer"
    if all(isinstance(tag, (str, bytes, *LISTS)) for tag in value):
        return "tags"
    raise DataError(
        "`y` must hold each example's answer, or its tags as texts, and not one-hot rows or ids. "
        f"Received: {value!r:.60}"
    )
