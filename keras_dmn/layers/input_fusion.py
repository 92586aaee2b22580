from typing import Any

import keras

from keras_dmn import arguments
from keras_dmn.layers.base import weights_from
from keras_dmn.layers.skipping_gru import SkippingGRU


@keras.saving.register_keras_serializable(package="keras_dmn")
class InputFusion(keras.layers.Layer):
    """Lets neighbouring sentences inform each other, which turns them into facts.

        F_i = forward GRU_i + backward GRU_i

    Both GRUs pass over padding without changing their state, and padding comes out as zeros. From
    Xiong et al. 2016, arXiv 1603.01417.

    Args:
        units: The size of a fact.
        kernel_regularizer: A regularizer for the weights, but not the biases.

    Shapes:
        sentences `(batch, sentences, D)`, mask `(batch, sentences)`
        -> facts `(batch, sentences, units)`

    Example:

        facts = InputFusion(80)(sentences, mask=ops.any(story > 0, axis=-1))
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
        is_real = weights_from(mask, sentences)
        facts = self.forward_gru(sentences, is_real) + self.backward_gru(sentences, is_real)
        return facts * is_real

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:2], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }
