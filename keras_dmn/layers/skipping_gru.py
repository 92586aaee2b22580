from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import Projection
from keras_dmn.layers.gated_rnn import GatedRNN


class SkippingGRU(keras.layers.Layer):
    """A GRU that passes over padding by closing its update gate, which is cheaper than masking.

    Shapes:
        steps `(batch, time, D)`, is_real `(batch, time, 1)` of zeros and ones
        -> states `(batch, time, units)`, in the order of `steps`
    """

    def __init__(
        self, units: int, kernel_regularizer: Any, go_backwards: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.kernel_regularizer = units, kernel_regularizer
        self.go_backwards = go_backwards

    def build(self, steps_shape: Any) -> None:
        shared = {"kernel_regularizer": self.kernel_regularizer, "dtype": self.dtype_policy}
        self.project = Projection(3 * self.units, **shared)
        self.project.build(steps_shape)
        self.rnn = GatedRNN(self.units, has_update_gate=True, return_sequences=True, **shared)
        self.rnn.build((None, None, 3 * self.units + 1))

    def call(self, steps: Any, is_real: Any) -> Any:
        steps = ops.concatenate([self.project(steps), is_real], -1)
        if self.go_backwards:
            return ops.flip(self.rnn(ops.flip(steps, 1)), 1)
        return self.rnn(steps)
