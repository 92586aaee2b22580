from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import SentenceEncoder, is_ragged, weights_from


@keras.saving.register_keras_serializable(package="keras_dmn")
class PositionalEncoding(SentenceEncoder):
    """Turns each sentence into one vector, by summing its words with weights for their places.

        f = Σ_j l_j ∘ w_j,    l_jd = (1 − j/M) − (d/D)(1 − 2j/M)

    Here `w_j` is the vector of word `j`, and `∘` multiplies element by element. `j` counts the
    sentence's own `M` words from 1, so padding changes nothing, and `d` counts the `D` dimensions
    from 1. The layer has no weights. It is from Xiong et al. 2016, arXiv 1603.01417.

    Call arguments:
        words: Word vectors of shape `(..., words, D)`. On TensorFlow this may be a ragged tensor,
            which needs no mask.
        mask: Booleans of shape `(..., words)` that are false at padding. Defaults to the mask that
            is attached to `words`, if there is one.

    Returns:
        Sentence vectors of shape `(..., D)`. If a padded story has a mask, they carry a mask that
        is false for the sentences that have no words.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2, 3], [4, 5, 0], [0, 0, 0]]])
    words = keras.layers.Embedding(10, 8, mask_zero=True)(story)
    sentences = layers.PositionalEncoding()(words)
    assert sentences.shape == (1, 3, 8)
    ```
    """

    def call(self, words: Any, mask: Any = None) -> Any:
        if is_ragged(words):
            return self._from_ragged(words, mask)
        is_word = ops.cast(ops.squeeze(weights_from(mask, words), -1), "float32")
        place = ops.cumsum(is_word, -1) / ops.maximum(ops.sum(is_word, -1, keepdims=True), 1)
        # Two weighted sums of the words give f, so that l itself is never formed.
        weights = ops.stack([(1 - place) * is_word, (1 - 2 * place) * is_word], -2)
        level, slope = ops.unstack(ops.matmul(ops.cast(weights, words.dtype), words), 2, -2)
        size = words.shape[-1]
        return level - slope * ops.cast(ops.arange(1, size + 1) / size, words.dtype)

    def _from_ragged(self, words: Any, mask: Any) -> Any:
        if words.shape[-1] is None:
            raise ValueError(
                "The last axis of `words` holds the vectors, so it must not be ragged. Give the "
                f"tensor a lower `ragged_rank`. Received: words of shape {words.shape}"
            )
        if mask is None:
            mask = words.with_flat_values(ops.ones_like(words.flat_values[:, 0], "bool"))
        if words.ragged_rank > 1:
            return words.with_values(self._from_ragged(words.values, mask.values))
        return self.call(words.to_tensor(), mask.to_tensor())

    def compute_output_spec(self, words: Any, mask: Any = None) -> Any:
        if words.ragged:
            self.supports_jit = False
        shape = self.compute_output_shape(words.shape)
        return keras.KerasTensor(shape, self.compute_dtype, ragged=words.ragged and len(shape) > 2)

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:-2], input_shape[-1])
