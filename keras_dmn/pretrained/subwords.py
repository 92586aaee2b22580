"""What the subword tokenizers share. They use only ops that a stock TF Serving has."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


class Subwords(NamedTuple):
    """Each is a ragged int32 tensor of shape `(texts, tokens)`.

    `starts` and `ends` count the characters of the typed text, and leave out a leading space.
    """

    ids: tf.RaggedTensor
    starts: tf.RaggedTensor
    ends: tf.RaggedTensor


class SubwordTokenizer(tf.Module):
    """Turns texts into a reader's ids. Text such as `</s>` or `[SEP]` stays ordinary text.

    Args:
        opening: The ids that go before the question.
        separator: The ids that go between the question and the passage.
        closing: The ids that go after the passage.
    """

    def __init__(
        self, opening: Sequence[int], separator: Sequence[int], closing: Sequence[int]
    ) -> None:
        super().__init__()
        self._marks = tuple(opening), tuple(separator), tuple(closing)

    @property
    def opening(self) -> list[int]:
        return list(self._marks[0])

    @property
    def separator(self) -> list[int]:
        return list(self._marks[1])

    @property
    def closing(self) -> list[int]:
        return list(self._marks[2])

    def __call__(self, texts: Any, after_space: bool = False) -> Subwords:
        """Tokenizes a vector of strings.

        Args:
            texts: The strings. Bytes that are not UTF-8 are read as U+FFFD.
            after_space: Whether to read each text as if a space stood before it.

        Returns:
            The tokens' ids, and where each starts and ends in its text.
        """
        texts = tf.ensure_shape(tf.convert_to_tensor(texts, tf.string), [None])
        rows, *columns = self._tokenize(texts, after_space)
        splits = tf.cast(row_splits(rows, tf.size(texts)), tf.int64)
        return Subwords(
            *(tf.RaggedTensor.from_row_splits(column, splits, validate=False) for column in columns)
        )

    def _tokenize(self, texts: tf.Tensor, after_space: bool) -> tuple[tf.Tensor, ...]:
        """Returns each token's text, id, start and end, as four int32 vectors in reading order."""
        raise NotImplementedError


def lookup_table(entries: Mapping[Any, int], key_dtype: tf.DType, default: int) -> Any:
    # An empty table is not allowed, so it gets a key that is never looked up.
    entries = entries or {-1: default}
    keys = np.array(list(entries), key_dtype.as_numpy_dtype)
    values = np.array(list(entries.values()), np.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def true_places(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def row_splits(rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Returns where each of `count` rows starts among sorted `rows`, and where the last ends."""
    return tf.searchsorted(rows, tf.range(count + 1))


def ranges(starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the numbers of all the ranges in one vector, and the range that each belongs to."""
    splits, numbers = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=1, Tsplits=tf.int32)
    return numbers, owners(splits)


def owners(splits: tf.Tensor) -> tf.Tensor:
    """The reverse of `row_splits`."""
    return tf.searchsorted(splits[1:], tf.range(splits[-1]), "right")


def occurrences(
    distinct_words: tf.Tensor, count: tf.Tensor, words: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Repeats the tokens of `count` distinct words wherever `words` names one.

    `distinct_words` gives each token's distinct word. The result has, for each repeated token,
    its place in `distinct_words` and its word's place in `words`.
    """
    splits = row_splits(distinct_words, count)
    return ranges(tf.gather(splits, words), tf.gather(splits, words + 1))
