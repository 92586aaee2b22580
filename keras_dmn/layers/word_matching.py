"""Finds which words of an example are the same word, and passes values between them."""

from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import ExplicitMaskLayer

Matches = dict[str, Any]


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordMatching(ExplicitMaskLayer):
    """Finds which words of a story and its question are the same word.

        number of a word = how many distinct ids of its example are at most its own, apart from 0

    The layer sorts each example's ids, so its cost does not depend on the size of the vocabulary,
    and unknown words match as any others do. It has no weights. `WordLinks`, `LinkedMemory` and
    `CopyDecoder` take its result.

    Call arguments:
        story: Ids of shape `(batch, sentences, words)`, with 0 for padding.
        question: Ids of shape `(batch, words)`, with 0 for padding.

    Returns:
        A dict of int32 tensors. `"story"` and `"question"` have the shapes of the inputs, and hold
        each word's number, or 0 for padding. `"ids"` has the shape `(batch, numbers)`, and holds
        the id that each number stands for. `"previous"` and `"next"` have the shape of `story`, and
        hold the place of the same word's previous and next mention. Places count from 1 through the
        flattened story, and 0 means that there is no such mention.

    Example:

    ```python
    import numpy as np
    from keras_dmn import layers

    matches = layers.WordMatching()(np.array([[[70, 30], [30, 0]]]), np.array([[70]]))
    assert np.array_equal(matches["story"], [[[2, 1], [1, 0]]])
    assert np.array_equal(matches["next"], [[[0, 3], [0, 0]]])
    ```
    """

    def call(self, story: Any, question: Any) -> Matches:
        story, question = ops.cast(story, "int32"), ops.cast(question, "int32")
        batch, sentences, width = ops.shape(story)
        story_size = sentences * width
        # The extra 0 keeps number 0 for padding in an example that has none.
        ids = ops.concatenate([ops.reshape(story, (batch, -1)), ops.pad(question, _ONE_AFTER)], 1)
        size = ops.shape(ids)[1]
        order = ops.cast(ops.argsort(ids, 1), "int32")  # Stable, so mentions stay in order.
        ordered = take_rows(ids, order)
        is_repeat = ops.equal(ordered, ops.pad(ordered, _ONE_BEFORE)[:, :-1])
        numbers = ops.cumsum(ops.cast(~is_repeat, "int32"), 1)

        follows_mention = ops.cast(is_repeat & (ordered > 0) & (order < story_size), "int32")
        previous = ops.pad(order + 1, _ONE_BEFORE)[:, :-1] * follows_mention
        following = ops.pad((order + 1) * follows_mention, _ONE_AFTER)[:, 1:]
        unsorted = sum_rows(ops.stack([numbers, previous, following], -1), order, size)
        in_story = ops.reshape(unsorted[:, :story_size], (batch, sentences, width, 3))
        return dict(
            zip(("story", "previous", "next"), ops.unstack(in_story, 3, -1), strict=True)
        ) | {
            "question": unsorted[:, story_size:-1, 0],
            "ids": sum_rows(ordered * ops.cast(~is_repeat, "int32"), numbers, size),
        }

    def compute_output_spec(self, story: Any, question: Any) -> Matches:
        shapes = dict.fromkeys(("story", "previous", "next"), story.shape)
        shapes |= {"question": question.shape, "ids": (story.shape[0], None)}
        return {name: keras.KerasTensor(shape, "int32") for name, shape in shapes.items()}


_ONE_BEFORE, _ONE_AFTER = [(0, 0), (1, 0)], [(0, 0), (0, 1)]


def share(values: Any, senders: Any, matches: Matches) -> Any:
    """Gives each story word the sum of `values` over the same word's occurrences in `senders`."""
    size = ops.shape(matches["ids"])[1]
    return _take(_flat_sums(values, senders, size), _flat_rows(matches["story"], size))


def count_mentions(senders: Any, matches: Matches, dtype: str) -> Any:
    """Gives each story word its number of occurrences in `senders`, on a last axis of size 1."""
    return share(ops.expand_dims(ops.cast(senders > 0, dtype), -1), senders, matches)


def take_rows(table: Any, rows: Any) -> Any:
    """Returns `table[b, rows[b, ...]]` for each example `b`."""
    flat = ops.reshape(table, (-1, *table.shape[2:]))
    return _take(flat, _flat_rows(rows, ops.shape(table)[1]))


def sum_rows(values: Any, rows: Any, size: Any) -> Any:
    """Adds `values[b, ...]` into row `rows[b, ...]` of a table of `size` rows for each example."""
    table = _flat_sums(values, rows, size)
    return ops.reshape(table, (ops.shape(rows)[0], size, *table.shape[1:]))


def _flat_sums(values: Any, rows: Any, size: Any) -> Any:
    values = ops.reshape(values, (-1, *values.shape[len(rows.shape) :]))
    flat_rows = ops.reshape(_flat_rows(rows, size), (-1,))
    return ops.segment_sum(values, flat_rows, ops.shape(rows)[0] * size)


def _flat_rows(rows: Any, size: Any) -> Any:
    rows = ops.cast(rows, "int32")
    if rows.shape[0] == 1:
        return rows
    starts = ops.arange(ops.shape(rows)[0], dtype="int32") * size
    return rows + ops.reshape(starts, (-1,) + (1,) * (len(rows.shape) - 1))


def _take(table: Any, rows: Any) -> Any:
    """No row is negative, and on TensorFlow `ops.take` spends five ops on those that might be."""
    if keras.backend.backend() != "tensorflow":
        return ops.take(table, rows, axis=0)
    import tensorflow as tf

    return tf.gather(table, rows)
