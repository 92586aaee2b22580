"""Brings examples from any source into one form: tables, which hold a tensor for each field.

A TensorFlow op costs about as much for a thousand examples as for one, so everything downstream
works a table at a time.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn import limits
from keras_dmn.data import optional_columns
from keras_dmn.data.optional_fields import PER_SENTENCE, WAY_ROUND
from keras_dmn.data.prefetching import prefetched
from keras_dmn.data.records import (
    ANNOTATIONS,
    BASIC_FIELDS,
    FIELDS,
    Record,
    stand_in_for_story,
    to_record,
)
from keras_dmn.errors import DataError
from keras_dmn.text import tokenizer

_TABLE_EXAMPLES = 1024
_TABLE_BYTES = 4 * limits.MAX_TEXT_BYTES

COLUMNS = {
    "story": tf.RaggedTensorSpec([None, None], tf.string),
    "question": tf.TensorSpec([None], tf.string),
    "answer": tf.TensorSpec([None], tf.string),
    "supporting": tf.RaggedTensorSpec([None, None], tf.int32),
    "task": tf.TensorSpec([None], tf.string),
    **optional_columns.SPECS,
    # A table has all of these three or none. A sentence without one has an empty row.
    "words": tf.RaggedTensorSpec([None, None, None], tf.string),
    "heads": tf.RaggedTensorSpec([None, None, None], tf.int32),
    "tags": tf.RaggedTensorSpec([None, None, None], tf.string),
}


@dataclass(frozen=True)
class Table:
    """Consecutive examples as `COLUMNS`, with each record's `place` and `is_part`."""

    columns: dict[str, Any]
    places: np.ndarray
    is_part: np.ndarray

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: np.ndarray) -> "Table":
        columns = {name: tf.gather(column, rows) for name, column in self.columns.items()}
        return Table(columns, self.places[rows], self.is_part[rows])


@dataclass(frozen=True)
class Examples:
    """Examples that can be read again and again, without the cost of a dataset of single ones."""

    read_tables: Callable[[], Iterable[Table]]


def tables(examples: Any, question: str | None = None) -> Iterable[Table]:
    """Reads a dataset, a frame, a sequence of dicts or a dict of columns, in order.

    `question` is for examples that have none.
    """
    if isinstance(examples, Examples):
        return examples.read_tables()
    if isinstance(examples, tf.data.Dataset):
        return _dataset_tables(examples, question)
    return record_tables(numbered_records(examples, question))


def record_tables(records: Iterable[Record]) -> Iterator[Table]:
    waiting: list[Record] = []
    size = 0
    for record in records:
        waiting.append(record)
        size += record.story_bytes + len(record.question) + len(record.answer)
        if record.sentence_headings or record.other_answers:
            size += sum(map(len, [*record.sentence_headings, *record.other_answers]))
        if len(waiting) == _TABLE_EXAMPLES or size > _TABLE_BYTES:
            yield to_table(waiting)
            waiting, size = [], 0
    if waiting:
        yield to_table(waiting)


def to_table(records: Sequence[Record]) -> Table:
    # Many questions may share one long text.
    texts = list(dict.fromkeys(record.story for record in records if record.is_text))
    found = tokenizer.sentences(tf.constant(texts)).to_list() if texts else []
    split = dict(zip(texts, found, strict=True))
    stories: list[Any] = [split[r.story] if r.is_text else r.story for r in records]
    columns = {
        "story": _ragged(stories, tf.string),
        "question": tf.constant([record.question for record in records]),
        "answer": tf.constant([record.answer for record in records]),
        "supporting": _ragged([record.supporting for record in records], tf.int32),
        "task": tf.constant([record.task for record in records]),
    }
    columns |= _optional(records, stories, columns["story"])
    for name in ANNOTATIONS if any(record.annotations for record in records) else ():
        rows = []
        for record, story in zip(records, stories, strict=True):
            rows += (own := record.annotations.get(name, [[]] * len(story)))
            if len(own) != len(story):
                raise record.error(
                    f'"{name}" has {len(own)} sentences, and the story has {len(story)}.'
                )
        columns[name] = columns["story"].with_values(_ragged(rows, COLUMNS[name].dtype))
    places = np.array([record.place for record in records], object)
    return Table(columns, places, np.array([record.is_part for record in records]))


def _optional(
    records: Sequence[Record], stories: list[Any], story: tf.RaggedTensor
) -> dict[str, Any]:
    columns = optional_columns.defaults(story)
    for name in ("answerable", "sentiment_classes"):
        columns[name] = tf.constant([getattr(record, name) for record in records])
    columns["other_answers"] = _ragged([record.other_answers for record in records], tf.string)
    for name, default in PER_SENTENCE.items():
        if any(getattr(record, name) for record in records):
            rows = [
                getattr(r, name) or [default] * len(s)
                for r, s in zip(records, stories, strict=True)
            ]
            for record, row, sentences in zip(records, rows, stories, strict=True):
                if len(row) != len(sentences):
                    raise record.error(
                        f'"{name}" has {len(row)} entries, and the story has {len(sentences)} '
                        f"sentences. {WAY_ROUND}"
                    )
            columns[name] = _ragged(rows, COLUMNS[name].dtype)
    if any(record.story_text for record in records):
        texts = tf.constant(
            [b"" if r.supporting or r.annotations else r.story_text for r in records]
        )
        if any(record.story_text and not record.is_text for record in records):
            texts = optional_columns.unless_stale(texts, story)
        starts = tf.constant([record.answer_start for record in records])
        columns |= optional_columns.typed_story(texts, starts)
    return columns


