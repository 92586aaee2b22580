from typing import Any

import keras

from keras_dmn import arguments
from keras_dmn.layers.base import projection
from keras_dmn.layers.gru_step import gru_step


@keras.saving.register_keras_serializable(package="keras_dmn")
class AttentionGRUCell(keras.layers.Layer):
    """A GRU cell whose update gate is the attention that a fact was given.

        r = σ(Wr F + Ur h + br)
        h̃ = tanh(W F + r∘(U h) + b)
        h ← g h̃ + (1 − g) h

    Here `F` is a fact, `g` is its gate and `h` is the state. A gate of 0 leaves the state alone, so
    padding needs no mask. The state after the last fact is the episode. The cell is from Xiong et
    al. 2016, arXiv 1603.01417.

    `EpisodicMemory` reads its episodes with this cell. Its method `episode_cell` gives you the cell
    with a trained model's weights.

    Args:
        units: The size of the state.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.
        update_gate: Whether the cell also has a GRU's usual update gate, `σ(Wz F + Uz h + bz)`,
            which then multiplies `g`. This gives the original DMN's episode.

    Call arguments:
        inputs: A tensor of shape `(batch, D + 1)` that holds a fact, and its gate in the last
            column.
        states: A list that holds the previous state, of shape `(batch, units)`.

    Returns:
        The new state, of shape `(batch, units)`, and a list that holds that same state.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    facts, gates = keras.random.normal((2, 5, 8)), keras.random.uniform((2, 5, 1))
    steps = keras.ops.concatenate([facts, gates], axis=-1)
    episode = keras.layers.RNN(layers.AttentionGRUCell(6))(steps)
    assert episode.shape == (2, 6)
    ```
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
        (state,), kernel = keras.tree.flatten(states), self.recurrent_kernel
        state, _ = gru_step(self.project(inputs[:, :-1]), inputs[:, -1:], state, kernel)
        return state, [state]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "update_gate": self.update_gate,
        }
