from typing import Any

from keras import ops

from keras_dmn.layers.base import ExplicitMaskLayer, projection
from keras_dmn.layers.gated_rnn import GatedRNN


class SkippingGRU(ExplicitMaskLayer):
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
        self.project = projection(self, steps_shape[-1], 3 * self.units)
        self.rnn = GatedRNN(
            self.units,
            update_gate=True,
            kernel_regularizer=self.kernel_regularizer,
            return_sequences=True,
            dtype=self.dtype_policy,
        )

    def call(self, steps: Any, is_real: Any) -> Any:
        steps = ops.concatenate([self.project(steps), is_real], -1)
        if self.go_backwards:
            return ops.flip(self.rnn(ops.flip(steps, 1)), 1)
        return self.rnn(steps)
