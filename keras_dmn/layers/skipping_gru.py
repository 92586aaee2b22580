from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import Projection
from keras_dmn.layers.gru_step import gru_step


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
        shared = {"kernel_regularizer": kernel_regularizer, "dtype": self.dtype_policy}
        self.project = Projection(3 * units, **shared)
        self.rnn = keras.layers.RNN(
            _Cell(units, **shared),
            return_sequences=True,
            go_backwards=go_backwards,
            dtype=self.dtype_policy,
        )

    def build(self, steps_shape: Any) -> None:
        self.project.build(steps_shape)
        self.rnn.build((None, None, self.project.units + 1))

    def call(self, steps: Any, is_real: Any) -> Any:
        states = self.rnn(ops.concatenate([self.project(steps), is_real], -1))
        return ops.flip(states, 1) if self.rnn.go_backwards else states


class _Cell(keras.layers.Layer):
    def __init__(self, units: int, kernel_regularizer: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state_size = units
        self.kernel_regularizer = kernel_regularizer

    def build(self, input_shape: Any) -> None:
        self.kernel = self.add_weight(
            name="kernel",
            shape=(self.state_size, 3 * self.state_size),
            initializer="glorot_uniform",
            regularizer=self.kernel_regularizer,
        )

    def call(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        state = gru_step(inputs, states[0], ops.copy(self.kernel))
        return state, [state]
