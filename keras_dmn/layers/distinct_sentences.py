from typing import Any

import keras
import numpy as np
from keras import ops

from keras_dmn.layers.base import ExplicitMaskLayer, has_fixed_shapes


@keras.saving.register_keras_serializable(package="keras_dmn")
class DistinctSentences(ExplicitMaskLayer):
    """Lists a batch's sentences without repeats, so that an encoder can read each one only once.

        story[b, i] = distinct[0, places[b, i]]

    Where shapes have to be fixed, as on JAX or under XLA, the repeats stay in the list. They also
    do in a batch that is known to have one story. The layer has no weights.

    Call arguments:
        story: Ids of shape `(batch, sentences, words)`.

    Returns:
        The list `distinct`, as one story of shape `(1, count, words)`, and `places`, of shape
        `(batch, sentences)`, which says where in that list each sentence is.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2], [3, 0]], [[3, 0], [1, 2]]])
    distinct, places = layers.DistinctSentences()(story)
    words = layers.WordEmbedding(10, 8, mask_zero=True)(distinct)
    sentences = keras.ops.take(layers.PositionalEncoding()(words)[0], places, axis=0)
    assert sentences.shape == (2, 2, 8)
    ```
    """

    def call(self, story: Any) -> tuple[Any, Any]:
        batch, sentences, width = ops.shape(story)
        if story.shape[0] == 1:  # Finding one story's repeats takes longer than reading them.
            return ops.convert_to_tensor(story), ops.expand_dims(
                ops.arange(sentences, dtype="int32"), 0
            )
        rows = ops.reshape(story, (-1, width))
        chosen, places = distinct_rows(rows)
        distinct = ops.expand_dims(ops.take(rows, chosen, axis=0), 0)
        return distinct, ops.reshape(places, (batch, sentences))

    def compute_output_spec(self, story: Any) -> tuple[Any, Any]:
        distinct = keras.KerasTensor((1, None, story.shape[2]), story.dtype)
        return distinct, keras.KerasTensor(story.shape[:2], "int32")


def distinct_rows(rows: Any) -> tuple[Any, Any]:
    """Returns the index of one row of each kind, and each row's place among those."""
    count, width = ops.shape(rows)
    if has_fixed_shapes():
        return ops.arange(count, dtype="int32"), ops.arange(count, dtype="int32")
    # Sorting by a hash makes equal rows neighbours. A collision only lets a repeat through.
    multipliers = ops.take(_MULTIPLIERS, ops.arange(width) % len(_MULTIPLIERS))
    order = ops.argsort(ops.sum(ops.cast(rows, "int32") * multipliers, 1) % _PRIME)
    rows = ops.take(rows, order, axis=0)
    is_new = ops.any(ops.not_equal(rows, ops.pad(rows + 1, [(1, 0), (0, 0)])[:-1] - 1), 1)
    places = ops.take(ops.cumsum(ops.cast(is_new, "int32")) - 1, ops.argsort(order))
    return ops.take(order, ops.nonzero(is_new)[0]), places


_PRIME = 1_000_003
_MULTIPLIERS = np.array([pow(7919, n, _PRIME) for n in range(1, 65)], "int32")
