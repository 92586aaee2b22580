from typing import Any

import keras

from keras_dmn import arguments
from keras_dmn.layers.base import weights_from
from keras_dmn.layers.gated_rnn import swap_batch_and_time
from keras_dmn.layers.skipping_gru import SkippingGRU


@keras.saving.register_keras_serializable(package="keras_dmn")
class InputFusion(keras.layers.Layer):
    """Turns sentences into facts, by letting each take in the sentences before and after it.

        F_i = forward GRU_i + backward GRU_i

    One GRU reads the story from its start and one from its end, and a fact is the sum of their
    states at its sentence. Both pass over padding without changing their state. This is the input
    fusion layer of Xiong et al. 2016, arXiv 1603.01417.

    Args:
        units: The size of a fact.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.

    Call arguments:
        sentences: Sentence vectors of shape `(batch, sentences, D)`.
        mask: Booleans of shape `(batch, sentences)` that are false at padding. Defaults to the mask
            that is attached to `sentences`, if there is one.

    Returns:
        Facts of shape `(batch, sentences, units)`. They are zero at padding, and carry the same
        mask.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    sentences = keras.random.normal((2, 3, 8))
    is_fact = np.array([[True, True, True], [True, False, False]])
    facts = layers.InputFusion(6)(sentences, mask=is_fact)
    assert facts.shape == (2, 3, 6)
    ```
    """

    def __init__(self, units: int, kernel_regularizer: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.units = arguments.positive("units", units)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(self, input_shape: Any) -> None:
        self.forward_gru, self.backward_gru = (
            SkippingGRU(self.units, self.kernel_regularizer, go_backwards, dtype=self.dtype_policy)
            for go_backwards in (False, True)
        )
        self.forward_gru.build(input_shape)
        self.backward_gru.build(input_shape)

    def call(self, sentences: Any, mask: Any = None) -> Any:
        steps, is_real = map(swap_batch_and_time, (sentences, weights_from(mask, sentences)))
        facts = self.forward_gru(steps, is_real) + self.backward_gru(steps, is_real)
        return swap_batch_and_time(facts * is_real)

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:2], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }
