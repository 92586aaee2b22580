from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import SentenceEncoder, projection, weights_from
from keras_dmn.layers.gated_rnn import swap_batch_and_time
from keras_dmn.layers.skipping_gru import SkippingGRU


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordGRU(SentenceEncoder):
    """Reads words with a GRU, and gives its state at the end of a question or of each sentence.

        h_t = GRU(w_t, h_t−1),    f_i = h at the last word of sentence i

    In a story, the state runs on from one sentence into the next, and padding is passed over. This
    is how the original DMN reads (Kumar et al. 2016, arXiv 1506.07285).

    Args:
        units: The size of the state, and of the vectors that the layer returns.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.
        bidirectional: Whether a second GRU reads backwards. Its state at a sentence's first word is
            joined to the forward state, and the two are projected to `units`.

    Call arguments:
        words: Word vectors of shape `(batch, words, D)` for a question, or
            `(batch, sentences, words, D)` for a story.
        mask: Booleans in the shape of `words` without its last axis, which are false at padding.
            Defaults to the mask that is attached to `words`, if there is one.

    Returns:
        Vectors of shape `(batch, units)` for a question, or `(batch, sentences, units)` for a
        story. If a story has a mask, they carry a mask that is false for the sentences that have no
        words.

    Example:

    ```python
    import numpy as np
    from keras_dmn import layers

    question_ids = np.array([[1, 2, 3], [4, 5, 0]])
    words = layers.WordEmbedding(10, 8, mask_zero=True)(question_ids)
    question = layers.WordGRU(6)(words)
    assert question.shape == (2, 6)
    ```
    """

    def __init__(
        self, units: int, kernel_regularizer: Any = None, bidirectional: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.bidirectional = bidirectional

    def build(self, input_shape: Any) -> None:
        shared = {"kernel_regularizer": self.kernel_regularizer, "dtype": self.dtype_policy}
        self.gru = SkippingGRU(self.units, **shared)
        self.gru.build((None, None, input_shape[-1]))
        if self.bidirectional:
            self.backward_gru = SkippingGRU(self.units, go_backwards=True, **shared)
            self.backward_gru.build((None, None, input_shape[-1]))
            self.merge = projection(self, 2 * self.units, self.units)

    def call(self, words: Any, mask: Any = None) -> Any:
        batch, *sentences, width, size = ops.shape(words)
        steps = swap_batch_and_time(ops.reshape(words, (batch, -1, size)))
        is_word = swap_batch_and_time(ops.reshape(weights_from(mask, words), (batch, -1, 1)))

        def states_at(gru: SkippingGRU, word: int) -> Any:
            states = ops.reshape(gru(steps, is_word), (-1, width, batch, self.units))[:, word]
            return ops.reshape(swap_batch_and_time(states), (batch, *sentences, self.units))

        # Padding repeats the state, so the last place holds it as it was after the last word.
        states = states_at(self.gru, -1)
        if not self.bidirectional:
            return states
        return self.merge(ops.concatenate([states, states_at(self.backward_gru, 0)], -1))

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:-2], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "bidirectional": self.bidirectional,
        }
