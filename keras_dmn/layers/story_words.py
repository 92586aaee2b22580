from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import has_fixed_shapes


@keras.saving.register_keras_serializable(package="keras_dmn")
class StoryWords(keras.layers.Layer):
    """Makes each word of a story a sentence of its own, so that a model's facts are words.

        output[b, n, 0] = the n-th word of story b that is not padding

    The words keep their order, and all padding moves behind the last of them. The layer has no
    weights.

    Call arguments:
        values: Ids or vectors of shape `(batch, sentences, words, ...)`.
        mask: Booleans of shape `(batch, sentences, words)` that are false at padding. It is
            required, unless a mask is attached to `values`.

    Returns:
        The values in the shape `(batch, count, 1, ...)`, which carry a mask to match. `count` is
        the number of words in the longest story. Where shapes have to be fixed, as on JAX or under
        XLA, it is `sentences × words`.

    Example:

    ```python
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2, 0], [3, 0, 0]]])
    words = layers.StoryWords()(story, mask=story > 0)
    assert np.array_equal(words[0, :3], [[1], [2], [3]])
    ```
    """

    def call(self, values: Any, mask: Any = None) -> Any:
        if mask is None:
            raise ValueError(
                "StoryWords needs a mask to tell words from padding, such as `mask=story > 0`. "
                "Received: mask=None"
            )
        batch, inner = ops.shape(values)[0], values.shape[3:]
        is_padding = ops.reshape(1 - ops.cast(mask, "int32"), (batch, -1))
        size = ops.shape(is_padding)[1]
        order = ops.argsort(is_padding * size + ops.arange(size, dtype="int32"), 1)
        if not has_fixed_shapes():
            order = order[:, : ops.maximum(size - ops.min(ops.sum(is_padding, 1)), 1)]
        order += size * ops.expand_dims(ops.arange(batch, dtype="int32"), 1)
        return ops.expand_dims(ops.take(ops.reshape(values, (-1, *inner)), order, axis=0), 2)

    def compute_mask(self, values: Any, mask: Any = None) -> Any:
        if mask is None:
            return None
        # The mask moves as the words do.
        if keras.backend.is_keras_tensor(mask):
            return self.compute_output_spec(mask)
        return self.call(mask, mask)

    def compute_output_spec(self, values: Any, mask: Any = None) -> Any:
        return keras.KerasTensor((values.shape[0], None, 1, *values.shape[3:]), values.dtype)
