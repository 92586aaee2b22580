"""Splits tables of examples into words, and refuses those that cannot be used."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.optional_fields import PER_SENTENCE, WAY_ROUND
from keras_dmn.data.records import ANNOTATIONS, error_at
from keras_dmn.data.tables import Table, tables
from keras_dmn.errors import DataError
from keras_dmn.text import ragged, splitting
from keras_dmn.text.annotations import Annotations
from keras_dmn.text.words import STORIES, TEXTS, WORDS, Reading, Words, split_words


@dataclass(frozen=True)
class Chunk(Table):
    """A checked table, with its words and without the sentences that have none."""

    words: Words

    @property
    def is_tagged(self) -> np.ndarray:
        """Whether each example's answer is a tag for each of its words."""
        if "tags" not in self.columns:
            return np.zeros(len(self), bool)
        return self.columns["tags"].merge_dims(1, 2).row_lengths().numpy() > 0

    def refuse(self, is_bad: Any, cause: str) -> None:
        """Raises an error that names the first example that `is_bad` marks, if there is one."""
        for row in np.flatnonzero(is_bad):
            raise error_at(self.places[row], cause)


def chunks(
    examples: Any,
    require_answers: bool = False,
    reading: Reading = Reading(),  # noqa: B008  It cannot be changed.
    question: str | None = None,
) -> Iterator[Chunk]:
    """Reads and checks anything that `tables` takes, in order."""
    found = (checked(table, require_answers, reading) for table in tables(examples, question))
    if (first := next(found, None)) is None:
        raise DataError("the data has no examples.")
    return itertools.chain([first], found)


@functools.cache
def _traced_split_words(reading: Reading) -> Any:
    return tf.function(
        functools.partial(split_words, reading=reading),
        input_signature=[STORIES, STORIES, WORDS.paragraphs, TEXTS, TEXTS],
        autograph=False,
    )


def _split_again(columns: dict[str, Any], rule: str) -> dict[str, Any]:
    """Splits each story that was typed as one text by `rule`. Any other keeps its sentences."""
    is_typed = columns["story_text"] != ""
    if rule == "plain" or not tf.reduce_any(is_typed):  # A table's stories are split so already.
        return columns
    texts, numbers = tf.unique(columns["story_text"])
    outline, count = splitting.RULES[rule](texts), tf.size(numbers)
    rows = tf.where(is_typed, count + numbers, tf.range(count))
    found = {
        "story": outline.sentences,
        "sentence_headings": outline.headings,
        "sentence_paragraphs": outline.paragraph_numbers(),
    }
    changed = {k: tf.gather(tf.concat([columns[k], new], 0), rows) for k, new in found.items()}
    for name in columns.keys() & ANNOTATIONS:  # A story that is a text has none of these.
        blank = tf.RaggedTensor.from_row_lengths(
            columns[name].flat_values[:0], tf.zeros_like(outline.sentences.values, tf.int64)
        )
        both = tf.concat([columns[name], outline.sentences.with_values(blank)], 0)
        changed[name] = tf.gather(both, rows)
    return columns | changed


def checked(table: Table, require_answers: bool, reading: Reading) -> Chunk:
    columns = _split_again(table.columns, reading.splitting)
    texts = [columns[name] for name in ("story", *PER_SENTENCE, "question", "answer")]
    if "words" in columns:
        given = Annotations(*(columns[name].values for name in ANNOTATIONS))
        words = functools.partial(split_words, reading=reading, given=given)(*texts)
    else:
        words = _traced_split_words(reading)(*texts)

    supporting = tf.cast(columns["supporting"], tf.int64)
    sentence_counts = columns["story"].row_lengths()
    status = tf.where(
        (tf.reduce_max(supporting, 1) >= sentence_counts) | (tf.reduce_min(supporting, 1) < 0),
        '"supporting" names a sentence that the story does not have. Indices count from 0.',
        "",
    )
    has_answer, answerable = words.answer.row_lengths() > 0, columns["answerable"]
    status = tf.where(
        ~answerable & (has_answer | (columns["other_answers"].row_lengths() > 0)),
        f'"answerable" is false, but the example has an answer. {WAY_ROUND}',
        status,
    )
    if require_answers:
        status = tf.where(answerable & ~has_answer, "the example has no answer.", status)
    status = tf.where(words.status == "", status, words.status)
    for place, problem in zip(table.places, status.numpy(), strict=True):
        if problem:
            raise error_at(place, problem.decode())

    has_words = words.has_words
    aligned = [name for name in (*ANNOTATIONS, *PER_SENTENCE) if name in columns]
    kept = {name: ragged.keep(columns[name], has_words.values) for name in aligned}
    kept |= {"story": words.sentences, "supporting": _renumbered(supporting, has_words)}
    return Chunk(columns | kept, table.places, table.is_part, words)


def _renumbered(supporting: tf.RaggedTensor, has_words: tf.RaggedTensor) -> tf.RaggedTensor:
    """Sentences without words are gone, so the indices of those after them move down."""
    kept_before = tf.cumsum(tf.cast(has_words.values, tf.int32), exclusive=True)
    story_starts = tf.gather(has_words.row_starts(), ragged.owners(supporting))
    places = story_starts + supporting.values
    moved = tf.gather(kept_before, places) - tf.gather(kept_before, story_starts)
    return ragged.keep(supporting.with_values(moved), tf.gather(has_words.values, places))
