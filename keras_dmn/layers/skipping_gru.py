from typing import Any

from keras_dmn.layers.base import ExplicitMaskLayer, projection
from keras_dmn.layers.gated_rnn import GatedRNN


class SkippingGRU(ExplicitMaskLayer):
    """A GRU that passes over padding by closing its update gate, which is cheaper than masking.

    Shapes:
        steps `(time, batch, D)`, is_real `(time, batch, 1)` of zeros and ones
        -> states `(time, batch, units)`, in the order of `steps`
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
            dtype=self.dtype_policy,
        )

    def call(self, steps: Any, is_real: Any) -> Any:
        return self.rnn(self.project(steps), is_real, reverse=self.go_backwards, all_states=True)
