"""One block of a pretrained BERT-type encoder."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import ExplicitMaskLayer
from keras_dmn.layers.frozen import FrozenDense, FrozenNormalization

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "gelu": lambda x: x * (0.5 + 0.5 * ops.erf(x * math.sqrt(0.5))),
    "gelu_tanh": lambda x: ops.gelu(x, approximate=True),
    "relu": keras.activations.relu,
}


class TransformerBlock(ExplicitMaskLayer):
    """Self-attention and a feed-forward network, each followed by a layer normalization.

    The tokens of the whole batch come as one matrix without padding, so that the products that
    take nearly all the time are spent on real tokens. Only attention lays them out in rows.

    Shapes:
        tokens `(real tokens, width)`, their places in the flattened batch `(real tokens,)`,
        and what is added to the attention's logits `(batch, tokens)` -> `(real tokens, width)`
    """

    def __init__(
        self,
        width: int,
        heads: int,
        inner_size: int,
        epsilon: float,
        activation: str,
        lora_rank: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.heads, self.activation = width, heads, activation
        policy = self.dtype_policy
        self.query = FrozenDense(width, width, dtype=policy, name="query")
        self.key = FrozenDense(width, width, dtype=policy, name="key")
        self.value = FrozenDense(width, width, dtype=policy, name="value")
        self.mix = FrozenDense(width, width, dtype=policy, name="mix")
        self.first_norm = FrozenNormalization(width, epsilon, dtype=policy, name="first_norm")
        self.widen = FrozenDense(width, inner_size, dtype=policy, name="widen")
        self.narrow = FrozenDense(inner_size, width, dtype=policy, name="narrow")
        self.second_norm = FrozenNormalization(width, epsilon, dtype=policy, name="second_norm")
        if lora_rank:
            for projection in (self.query, self.value, self.mix):
                projection.enable_lora(lora_rank)
        self.built = True

    def call(self, tokens: Any, places: Any, penalties: Any) -> Any:
        tokens = self.first_norm(tokens + self.mix(self._attend(tokens, places, penalties)))
        inner = ACTIVATIONS[self.activation](self.widen(tokens))
        return self.second_norm(tokens + self.narrow(inner))

    def _attend(self, tokens: Any, places: Any, penalties: Any) -> Any:
        batch, length = ops.shape(penalties)
        size = self.width // self.heads

        def by_head(real: Any, axes: tuple[int, ...]) -> Any:
            padded = ops.scatter(places[:, None], real, (batch * length, self.width))
            return ops.transpose(ops.reshape(padded, (batch, length, self.heads, size)), axes)

        queries = by_head(self.query(tokens) * size**-0.5, (0, 2, 1, 3))
        keys = by_head(self.key(tokens), (0, 2, 3, 1))
        values = by_head(self.value(tokens), (0, 2, 1, 3))
        attention = ops.softmax(ops.matmul(queries, keys) + penalties[:, None, None, :])
        attended = ops.transpose(ops.matmul(attention, values), (0, 2, 1, 3))
        return ops.take(ops.reshape(attended, (-1, self.width)), places, axis=0)
