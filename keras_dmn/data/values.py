"""Reads one value of an example, in any of the ways that files, frames and tensors give it."""

import datetime
import math
from numbers import Number
from typing import Any

import numpy as np

from keras_dmn import limits
from keras_dmn.errors import DataError

LISTS = (list, tuple, np.ndarray)
_PLAIN = (str, bytes, list)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def is_missing(value: Any) -> bool:
    """Whether it is `None`, NaN, or one of pandas's own marks for an empty cell."""
    if isinstance(value, _PLAIN):
        return False
    if isinstance(value, Number):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_plain(value: Any) -> Any:
    """Takes the entries out of a tensor, a pandas Series or an array that has no axis."""
    if isinstance(value, _PLAIN):
        return value
    if hasattr(value, "array"):
        return list(value.array)
    if hasattr(value, "numpy"):
        return value.numpy()
    if isinstance(value, np.ndarray):
        return value[()]
    return value.tolist() if hasattr(value, "tolist") and np.ndim(value) == 1 else value


def as_cell(value: Any) -> Any:
    """Undoes what a typed column did to a value. Beside a gap or a fraction, 3 is stored as 3.0."""
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return int(value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    return value


def as_weight(value: Any, name: str) -> float:
    try:
        weight = math.nan if isinstance(value, LISTS) else float(value)
    except (TypeError, ValueError):
        weight = math.nan
    if not 0 <= weight <= float(np.finfo("float32").max):
        raise DataError(
            f"{name} must be one number that is not negative, such as 0.5. Received: {value!r:.60}"
        )
    return weight


def as_text(value: Any, name: str, limit: int = limits.MAX_TEXT_BYTES) -> bytes:
    if not isinstance(value, str):
        if is_missing(value):
            raise DataError(f"{name} must be text, and is missing. Received: {value!r}")
        if isinstance(value, Number | np.bool_):
            value = str(value).lower()
    if isinstance(value, str):
        try:
            value = value.encode()
        except UnicodeEncodeError:
            raise DataError(f"{name} is not valid Unicode text.") from None
    if not isinstance(value, bytes):
        raise DataError(f"{name} must be text. Received: {value!r:.60}")
    check_size(len(value), name, limit)
    return value


def as_texts(values: Any, name: str, limit: int) -> list[bytes]:
    """Does `as_text` for each value. Only where that might object does it go one by one."""
    try:
        texts = list(map(str.encode, values))
        if sum(map(len, texts)) <= limit:
            return texts
    except (TypeError, UnicodeEncodeError):
        pass
    return [as_text(value, name, limit) for value in values]


def check_size(size: int, name: str, limit: int = limits.MAX_TEXT_BYTES) -> None:
    if size > limit:
        raise DataError(f"{name} has {size} bytes, and the limit is {limit}.")


def as_numbers(value: Any, name: str, kind: str) -> list[int]:
    items = value
    if isinstance(value, str | Number):  # A table's cell.
        items = str(value).strip("[] ").replace(",", " ").replace(";", " ").split()
    if isinstance(items, LISTS):
        indices = [number for item in items if (number := whole_number(item)) is not None]
        if len(indices) == len(items):
            return indices
    raise DataError(f"{name} must be a list of {kind}, counted from 0. Received: {value!r:.60}")


def whole_number(value: Any) -> int | None:
    digits = _spelling(value)
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def as_truth(value: Any, name: str) -> bool:
    if (truth := _TRUTHS.get(_spelling(value).strip().lower())) is None:
        raise DataError(f"{name} must be true or false, yes or no, 1 or 0. Received: {value!r:.60}")
    return truth


def _spelling(value: Any) -> str:
    """A column of whole numbers that has a gap is written with ".0" after each."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.removesuffix(".0")
