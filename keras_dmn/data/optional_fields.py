"""Reads the fields that only some examples have."""

from collections.abc import Callable, Mapping
from typing import Any

from keras_dmn.data.values import (
    LISTS,
    as_numbers,
    as_text,
    as_truth,
    as_weight,
    check_size,
    is_missing,
    whole_number,
)
from keras_dmn.errors import DataError

PER_SENTENCE = {"sentence_headings": b"", "sentence_paragraphs": 0}  # With their defaults.
WAY_ROUND = "If that field means something else, rename it, or give --columns story=story."


def _story_text(value: Any, name: str) -> bytes:
    """What cannot be the story's text is passed over, like a text that disagrees with the story."""
    try:
        return as_text(value, name)
    except DataError:
        return b""


def _texts(value: Any, name: str) -> list[bytes]:
    items = value if isinstance(value, LISTS) else [value]
    texts = [
        b"" if is_missing(item) else as_text(item, f"an entry of {name}").strip() for item in items
    ]
    check_size(sum(map(len, texts)), name)
    return texts


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "story_text": _story_text,
    "answerable": as_truth,
    "other_answers": lambda value, name: list(filter(None, _texts(value, name))),
    "answer_start": lambda value, _: -1 if (start := whole_number(value)) is None else start,
    "sentence_headings": _texts,
    "sentence_paragraphs": lambda value, name: as_numbers(value, name, "paragraph numbers"),
    "sentiment_classes": lambda value, _: whole_number(value) or 0,
    "sample_weight": as_weight,
}
OPTIONAL_FIELDS = tuple(_READERS)


def read_optional(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the optional fields that have a value, as a `Record` holds them."""
    try:
        return {
            name: _READERS[name](value, f'"{name}"')
            for name, value in fields.items()
            if name in _READERS and not _is_blank(value)
        }
    except DataError as error:
        raise DataError(f"{str(error).rstrip('.')}. {WAY_ROUND}") from None


def _is_blank(value: Any) -> bool:
    return isinstance(value, str | bytes) and not value.strip()
