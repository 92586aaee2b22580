from typing import Any

import keras
from keras import ops

from keras_dmn.layers.gru_step import gru_step

_STEPS_IN_A_TURN = 4


class GatedRNN(keras.layers.RNN):
    """Repeats `gru_step` over projected inputs. Without an update gate, this is the attention GRU.

    When one story is answered, a loop's bookkeeping costs more than a step does. So outside
    training, each turn of the loop takes several steps.

    Shapes:
        steps `(batch, time, 3 × units + 1)`, or `2 × units + 1` without an update gate
        -> the last state `(batch, units)`, or with `return_sequences` `(batch, time, units)`
    """

    def __init__(
        self, units: int, has_update_gate: bool, kernel_regularizer: Any, **kwargs: Any
    ) -> None:
        self.input_size = (3 if has_update_gate else 2) * units
        cell = _Cell(units, self.input_size, kernel_regularizer, dtype=kwargs.get("dtype"))
        super().__init__(cell, **kwargs)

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


class _Cell(keras.layers.Layer):
    """Takes as many steps as its input holds side by side, and outputs the state after each."""

    def __init__(self, units: int, input_size: int, kernel_regularizer: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state_size = units
        self.kernel = self.add_weight(
            name="kernel",
            shape=(units, input_size),
            initializer="glorot_uniform",
            regularizer=kernel_regularizer,
        )
        self.built = True

    def call(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        kernel, (state,), outputs = ops.copy(self.kernel), states, []
        count = inputs.shape[-1] // (kernel.shape[1] + 1)
        for step in ops.split(inputs, count, -1) if count > 1 else [inputs]:
            state = gru_step(step, state, kernel)
            outputs.append(state)
        return ops.concatenate(outputs, -1), [state]
