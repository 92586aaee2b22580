from typing import Any

import keras
from keras import ops

from keras_dmn.layers.attention_gru_cell import AttentionGRUCell

_STEPS_IN_A_TURN = 4


class GatedRNN(keras.layers.RNN):
    """Runs an `AttentionGRUCell` over inputs that the caller has already projected.

    Projecting outside the loop is one large product, which all of a memory's passes can share.

    When one story is answered, a loop's bookkeeping costs more than a step does. So outside
    training, each turn of the loop takes several steps.

    Shapes:
        steps `(batch, time, 3 × units + 1)`, or `2 × units + 1` without an update gate
        -> the last state `(batch, units)`, or with `return_sequences` `(batch, time, units)`
    """

    def __init__(
        self, units: int, update_gate: bool, kernel_regularizer: Any, **kwargs: Any
    ) -> None:
        cell = _ProjectedCell(
            units, kernel_regularizer, update_gate=update_gate, dtype=kwargs.get("dtype")
        )
        super().__init__(cell, **kwargs)
        self.build((None, None, cell.projected_size + 1))

    def call(self, sequences: Any, training: bool | None = None) -> Any:
        if training:
            return super().call(sequences)
        batch, time, width = ops.shape(sequences)
        # The added steps have a gate of 0, so they leave the state alone.
        sequences = ops.pad(sequences, [(0, 0), (0, -time % _STEPS_IN_A_TURN), (0, 0)])
        states = super().call(ops.reshape(sequences, (batch, -1, _STEPS_IN_A_TURN * width)))
        if not self.return_sequences:
            return states[:, -self.cell.state_size :]
        return ops.reshape(states, (batch, -1, self.cell.state_size))[:, :time]


class _ProjectedCell(AttentionGRUCell):
    """The cell without its projection. It takes as many steps as its input holds side by side."""

    def build(self, input_shape: Any) -> None:
        self._add_recurrent_kernel()

    def call(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        count = inputs.shape[-1] // (self.projected_size + 1)
        return self._advance(ops.split(inputs, count, -1) if count > 1 else [inputs], states)
