"""The optional fields as columns. A table always has them, with defaults where none was given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.optional_fields import PER_SENTENCE
from keras_dmn.text import ragged, tokenizer

SPECS = {
    "story_text": tf.TensorSpec([None], tf.string),
    "answerable": tf.TensorSpec([None], tf.bool),
    "other_answers": tf.RaggedTensorSpec([None, None], tf.string),
    "answer_start": tf.TensorSpec([None], tf.int32),
    "sentence_headings": tf.RaggedTensorSpec([None, None], tf.string),
    "sentence_paragraphs": tf.RaggedTensorSpec([None, None], tf.int32),
    "sentiment_classes": tf.TensorSpec([None], tf.int32),
    "sample_weight": tf.TensorSpec([None], tf.float32),
}
_PER_EXAMPLE = {
    "story_text": b"",
    "answerable": True,
    "answer_start": -1,
    "sentiment_classes": 0,
    "sample_weight": 1.0,
}
_NO_WORDS = r"[\p{P}\p{M}\p{Z}\p{C}]*"


def defaults(story: tf.RaggedTensor) -> dict[str, Any]:
    count, sentences = len(story.row_splits) - 1, len(story.values)
    columns = {name: tf.fill([count], value) for name, value in _PER_EXAMPLE.items()}
    for name, value in PER_SENTENCE.items():
        columns[name] = story.with_values(tf.fill([sentences], value))
    columns["other_answers"] = tf.RaggedTensor.from_row_splits(
        tf.constant([], tf.string), tf.zeros_like(story.row_splits), validate=False
    )
    return columns


def example_defaults(story: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns the defaults for one example of a dataset."""
    return (
        {name: tf.constant(value) for name, value in _PER_EXAMPLE.items()}
        | {name: tf.fill(tf.shape(story), value) for name, value in PER_SENTENCE.items()}
        | {"other_answers": tf.zeros([0], tf.string)}
    )


def in_use(columns: Mapping[str, Any]) -> set[str]:
    """Returns the names of the columns that hold anything but their default."""
    values = {name: getattr(columns[name], "flat_values", columns[name]) for name in SPECS}
    blanks = _PER_EXAMPLE | PER_SENTENCE | {"other_answers": b""}
    return {name for name, blank in blanks.items() if tf.reduce_any(values[name] != blank)}


def are_in_form(batch: Mapping[str, Any]) -> bool:
    """Whether the optional columns of a dataset's batch have the types and lengths of a table's."""
    for name in SPECS.keys() & batch.keys():
        column, spec = batch[name], SPECS[name]
        if (column.dtype, column.shape.rank) != (spec.dtype, spec.shape.rank):
            return False
        if name in PER_SENTENCE and not _have_equal_rows(column, batch["story"]):
            return False
    weights = np.asarray(batch.get("sample_weight", 1.0))
    return bool(np.all((weights >= 0) & np.isfinite(weights)))


def completed(columns: dict[str, Any], is_split_here: bool) -> dict[str, Any]:
    """Adds the defaults to a dataset's batch. `is_split_here` says that its stories were texts."""
    filled = defaults(columns["story"]) | columns
    if "other_answers" in columns:  # A batch may have padded them.
        others = columns["other_answers"]
        filled["other_answers"] = ragged.keep(others, others.values != "")
    texts = filled["story_text"]
    if "story_text" in columns:
        texts = tf.where(columns["supporting"].row_lengths() > 0, "", texts)
        texts = texts if is_split_here else unless_stale(texts, columns["story"])
    return filled | typed_story(texts, filled["answer_start"])


def typed_story(texts: tf.Tensor, starts: tf.Tensor) -> dict[str, tf.Tensor]:
    """An answer's offset means nothing without the text that it counts in."""
    return {"story_text": texts, "answer_start": tf.where((texts == "") | (starts < 0), -1, starts)}


def unless_stale(texts: tf.Tensor, story: tf.RaggedTensor) -> tf.Tensor:
    """Empties each text that does not split into its story, as after a `map` that changed that."""
    distinct, places = tf.unique(texts)
    expected = tf.gather(_joined(tokenizer.sentences(distinct)), places)
    return tf.where(expected == _joined(story), texts, "")


def _joined(story: tf.RaggedTensor) -> tf.Tensor:
    """Leaves out the sentences without words, which a story loses when it is checked."""
    distinct, places = tf.unique(story.values)
    has_words = tf.gather(~tf.strings.regex_full_match(distinct, _NO_WORDS), places)
    return tf.strings.reduce_join(ragged.keep(story, has_words), 1, separator="\n")


def _have_equal_rows(*columns: Any) -> bool:
    if any(column.shape.rank != 2 for column in columns):
        return False
    rows = (tf.RaggedTensor.from_tensor(c) if isinstance(c, tf.Tensor) else c for c in columns)
    return np.array_equal(*(column.row_splits for column in rows))
