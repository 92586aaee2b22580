"""One example as a person wrote it, checked for its fields and their types."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from keras_dmn import limits
from keras_dmn.errors import DataError

_FIELDS = ("story", "question", "answer", "supporting", "task")


@dataclass(frozen=True)
class Record:
    """An example in UTF-8. `place` names it in errors, and `answer` is empty if it has none."""

    place: str
    story: bytes | list[bytes]
    question: bytes
    answer: bytes
    supporting: list[int]
    task: bytes

    @property
    def is_text(self) -> bool:
        """Whether the story has yet to be split into sentences."""
        return isinstance(self.story, bytes)

    @property
    def story_bytes(self) -> int:
        return len(self.story) if isinstance(self.story, bytes) else sum(map(len, self.story))


def to_record(example: Any, place: str, default_task: str = "") -> Record:
    """Reads a mapping whose keys may be in any letter case."""
    try:
        fields = _fields(example)
        return Record(
            place=place,
            story=_story(fields["story"]),
            question=_text(fields["question"], "the question"),
            answer=_text(fields.get("answer", ""), "the answer").strip(),
            supporting=_indices(fields.get("supporting", [])),
            task=_text(fields.get("task", ""), "the task").strip() or default_task.encode(),
        )
    except DataError as error:
        raise DataError(f"{place}: {error}" if place else str(error)) from None


def _fields(example: Any) -> dict[str, Any]:
    if not isinstance(example, Mapping):
        raise DataError(
            f'an example must have the keys "story" and "question". Received: {example!r:.60}'
        )
    fields: dict[str, Any] = {}
    for key, value in example.items():
        name = str(key).strip().lower()
        if name in fields:
            raise DataError(f'the key "{name}" appears twice.')
        if name in _FIELDS and value is not None:
            fields[name] = value
    for name in ("story", "question"):
        if name not in fields:
            keys = [key for key, value in example.items() if value is not None]
            raise DataError(f'the example has no "{name}". It has values for {keys!r:.200}.')
    return fields


def _story(value: Any) -> bytes | list[bytes]:
    if not isinstance(value, list | tuple | np.ndarray):
        return _text(value, "the story")
    sentences = [_text(sentence, "a sentence of the story") for sentence in value]
    _check_size(sum(map(len, sentences)), "the story")
    return sentences


def _text(value: Any, name: str) -> bytes:
    if isinstance(value, Number):
        value = str(value).lower()
    if isinstance(value, str):
        try:
            value = value.encode()
        except UnicodeEncodeError:
            raise DataError(f"{name} is not valid Unicode text.") from None
    if not isinstance(value, bytes):
        raise DataError(f"{name} must be text. Received: {value!r:.60}")
    _check_size(len(value), name)
    return value


def _check_size(size: int, name: str) -> None:
    if size > limits.MAX_TEXT_BYTES:
        raise DataError(f"{name} has {size} bytes, and the limit is {limits.MAX_TEXT_BYTES}.")


def _indices(value: Any) -> list[int]:
    if isinstance(value, list | tuple | np.ndarray):
        digits = [str(index).removesuffix(".0") for index in value]
        if all(index.isdecimal() and len(index) < 10 for index in digits):
            return [int(index) for index in digits]
    raise DataError(
        f'"supporting" must be a list of sentence indices, counted from 0. Received: {value!r:.60}'
    )
