"""One example as a person wrote it, checked for its fields and their types."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np

from keras_dmn import limits
from keras_dmn.errors import DataError

ANNOTATIONS = ("words", "heads", "tags")
FIELDS = ("story", "question", "answer", "supporting", "task", *ANNOTATIONS)
_LISTS = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Record:
    """An example in UTF-8. `place` names it in errors, and `answer` is empty if it has none."""

    place: str
    story: bytes | list[bytes]
    question: bytes
    answer: bytes
    supporting: list[int]
    task: bytes
    annotations: dict[str, list[list[Any]]] = field(default_factory=dict)  # A row a sentence.
    is_part: bool = False  # It is only for training, and belongs to the last whole example.

    @property
    def is_text(self) -> bool:
        """Whether the story has yet to be split into sentences."""
        return isinstance(self.story, bytes)

    @property
    def story_bytes(self) -> int:
        return len(self.story) if isinstance(self.story, bytes) else sum(map(len, self.story))

    def error(self, cause: str) -> DataError:
        return error_at(self.place, cause)


def error_at(place: str, cause: object) -> DataError:
    return DataError(f"{place}: {cause}" if place else str(cause))


def to_record(
    example: Any,
    place: str,
    task: str = "",
    question: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Record:
    """Reads a mapping whose keys may be in any letter case.

    `task` and `question` stand in where it has none. `columns` gives fields other keys.
    """
    try:
        fields = _fields(example, question, columns or {})
        annotations = {
            name: rows for name in ANNOTATIONS if name in fields and (rows := _rows(fields, name))
        }
        if "words" in annotations and (story := fields.get("story")) is not None:
            _check_spelling(_story(story, {}), annotations["words"])
        answer = _text(fields.get("answer", ""), "the answer").strip()
        if "tags" in annotations:
            tags = b" ".join(tag for row in annotations["tags"] for tag in row)
            if answer not in (b"", tags):
                del annotations["tags"]  # They describe the words, but are not what is asked for.
            answer = answer or tags
        return Record(
            place=place,
            story=_story(fields.get("story", ""), annotations),
            question=_text(fields["question"], "the question"),
            answer=answer,
            supporting=_indices(fields.get("supporting", [])),
            task=_text(fields.get("task", ""), "the task").strip() or task.encode(),
            annotations=annotations,
        )
    except DataError as error:
        raise error_at(place, error) from None


def field_of(key: object, columns: Mapping[str, str]) -> str | None:
    """Returns the field that a key or a header stands for."""
    name = str(key).strip().lower()
    for mapped, column in columns.items():
        if name == column:
            return mapped
    # Someone else's table may have "words" or "tags" of another kind.
    is_foreign = name in ANNOTATIONS and "story" in columns
    return name if name in FIELDS and name not in columns and not is_foreign else None


def _fields(example: Any, question: str | None, columns: Mapping[str, str]) -> dict[str, Any]:
    if not isinstance(example, Mapping):
        raise DataError(
            f'an example must have the keys "story" and "question". Received: {example!r:.60}'
        )
    fields: dict[str, Any] = {}
    for key, value in example.items():
        if (name := field_of(key, columns)) in fields:
            raise DataError(f'the key "{name}" appears twice.')
        if name and value is not None:
            fields[name] = value
    if question is not None:
        fields.setdefault("question", question)
    for name in ("words" if "words" in fields else "story", "question"):
        if name not in fields:
            keys = [key for key, value in example.items() if value is not None]
            raise DataError(
                f'the example has no "{columns.get(name, name)}". It has values for {keys!r:.200}.'
            )
    return fields


def _story(value: Any, annotations: dict[str, list[list[Any]]]) -> bytes | list[bytes]:
    words = annotations.get("words", [])
    if isinstance(value, _LISTS):
        sentences = [_text(sentence, "a sentence of the story") for sentence in value]
    elif (text := _text(value, "the story")) and {*map(len, annotations.values())} == {1}:
        sentences = [text]
    elif words:
        sentences = [b" ".join(row) for row in words]
    else:
        return text
    _check_size(sum(map(len, sentences)), "the story")
    return sentences


def _check_spelling(story: bytes | list[bytes], words: list[list[bytes]]) -> None:
    """Treebanks respell a few words, so they need only half of the story's letters."""
    text = story if isinstance(story, bytes) else b"".join(story)
    letters = b"".join(word for row in words for word in row)
    shared = Counter(text.lower()) & Counter(letters.lower())
    if 2 * shared.total() < len(text.replace(b" ", b"")):
        raise DataError(
            '"words" must be the story, split into words. If it is something else, '
            "--columns story=story passes over it."
        )


def _rows(fields: dict[str, Any], name: str) -> list[list[Any]]:
    """Takes a list for each sentence, one sentence's list, or a text with a line for each."""
    value = fields[name]
    if not isinstance(value, _LISTS):
        value = [row for line in _text(value, f'"{name}"').splitlines() if (row := line.split())]
    if len(value) and not isinstance(value[0], _LISTS):
        value = [value]
    if not all(isinstance(row, _LISTS) for row in value):
        raise DataError(f'"{name}" must have a list for each sentence. Received: {value!r:.60}')
    if not any(map(len, value)):
        return []
    read: Callable[[Any, str], Any] = _head if name == "heads" else _word
    rows = [[read(item, name) for item in row] for row in value]
    if not all(rows):
        raise DataError(f'"{name}" is empty for a sentence.')
    if name != "heads":
        _check_size(sum(len(item) for row in rows for item in row), f'"{name}"')
    return rows


def _word(value: Any, name: str) -> bytes:
    if not (word := _text(value, f'an entry of "{name}"').strip()):
        raise DataError(f'an entry of "{name}" is empty.')
    return word


def _head(value: Any, name: str) -> int:
    if (head := _whole_number(value)) is None:
        raise DataError(
            "a head is out of range. It must be a word's number, counted from 1, or 0 for the "
            f"root. Received: {value!r:.60}"
        )
    return head


def _text(value: Any, name: str) -> bytes:
    if isinstance(value, Number | np.bool_):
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
    items = value
    if isinstance(value, str | Number):  # A table's cell.
        items = str(value).strip("[] ").replace(",", " ").replace(";", " ").split()
    if isinstance(items, _LISTS):
        indices = [number for item in items if (number := _whole_number(item)) is not None]
        if len(indices) == len(items):
            return indices
    raise DataError(
        f'"supporting" must be a list of sentence indices, counted from 0. Received: {value!r:.60}'
    )


def _whole_number(value: Any) -> int | None:
    digits = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    digits = digits.removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None
