"""Brings examples from any source into one form: checked chunks of tensors.

A TensorFlow op costs about as much for a thousand examples as for one, so everything downstream
works a chunk at a time.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn import limits
from keras_dmn.data.records import Record, to_record
from keras_dmn.errors import DataError
from keras_dmn.preprocessing import tokenizer
from keras_dmn.preprocessing.words import STORIES, TEXTS, Words, split_words

_CHUNK_EXAMPLES = 1024
_CHUNK_BYTES = 4 * limits.MAX_TEXT_BYTES

COLUMNS = {
    "story": tf.RaggedTensorSpec([None, None], tf.string),
    "question": tf.TensorSpec([None], tf.string),
    "answer": tf.TensorSpec([None], tf.string),
    "supporting": tf.RaggedTensorSpec([None, None], tf.int32),
    "task": tf.TensorSpec([None], tf.string),
}


@dataclass(frozen=True)
class Chunk:
    """Consecutive examples, as the tensors of `COLUMNS` and split into words."""

    columns: dict[str, Any]
    words: Words

    def __len__(self) -> int:
        return len(self.columns["question"])


def chunks(examples: Any, require_answers: bool = False) -> Iterator[Chunk]:
    """Reads a `tf.data.Dataset`, a sequence of dicts or a dict of columns, in order."""
    if isinstance(examples, tf.data.Dataset):
        found = _dataset_chunks(examples, require_answers)
    else:
        found = record_chunks(_numbered_records(examples), require_answers)
    if (first := next(found, None)) is None:
        raise DataError("the data has no examples.")
    return itertools.chain([first], found)


def record_chunks(records: Iterable[Record], require_answers: bool) -> Iterator[Chunk]:
    waiting: list[Record] = []
    size = 0
    for record in records:
        waiting.append(record)
        size += record.story_bytes
        if len(waiting) == _CHUNK_EXAMPLES or size > _CHUNK_BYTES:
            yield _checked(to_columns(waiting), [r.place for r in waiting], require_answers)
            waiting, size = [], 0
    if waiting:
        yield _checked(to_columns(waiting), [r.place for r in waiting], require_answers)


def to_columns(records: Sequence[Record]) -> dict[str, Any]:
    texts = [record.story for record in records if record.is_text]
    split = iter(tokenizer.sentences(tf.constant(texts)).to_list() if texts else [])
    return {
        "story": _ragged([next(split) if r.is_text else r.story for r in records], tf.string),
        "question": tf.constant([record.question for record in records]),
        "answer": tf.constant([record.answer for record in records]),
        "supporting": _ragged([record.supporting for record in records], tf.int32),
        "task": tf.constant([record.task for record in records]),
    }


def _ragged(rows: list[Any], dtype: tf.DType) -> tf.RaggedTensor:
    values = tf.constant([value for row in rows for value in row], dtype)
    splits = np.cumsum([0, *map(len, rows)], dtype="int64")
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)


def _numbered_records(examples: Any) -> Iterator[Record]:
    if isinstance(examples, Mapping):
        if any(isinstance(column, str | bytes) for column in examples.values()):
            examples = [examples]
        else:
            rows = zip(*examples.values(), strict=True)
            examples = [dict(zip(examples, row, strict=True)) for row in rows]
    if isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise DataError(
            "examples must be a dataset from `keras_dmn.load` or `tfds.load`, or a list of dicts. "
            f"Received: {examples!r:.60}"
        )
    return (to_record(example, f"example {n}") for n, example in enumerate(examples, 1))


def _dataset_chunks(dataset: tf.data.Dataset, require_answers: bool) -> Iterator[Chunk]:
    spec = dataset.element_spec
    if not isinstance(spec, Mapping) or not {"story", "question"} <= set(spec):
        raise DataError(f'a dataset must yield dicts with "story" and "question". Received: {spec}')
    if spec["question"].shape.rank == 1:
        dataset = dataset.unbatch()
    if set(spec) - set(COLUMNS):
        dataset = dataset.map(lambda example: {k: v for k, v in example.items() if k in COLUMNS})
    seen = 0
    for batch in dataset.ragged_batch(_CHUNK_EXAMPLES).prefetch(1):
        count = len(batch["question"])
        places = [f"example {n}" for n in range(seen + 1, seen + count + 1)]
        yield _checked(_complete(batch, count), places, require_answers)
        seen += count


def _complete(batch: dict[str, Any], count: int) -> dict[str, Any]:
    """Gives a dataset's batch every one of `COLUMNS`, in its form."""
    blank = tf.fill([count], "")
    columns = {"answer": blank, "task": blank, "supporting": tf.zeros([count, 0], tf.int32)} | batch
    if columns["story"].shape.rank == 1:
        columns["story"] = tokenizer.sentences(columns["story"])
    for name in ("story", "supporting"):
        if not isinstance(columns[name], tf.RaggedTensor):
            columns[name] = tf.RaggedTensor.from_tensor(columns[name])
    for name in ("answer", "task"):
        columns[name] = tf.as_string(columns[name])
    return columns


_split_words = tf.function(split_words, input_signature=[STORIES, TEXTS, TEXTS], autograph=False)


def _checked(columns: dict[str, Any], places: list[str], require_answers: bool) -> Chunk:
    words = _split_words(columns["story"], columns["question"], columns["answer"])
    supporting = tf.cast(columns["supporting"], tf.int64)
    sentence_counts = columns["story"].row_lengths()
    status = tf.where(
        (tf.reduce_max(supporting, 1) >= sentence_counts) | (tf.reduce_min(supporting, 1) < 0),
        '"supporting" names a sentence that the story does not have. Indices count from 0.',
        "",
    )
    if require_answers:
        status = tf.where(words.answer.row_lengths() == 0, "the example has no answer.", status)
    status = tf.where(words.status == "", status, words.status)
    for place, problem in zip(places, status.numpy(), strict=True):
        if problem:
            raise DataError(f"{place}: {problem.decode()}")

    # Sentences without words are gone, so the indices of those after them move down.
    has_words = words.has_words
    kept_before = tf.cumsum(tf.cast(has_words.values, tf.int32), exclusive=True)
    story_starts = tf.gather(has_words.row_starts(), supporting.value_rowids())
    moved = tf.gather(kept_before, story_starts + supporting.values)
    moved -= tf.gather(kept_before, story_starts)
    is_kept = tf.gather(has_words.values, story_starts + supporting.values)
    moved = tf.ragged.boolean_mask(supporting.with_values(moved), supporting.with_values(is_kept))
    return Chunk(columns | {"story": words.sentences, "supporting": moved}, words)


def to_dataset(source: Callable[[], Iterable[dict[str, Any]]], size: int) -> tf.data.Dataset:
    """Makes a dataset of `size` single examples from a function that yields columns."""
    dataset = tf.data.Dataset.from_generator(source, output_signature=COLUMNS).unbatch()
    # Unbatching leaves ragged specs on plain vectors, which a map turns into tensor specs.
    return dataset.map(lambda example: example).apply(tf.data.experimental.assert_cardinality(size))
