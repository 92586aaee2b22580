from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import small_projection, weights_from
from keras_dmn.layers.gated_rnn import swap_batch_and_time
from keras_dmn.layers.skipping_gru import SkippingGRU


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordContext(keras.layers.Layer):
    """Lets each word take in its own sentence, in the order of the words.

        w_j ← w_j + W [forward GRU_j; backward GRU_j] + b

    That shows where a name begins and ends, which clause a word belongs to, and what a "not"
    applies to. Each sentence is read alone, so the loop is only as long as a sentence.

    Args:
        units: The size of each GRU's state.

    Call arguments:
        words: Word vectors of shape `(..., words, D)`.
        mask: Booleans of shape `(..., words)` that are false at padding. Defaults to the mask that
            is attached to `words`, if there is one.

    Returns:
        Word vectors with the shape and the mask of `words`. They are zero at padding.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    words = layers.WordContext(6)(keras.random.normal((2, 5, 4, 8)))
    assert words.shape == (2, 5, 4, 8)
    ```
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.units = arguments.positive("units", units)

    def build(self, input_shape: Any) -> None:
        self.grus = [
            SkippingGRU(self.units, None, go_backwards, dtype=self.dtype_policy)
            for go_backwards in (False, True)
        ]
        for gru in self.grus:
            gru.build((None, None, input_shape[-1]))
        self.merge = small_projection(self, 2 * self.units, input_shape[-1])

    def call(self, words: Any, mask: Any = None) -> Any:
        is_word, width = weights_from(mask, words), ops.shape(words)[-2]
        rows = swap_batch_and_time(ops.reshape(words, (-1, width, words.shape[-1])))
        is_real = swap_batch_and_time(ops.reshape(is_word, (-1, width, 1)))
        context = self.merge(ops.concatenate([gru(rows, is_real) for gru in self.grus], -1))
        context = ops.reshape(swap_batch_and_time(context), ops.shape(words))
        return (words + context) * is_word

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
