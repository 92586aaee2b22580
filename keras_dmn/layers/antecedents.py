from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import ExplicitMaskLayer, normalization, small_projection, weights_from

_HEADS = 2  # A sentence may refer back to a person and to a thing.


@keras.saving.register_keras_serializable(package="keras_dmn")
class Antecedents(ExplicitMaskLayer):
    """Finds the earlier sentences that each one refers back to, as "She took it" does.

        u_i, s_i = σ(W f_i + b)
        a_ik     = u_i s_k Π_{k<m<i} (1 − s_m)
        f_i      ← normalize(f_i + V Σ_k a_ik f_k)

    `u_i` says that sentence `i` refers back, and `s_k` that sentence `k` names something, so the
    latest such sentence is taken. There are two such sums, each with weights of its own. Nothing
    tells the layer what a pronoun is: it learns that from the answers.

    Args:
        reach: How many sentences back it looks.

    Call arguments:
        sentences: Sentence vectors of shape `(batch, sentences, units)`.
        mask: Booleans of shape `(batch, sentences)` that are false at padding. Defaults to the mask
            that is attached to `sentences`, if there is one.

    Returns:
        The new sentence vectors, and the two `a` added up, as `(batch, sentences, reach)` in
        float32. Its first column is for the sentence just before. `LinkedMemory` takes it.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    sentences, antecedents = layers.Antecedents(reach=3)(keras.random.normal((2, 5, 8)))
    assert sentences.shape == (2, 5, 8) and antecedents.shape == (2, 5, 3)
    ```
    """

    def __init__(self, reach: int = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reach = arguments.positive("reach", reach)

    def build(self, input_shape: Any) -> None:
        self.gates = small_projection(self, input_shape[-1], 2 * _HEADS)
        self.mix = small_projection(self, _HEADS * input_shape[-1], input_shape[-1], use_bias=False)
        self.normalize = normalization(self, input_shape)

    def call(self, sentences: Any, mask: Any = None) -> tuple[Any, Any]:
        is_real = ops.cast(weights_from(mask, sentences), "float32")
        refers, names = ops.split(2 * ops.cast(self.gates(sentences), "float32"), 2, -1)
        passed_over = ops.cumsum(_earlier(-ops.softplus(names) * is_real, self.reach), 2)
        weights = ops.exp(_earlier(names * is_real, self.reach) + passed_over)
        weights *= _earlier(is_real, self.reach) * (ops.sigmoid(refers) * is_real)[:, :, None]

        by_head = ops.cast(ops.swapaxes(weights, 2, 3), sentences.dtype)
        recalled = ops.matmul(by_head, _earlier(sentences, self.reach))
        recalled = ops.reshape(recalled, (*ops.shape(sentences)[:2], _HEADS * sentences.shape[-1]))
        return self.normalize(sentences + self.mix(recalled)), ops.sum(weights, -1)

    def compute_output_spec(self, sentences: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        return (
            keras.KerasTensor(sentences.shape, self.compute_dtype),
            keras.KerasTensor((*sentences.shape[:2], self.reach), "float32"),
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"reach": self.reach}


def from_antecedents(values: Any, antecedents: Any) -> Any:
    """Gives each sentence the `values` `(batch, sentences, size)` of those that it refers to."""
    weights = ops.cast(antecedents, values.dtype)[..., None]
    return ops.sum(_earlier(values, antecedents.shape[-1]) * weights, 2)


def to_antecedents(values: Any, antecedents: Any) -> Any:
    """Gives each sentence the `values` of those that refer to it."""
    batch, count, size = ops.shape(values)
    reach = antecedents.shape[-1]
    sent = values[:, :, None] * ops.cast(antecedents, values.dtype)[..., None]
    sent = ops.reshape(ops.pad(sent, [(0, 0), (0, reach), (0, 0), (0, 0)]), (batch, -1, size))
    back = ops.arange(reach, dtype="int32")
    later = ops.arange(count, dtype="int32")[:, None] + back + 1
    return ops.sum(ops.take(sent, later * reach + back, axis=1), 2)


def _earlier(values: Any, reach: int) -> Any:
    """Returns the `reach` rows before each, nearest first, with zeros before the story's start."""
    count = ops.shape(values)[1]
    rows = ops.arange(count, dtype="int32")[:, None] + ops.arange(reach - 1, -1, -1, dtype="int32")
    return ops.take(ops.pad(values, [(0, 0), (reach, 0), (0, 0)]), rows, axis=1)
