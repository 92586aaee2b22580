from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import SentenceEncoder, projection, weights_from
from keras_dmn.layers.skipping_gru import SkippingGRU


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordGRU(SentenceEncoder):
    """Runs a GRU over words, and gives its state at the end of a question or of each sentence.

    In a story the state runs on from one sentence to the next. This is how the original DMN reads
    (Kumar et al. 2016, arXiv 1506.07285).

    Args:
        units: The size of the state.
        kernel_regularizer: A regularizer for the weights, but not the biases.
        bidirectional: Whether a second GRU reads backwards. Its state at a sentence's first word
            is joined to the other, and both are projected to `units`.

    Shapes:
        words `(batch, words, D)`, mask `(batch, words)` -> `(batch, units)`, or
        words `(batch, sentences, words, D)`, mask `(batch, sentences, words)`
        -> `(batch, sentences, units)`

    Example:

        question = WordGRU(80)(embedding(question_ids), mask=question_ids > 0)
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
        batch, shape = ops.shape(words)[0], (*ops.shape(words)[:-1], self.units)
        steps = ops.reshape(words, (batch, -1, words.shape[-1]))
        is_word = ops.reshape(weights_from(mask, words), (batch, -1, 1))
        # Padding repeats the state, so the last column holds it as it was after the last word.
        states = ops.reshape(self.gru(steps, is_word), shape)[..., -1, :]
        if not self.bidirectional:
            return states
        backward = ops.reshape(self.backward_gru(steps, is_word), shape)[..., 0, :]
        return self.merge(ops.concatenate([states, backward], -1))

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:-2], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "bidirectional": self.bidirectional,
        }
