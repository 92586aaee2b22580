"""One example as a person wrote it, checked for its fields and their types."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from keras_dmn import limits
from keras_dmn.data.optional_fields import OPTIONAL_FIELDS, read_optional
from keras_dmn.data.values import (
    LISTS,
    as_numbers,
    as_plain,
    as_text,
    as_texts,
    check_size,
    is_missing,
    whole_number,
)
from keras_dmn.errors import DataError

ANNOTATIONS = ("words", "heads", "tags")
BASIC_FIELDS = ("story", "question", "answer", "supporting", "task")
FIELDS = (*BASIC_FIELDS, *ANNOTATIONS, *OPTIONAL_FIELDS)
STORY_NAMES = ("context", "passage", "story_text")  # The first stands in for a missing "story".


@dataclass(slots=True)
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
    story_text: bytes = b""  # `to_table` drops it unless it agrees with `story`.
    answerable: bool = True
    other_answers: Sequence[bytes] = ()
    answer_start: int = -1
    sentence_headings: Sequence[bytes] = ()  # One for each sentence, or none at all.
    sentence_paragraphs: Sequence[int] = ()  # The same.
    sentiment_classes: int = 0  # How many classes its sentiment tree was read with.
    sample_weight: float = 1.0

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
        answer = as_text(fields.get("answer", ""), "the answer").strip()
        if "tags" in annotations:
            tags = b" ".join(tag for row in annotations["tags"] for tag in row)
            if answer not in (b"", tags):
                del annotations["tags"]  # They describe the words, but are not what is asked for.
            answer = answer or tags
        story = _story(fields.get("story", ""), annotations)
        optional = read_optional(fields)
        if isinstance(story, bytes):
            optional["story_text"] = story
        return Record(
            place=place,
            story=story,
            question=as_text(fields["question"], "the question"),
            answer=answer,
            supporting=as_numbers(fields.get("supporting", []), '"supporting"', "sentence indices"),
            task=as_text(fields.get("task", ""), "the task").strip() or task.encode(),
            annotations=annotations,
            **optional,
        )
    except DataError as error:
        raise error_at(place, error) from None


def field_of(key: object, columns: Mapping[str, str]) -> str | None:
    """Returns the field that a key or a header stands for."""
    name = str(key).strip().lower()
    for mapped, column in columns.items():
        if name == column:
            return mapped
    # Someone else's table may have "words", "tags" or "answerable" of another kind.
    is_foreign = name not in BASIC_FIELDS and "story" in columns
    return name if name in FIELDS and name not in columns and not is_foreign else None


def has_story(keys: Iterable[object], columns: Mapping[str, str]) -> bool:
    """Whether one of `keys` is the story's own, or that of its words."""
    return any(field_of(key, columns) in ("story", "words") for key in keys)


def stand_in_for_story(keys: Iterable[Any], columns: Mapping[str, str]) -> Any:
    """Returns the key, such as "context", that holds the story where `has_story` finds none."""
    named = {str(key).strip().lower(): key for key in keys}
    free = (name for name in STORY_NAMES if name in named and name not in columns.values())
    return None if "story" in columns else named.get(next(free, "story"))


def _fields(example: Any, question: str | None, columns: Mapping[str, str]) -> dict[str, Any]:
    if not isinstance(example, Mapping):
        raise DataError(
            f'an example must have the keys "story" and "question". Received: {example!r:.60}'
        )
    weights = columns.get("sample_weight")
    if weights and not any(field_of(key, columns) == "sample_weight" for key in example):
        raise DataError(f'the example has no weight "{weights}". It has {list(example)!r:.200}.')
    fields: dict[str, Any] = {}
    for key, value in example.items():
        if (name := field_of(key, columns)) in fields:
            raise DataError(f'the key "{name}" appears twice.')
        if name and not is_missing(value := as_plain(value)):
            fields[name] = value
    if "story" not in fields and "words" not in fields:
        key = stand_in_for_story((k for k, v in example.items() if not is_missing(v)), columns)
        if key is not None:
            fields["story"] = as_plain(example[key])
    if question is not None:
        fields.setdefault("question", question)
    for name in ("words" if "words" in fields else "story", "question"):
        if name not in fields:
            keys = [key for key, value in example.items() if not is_missing(value)]
            raise DataError(
                f'the example has no "{columns.get(name, name)}". It has values for {keys!r:.200}.'
            )
    return fields


def as_story(value: Any, limit: int = limits.MAX_TEXT_BYTES) -> bytes | list[bytes]:
    """Checks a text, or a list of sentences, of at most `limit` bytes."""
    if not isinstance(value := as_plain(value), LISTS):
        return as_text(value, "the story", limit)
    sentences = as_texts(value, "a sentence of the story", limit)
    check_size(sum(map(len, sentences)), "the story", limit)
    return sentences


def _story(value: Any, annotations: dict[str, list[list[Any]]]) -> bytes | list[bytes]:
    story = as_story(value)
    if isinstance(story, list):
        return story
    if story and {*map(len, annotations.values())} == {1}:
        return [story]
    if words := annotations.get("words"):
        return as_story([b" ".join(row) for row in words])
    return story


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
    if not isinstance(value, LISTS):
        value = [row for line in as_text(value, f'"{name}"').splitlines() if (row := line.split())]
    if len(value) and not isinstance(value[0], LISTS):
        value = [value]
    if not all(isinstance(row, LISTS) for row in value):
        raise DataError(f'"{name}" must have a list for each sentence. Received: {value!r:.60}')
    if not any(map(len, value)):
        return []
    read: Callable[[Any, str], Any] = _head if name == "heads" else _word
    rows = [[read(item, name) for item in row] for row in value]
    if not all(rows):
        raise DataError(f'"{name}" is empty for a sentence.')
    if name != "heads":
        check_size(sum(len(item) for row in rows for item in row), f'"{name}"')
    return rows


def _word(value: Any, name: str) -> bytes:
    if not (word := as_text(value, f'an entry of "{name}"').strip()):
        raise DataError(f'an entry of "{name}" is empty.')
    return word


def _head(value: Any, name: str) -> int:
    if (head := whole_number(value)) is None:
        raise DataError(
            "a head is out of range. It must be a word's number, counted from 1, or 0 for the "
            f"root. Received: {value!r:.60}"
        )
    return head
