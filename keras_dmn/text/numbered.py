"""Rows of strings as numbers, so that work on a string is done once for each distinct one."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_dmn.text import ragged, tokenizer


class Numbered(NamedTuple):
    """Rows of strings, end to end. It is for data in bulk, and cannot be part of a graph."""

    spellings: tf.Tensor  # Each is different. Some may be in no row.
    numbers: np.ndarray  # Each string's place in `spellings`.
    splits: np.ndarray  # Where each row starts in `numbers`, and where the last ends.

    def rows(self) -> tf.RaggedTensor:
        return tf.RaggedTensor.from_row_splits(self.numbers, self.splits, validate=False)

    def typed(self) -> tf.RaggedTensor:
        return self.rows().with_values(tf.gather(self.spellings, self.numbers))

    def take(self, rows: np.ndarray) -> "Numbered":
        places, splits = ranges(self.splits, rows)
        return Numbered(self.spellings, self.numbers.take(places), splits)

    def without_punctuation(self) -> "Numbered":
        is_mark = tokenizer.is_punctuation(self.spellings).numpy().take(self.numbers)
        marks_before = np.zeros(len(is_mark) + 1, "int32")
        np.cumsum(is_mark, out=marks_before[1:])
        splits = self.splits - marks_before[self.splits]
        return Numbered(self.spellings, self.numbers[~is_mark], splits)


def from_rows(spellings: tf.Tensor, rows: tf.RaggedTensor) -> Numbered:
    return Numbered(spellings, rows.values.numpy(), rows.row_splits.numpy())


def of(rows: tf.RaggedTensor) -> Numbered:
    spellings, numbers = tf.unique(rows.values)
    return from_rows(spellings, rows.with_values(numbers))


def tokens(texts: Numbered) -> Numbered:
    """Has a row for each text, with what `tokenizer.tokens` gives. No token spans a space."""
    pieces = of(ragged.split(texts.spellings))
    of_pieces = of(tokenizer.tokens(pieces.spellings)).take(pieces.numbers)
    return of_pieces._replace(splits=of_pieces.splits[pieces.splits]).take(texts.numbers)


def ranges(splits: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the places of the items of `rows`, and the splits that divide those into rows."""
    starts = splits[rows]
    lengths = splits[rows + 1] - starts
    new_splits = np.concatenate([[0], np.cumsum(lengths)])
    return np.arange(new_splits[-1]) + np.repeat(starts - new_splits[:-1], lengths), new_splits