def _ragged(rows: list[Any], dtype: tf.DType) -> tf.RaggedTensor:
    values = tf.constant([value for row in rows for value in row], dtype)
    splits = np.cumsum([0, *map(len, rows)], dtype="int64")
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)


def numbered_records(
    examples: Any, question: str | None, columns: Mapping[str, str] | None = None, first: int = 1
) -> Iterator[Record]:
    if hasattr(examples, "notna"):  # A pandas frame.
        examples = examples.dropna(how="all").convert_dtypes().astype(object)
        examples = examples.where(examples.notna(), None).to_dict("records")
    if isinstance(examples, Mapping):
        if any(isinstance(column, str | bytes) for column in examples.values()):
            examples = [examples]
        else:
            lengths = {name: operator.length_hint(c, -1) for name, c in examples.items()}
            if len({*lengths.values()}) > 1 or -1 in lengths.values():
                raise DataError(f"a dict's columns must be lists of one length. Found: {lengths}")
            rows = zip(*examples.values(), strict=True)
            examples = [dict(zip(examples, row, strict=True)) for row in rows]
    if isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise DataError(
            "examples must be a dataset from `keras_dmn.load` or `tfds.load`, a frame or a list of "
            f"dicts. Received: {examples!r:.60}"
        )
    for number, example in enumerate(examples, first):
        yield to_record(example, f"example {number}", "", question, columns)


def _dataset_tables(dataset: tf.data.Dataset, question: str | None) -> Iterator[Table]:
    spec = dataset.element_spec
    if isinstance(spec, Mapping) and "question" not in spec and question is not None:
        dataset = dataset.map(lambda example: example | {"question": question})
        spec = dataset.element_spec
    lacks_story = isinstance(spec, Mapping) and not {"story", "words"} & {*spec}
    if lacks_story and (key := stand_in_for_story(spec, {})):
        dataset = dataset.map(lambda example: example | {"story": example[key]})
        spec = dataset.element_spec
    if not isinstance(spec, Mapping) or "question" not in spec or not {"story", "words"} & {*spec}:
        raise DataError(f'a dataset must yield dicts with "story" and "question". Received: {spec}')
    if spec["question"].shape.rank == 1:
        dataset = dataset.unbatch()
    if set(spec) - set(FIELDS):
        dataset = dataset.map(lambda example: {k: v for k, v in example.items() if k in FIELDS})
    seen = 0
    for batch in prefetched(dataset.ragged_batch(_TABLE_EXAMPLES), 1):
        count = len(batch["question"])
        # Annotations come in many shapes. Records sort those out, and say what is wrong.
        if set(batch) & set(ANNOTATIONS) or not optional_columns.are_in_form(batch):
            lists = {name: _to_list(column) for name, column in batch.items()}
            yield to_table(list(numbered_records(lists, None, first=seen + 1)))
        else:
            places = np.array([f"example {seen + n + 1}" for n in range(count)], object)
            yield Table(_complete(batch, count), places, np.zeros(count, bool))
        seen += count


def _to_list(column: Any) -> list[Any]:
    return column.to_list() if isinstance(column, tf.RaggedTensor) else column.numpy().tolist()


def _complete(batch: dict[str, Any], count: int) -> dict[str, Any]:
    """Gives a dataset's batch the columns that it lacks, and each its form."""
    blank = tf.fill([count], "")
    columns = {"answer": blank, "task": blank, "supporting": tf.zeros([count, 0], tf.int32)} | batch
    if columns["story"].shape.rank == 1:
        columns["story_text"] = columns["story"]
        columns["story"] = tokenizer.sentences(columns["story"])
    for name in ("story", "supporting", "other_answers", *PER_SENTENCE):
        if isinstance(columns.get(name), tf.Tensor):
            columns[name] = tf.RaggedTensor.from_tensor(columns[name])
    for name in ("answer", "task"):
        columns[name] = tf.as_string(columns[name])
    return optional_columns.completed(columns, is_split_here=batch["story"].shape.rank == 1)


def fields_in_use(table: Table) -> set[str]:
    """Returns the fields, beyond the basic ones, that some example of `table` has a value for."""
    annotations = {k for k in ANNOTATIONS if k in table.columns and tf.size(table.columns[k])}
    return annotations | optional_columns.in_use(table.columns)


def to_dataset(
    read_columns: Callable[[], Iterable[dict[str, Any]]], size: int, in_use: Collection[str]
) -> tf.data.Dataset:
    """Makes a dataset of `size` single examples, with the basic fields and those `in_use`."""
    specs = {k: spec for k, spec in COLUMNS.items() if k in BASIC_FIELDS or k in in_use}

    def complete() -> Iterator[dict[str, Any]]:
        for columns in read_columns():
            story = columns["story"]
            yield {
                name: columns[name]
                if name in columns
                else story.with_values(_ragged([[]] * len(story.values), spec.dtype))
                for name, spec in specs.items()
            }

    dataset = tf.data.Dataset.from_generator(complete, output_signature=specs).unbatch()
    # Unbatching leaves ragged specs on plain vectors, which a map turns into tensor specs.
    return dataset.map(lambda example: example).apply(tf.data.experimental.assert_cardinality(size))
