from typing import Any

import keras
from keras import ops

from keras_dmn.layers.attention_gru_cell import AttentionGRUCell
from keras_dmn.layers.gru_loop import gru_loop


class GatedRNN(keras.layers.Layer):
    """Runs an `AttentionGRUCell` over inputs that the caller has already projected.

    Projecting outside the loop is one large product, which all of a memory's passes can share. Time
    is the first axis, so that a step's inputs lie together and need no copying.

    Shapes:
        inputs `(time, batch, 3 × units)`, or `2 × units` without an update gate,
        gates `(time, batch, 1)`
        -> the last state `(batch, units)`, or with `all_states` `(time, batch, units)`
    """

    def __init__(
        self, units: int, update_gate: bool, kernel_regularizer: Any, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.cell = _ProjectedCell(
            units, kernel_regularizer, update_gate=update_gate, dtype=self.dtype_policy
        )
        self.cell.build(None)
        self.built = True

    def call(
        self,
        inputs: Any,
        gates: Any,
        reverse: bool = False,
        all_states: bool = False,
        training: bool | None = None,
    ) -> Any:
        kernel = ops.cast(self.cell.recurrent_kernel, inputs.dtype)
        return gru_loop(inputs, gates, kernel, reverse, all_states, bool(training))


class _ProjectedCell(AttentionGRUCell):
    """The cell's weights without its projection."""

    def build(self, input_shape: Any) -> None:
        self._add_recurrent_kernel()


def swap_batch_and_time(steps: Any) -> Any:
    return ops.transpose(steps, (1, 0, 2))
