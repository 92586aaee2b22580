from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import small_projection, weights_from


@keras.saving.register_keras_serializable(package="keras_dmn")
class RoleEncoding(keras.layers.Layer):
    """Describes each word by itself and by what stands on either side of it.

        role_j = ReLU(W [w_j; (Σ_{k<j} w_k − Σ_{k>j} w_k) / 2] + U Σ_k w_k / 2 + b)

    Here `w_j` is the vector of word `j`, and the sums run over its sentence. The difference between
    the words before and the words after changes sign between the two ends of "A is north of B".
    That tells A from B without numbering the places, so a sentence may have any length, and an
    extra word shifts nothing.

    Args:
        units: The size of a role.

    Call arguments:
        words: Word vectors of shape `(..., words, D)`.
        mask: Booleans of shape `(..., words)` that are false at padding. Defaults to the mask that
            is attached to `words`, if there is one.

    Returns:
        Roles of shape `(..., words, units)`. They are zero at padding, and carry the same mask.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    roles = layers.RoleEncoding(6)(keras.random.normal((2, 5, 4, 8)))
    assert roles.shape == (2, 5, 4, 6)
    ```
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.units = arguments.positive("units", units)

    def build(self, input_shape: Any) -> None:
        self.from_word = small_projection(self, 2 * input_shape[-1], self.units)
        self.from_sentence = small_projection(self, input_shape[-1], self.units, use_bias=False)

    def call(self, words: Any, mask: Any = None) -> Any:
        is_word = weights_from(mask, words)
        words *= is_word
        half_total = ops.sum(words, -2, keepdims=True) / 2
        places = ops.arange(ops.shape(words)[-2], dtype="float32")
        sides = ops.matmul(ops.cast(ops.sign(places[:, None] - places) / 2, words.dtype), words)
        own = self.from_word(ops.concatenate([words, sides], -1))
        return ops.relu(own + self.from_sentence(half_total)) * is_word

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
