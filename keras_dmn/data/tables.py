"""Brings examples from any source into one form: tables, which hold a tensor for each field.

A TensorFlow op costs about as much for a thousand examples as for one, so everything downstream
works a table at a time.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn import limits
from keras_dmn.data import optional_columns
from keras_dmn.data.columns import Columns
from keras_dmn.data.datasets import is_endless, single_examples
from keras_dmn.data.in_memory import numbered_records
from keras_dmn.data.optional_fields import PER_SENTENCE, WAY_ROUND
from keras_dmn.data.prefetching import prefetched
from keras_dmn.data.records import ANNOTATIONS, BASIC_FIELDS, Record
from keras_dmn.errors import DataError
from keras_dmn.text import numbered, tokenizer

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

    columns: Columns
    places: np.ndarray
    is_part: np.ndarray
    # Those of all the stories' sentences, if they have been split already.
    tokens: numbered.Numbered | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: np.ndarray) -> "Table":
        sentences, _ = numbered.ranges(self.columns.splits("story"), rows)
        tokens = self.tokens and self.tokens.take(sentences)
        return Table(self.columns.take(rows), self.places[rows], self.is_part[rows], tokens=tokens)

    def for_many_passes(self) -> "Table":
        """Does now what every reading of the table starts with."""
        found = {name: self.columns.numbered(name) for name in ("story", "sentence_headings")}
        tokens = numbered.tokens(found["story"])
        return Table(self.columns | found, self.places, self.is_part, tokens=tokens)


@dataclass(frozen=True)
class Examples:
    """Examples that can be read again and again, without the cost of a dataset of single ones."""

    read_tables: Callable[[], Iterable[Table]]
    reads_ahead: bool = False  # Whether another thread may read them. A user's code may mind that.


def tables(examples: Any, question: str | None = None) -> Iterable[Table]:
    """Reads a dataset, a frame, a sequence of dicts, a dict of columns or `(x, y)`, in order.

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
    return Table(Columns(columns), places, np.array([record.is_part for record in records]))


def _optional(
    records: Sequence[Record], stories: list[Any], story: tf.RaggedTensor
) -> dict[str, Any]:
    columns = optional_columns.defaults(story)
    for name in ("answerable", "sentiment_classes", "sample_weight"):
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
    values = tf.constant(list(itertools.chain.from_iterable(rows)), dtype)
    splits = np.cumsum([0, *map(len, rows)], dtype="int64")
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)


def first_examples(examples: Any, count: int, question: str | None) -> Any:
    """Returns at most `count` examples, also of a dataset that never ends."""
    if isinstance(examples, tf.data.Dataset):
        return single_examples(examples, question).take(count)

    def read() -> Iterator[Table]:
        left = count
        for table in tables(examples, question):
            yield table if len(table) <= left else table.take(np.arange(left))
            if (left := left - len(table)) <= 0:
                return

    return Examples(read)


def _dataset_tables(dataset: tf.data.Dataset, question: str | None) -> Iterator[Table]:
    if is_endless(dataset):
        raise DataError(
            "the dataset never ends. Leave `repeat()` out. `fit`, `evaluate` and `predict` also "
            "take it with `steps_per_epoch`, `validation_steps` or `steps`."
        )
    dataset = single_examples(dataset, question)
    # Annotations come in many shapes, and a float may be NaN. Records sort those out.
    needs_records = any(
        name in ANNOTATIONS or (name in BASIC_FIELDS and spec.dtype.is_floating)
        for name, spec in dataset.element_spec.items()
    )
    seen = 0
    for batch in prefetched(dataset.ragged_batch(_TABLE_EXAMPLES), 1):
        count = len(batch["question"])
        if needs_records or not optional_columns.are_in_form(batch):
            lists = {name: _to_list(column) for name, column in batch.items()}
            yield to_table(list(numbered_records(lists, None, first=seen + 1)))
        else:
            places = np.array([f"example {seen + n + 1}" for n in range(count)], object)
            yield Table(Columns(_complete(batch, count)), places, np.zeros(count, bool))
        seen += count


def _to_list(column: Any) -> Any:
    if isinstance(column, tf.RaggedTensor):
        return column.to_list()
    return column.numpy() if column.dtype.is_floating else column.numpy().tolist()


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
    read_columns: Callable[[], Iterable[Columns]], size: int, in_use: Collection[str]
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
