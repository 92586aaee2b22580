"""SQuAD's JSON, which COVID-QA shares: articles of paragraphs, each with its questions."""

from collections.abc import Iterator
from typing import Any

from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record, error_at, to_record
from keras_dmn.data.values import as_text, as_truth, whole_number
from keras_dmn.errors import DataError


def is_flat_example(row: dict[str, Any]) -> bool:
    """Whether `row` is a question with its own context, as Hugging Face exports them."""
    is_labelled_so = "answers" in row or "is_impossible" in row
    return "context" in row and is_labelled_so and "answer" not in row


def article_records(article: dict[str, Any], place: str, source: Source) -> Iterator[Record]:
    for number, paragraph in enumerate(_objects(article, "paragraphs", place), 1):
        yield from paragraph_records(paragraph, f"{place}, paragraph {number}", source)


def paragraph_records(paragraph: dict[str, Any], place: str, source: Source) -> Iterator[Record]:
    if paragraph.get("context") is None:
        raise error_at(place, 'the paragraph has no "context".')
    for number, row in enumerate(_objects(paragraph, "qas", place), 1):
        yield record(row, paragraph["context"], f"{place}, question {number}", source)


def record(row: dict[str, Any], context: Any, place: str, source: Source) -> Record:
    if row.get("id") is not None:
        place = f"{place} (id {row['id']!s:.60})"
    try:
        labels = _labels(row)
    except DataError as error:
        raise error_at(place, error) from None
    example = {"story": context, "question": row.get("question"), "task": row.get("task")}
    return to_record(example | labels, place, source.task, source.options.question)


def _objects(parent: dict[str, Any], key: str, place: str) -> list[dict[str, Any]]:
    value = parent.get(key)
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise error_at(place, f'"{key}" must be a list of objects. Received: {value!r:.60}')
    return value


def _labels(row: dict[str, Any]) -> dict[str, Any]:
    starts: dict[str, int | None] = {}
    for text, start in _answers(row.get("answers")):
        typed, offset = as_text(text, 'an answer\'s "text"').decode(), whole_number(start)
        if answer := typed.strip():
            starts.setdefault(answer, None if offset is None else offset + typed.index(answer))
    if row.get("is_impossible") is not None:
        is_impossible = as_truth(row["is_impossible"], '"is_impossible"')
    else:  # Hugging Face's export has no such key, and marks these by their empty columns.
        is_impossible = isinstance(row.get("answers"), dict) and not starts
    if not starts:
        return {"answerable": not is_impossible}
    if is_impossible:
        raise DataError('"is_impossible" is true, but the question has an answer.')
    first, *others = starts
    return {"answer": first, "other_answers": others, "answer_start": starts[first]}


def _answers(value: Any) -> list[tuple[Any, Any]]:
    """Returns each answer's text and offset, from a list of answers or from two columns."""
    if value is None:
        return []
    if isinstance(value, list):
        answers = (item if isinstance(item, dict) else {"text": item} for item in value)
        return [(answer.get("text"), answer.get("answer_start")) for answer in answers]
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        column = value.get("answer_start")
        starts = dict(enumerate(column if isinstance(column, list) else []))
        return [(text, starts.get(number)) for number, text in enumerate(value["text"])]
    raise DataError(f'"answers" must be a list of objects with "text". Received: {value!r:.60}')
