from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import projection
from keras_dmn.layers.gru_step import gru_step


@keras.saving.register_keras_serializable(package="keras_dmn")
class AttentionGRUCell(keras.layers.Layer):
    """A GRU cell whose update gate is the attention that a fact was given.

        r = σ(Wr F + Ur h + br)
        h̃ = tanh(W F + r∘(U h) + b)
        h ← g h̃ + (1 − g) h

    The gate `g` is the input's last column. A gate of 0 leaves the state alone, so padding needs no
    mask. From Xiong et al. 2016, arXiv 1603.01417.

    Args:
        units: The size of the state.
        kernel_regularizer: A regularizer for the weights, but not the biases.

    Shapes:
        inputs `(batch, D + 1)`, states `[(batch, units)]` -> `(batch, units)`, `[(batch, units)]`

    Example:

        steps = ops.concatenate([facts, gates[..., None]], axis=-1)
        episode = keras.layers.RNN(AttentionGRUCell(80))(steps)
    """

    def __init__(
        self,
        units: int,
        kernel_regularizer: Any = None,
        *,
        update_gate: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = self.state_size = arguments.positive("units", units)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.update_gate = update_gate
        self.projected_size = (3 if update_gate else 2) * self.units

    def build(self, input_shape: Any) -> None:
        self.project = projection(self, input_shape[-1] - 1, self.projected_size)
        self._add_recurrent_kernel()

    def _add_recurrent_kernel(self) -> None:
        self.recurrent_kernel = self.add_weight(
            name="recurrent_kernel",
            shape=(self.units, self.projected_size),
            initializer="glorot_uniform",
            regularizer=self.kernel_regularizer,
        )

    def call(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        step = ops.concatenate([self.project(inputs[:, :-1]), inputs[:, -1:]], -1)
        return self._advance([step], states)

    def _advance(self, steps: list[Any], states: Any) -> tuple[Any, list[Any]]:
        """Takes steps that each hold a projected fact and a gate, and outputs every state."""
        kernel, (state,), outputs = ops.copy(self.recurrent_kernel), keras.tree.flatten(states), []
        for step in steps:
            state = gru_step(step, state, kernel)
            outputs.append(state)
        return ops.concatenate(outputs, -1), [state]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "update_gate": self.update_gate,
        }
