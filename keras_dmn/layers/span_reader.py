from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer, has_fixed_shapes
from keras_dmn.layers.frozen import FrozenEmbedding, FrozenNormalization
from keras_dmn.layers.transformer_block import ACTIVATIONS, TransformerBlock


@keras.saving.register_keras_serializable(package="keras_dmn")
class SpanReader(ExplicitMaskLayer):
    """A BERT-type encoder that scores each token as the start and as the end of the answer.

    The encoder is frozen, and is zero until a checkpoint fills it. `ProseDMN` does that when it is
    built, and again when it is loaded, because a saved file holds only the span head and the LoRA
    adapters. Those are all that trains.

    Padding may stand anywhere in a row, and takes up no position.

    Args:
        vocabulary_size: The number of subwords.
        width: The size of a token's vector.
        blocks: The number of transformer blocks.
        heads: The number of attention heads, which must divide `width`.
        inner_size: The size of a block's feed-forward layer.
        max_tokens: The most real tokens that a row may have.
        position_offset: The first token's row in the table of positions. RoBERTa's is 2.
        segment_types: The number of segment vectors, which may be 0. A higher segment counts as
            the last one, so every reader can be given 0 for the question and 1 for the passage.
        epsilon: What the layer normalizations add to the variance.
        activation: `"gelu"`, `"gelu_tanh"` or `"relu"`.
        lora_rank: The rank of the adapters on the query, value and attention-output projections.
            With 0 there are none.
        adapted_blocks: How many of the top blocks have adapters, or `None` for all of them.
            Training computes no gradient below these.

    Call arguments:
        ids: The subwords' ids, as `(batch, tokens)`.
        segments: 0 for the question's tokens and 1 for the passage's, in the same shape.
        mask: False at padding, in the same shape.
        ids_mask: The mask that Keras found on `ids`. It applies if no `mask` is given.

    Returns:
        Each token's logits as the answer's start and as its end, as `(batch, tokens, 2)` in
        float32. At padding they vanish in a softmax.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import SpanReader

    reader = SpanReader(vocabulary_size=100, width=16, blocks=2, heads=2, inner_size=32)
    ids, segments = np.array([[1, 7, 2, 0, 9, 2]]), np.array([[0, 0, 0, 0, 1, 1]])
    assert reader(ids, segments, mask=ids > 0).shape == (1, 6, 2)
    ```

    References:
        Devlin et al., 2019, "BERT". Hu et al., 2021, "LoRA".
    """

    def __init__(
        self,
        vocabulary_size: int,
        width: int,
        blocks: int,
        heads: int,
        inner_size: int,
        max_tokens: int = 512,
        position_offset: int = 0,
        segment_types: int = 2,
        epsilon: float = 1e-12,
        activation: str = "gelu",
        lora_rank: int = 8,
        adapted_blocks: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = arguments.positive("vocabulary_size", vocabulary_size)
        self.width = arguments.positive("width", width)
        self.blocks = arguments.positive("blocks", blocks)
        self.heads = arguments.positive("heads", heads)
        if width % heads:
            raise ValueError(f"`heads` must divide `width`, which is {width}. Received: {heads=}")
        self.inner_size = arguments.positive("inner_size", inner_size)
        self._max_tokens = arguments.positive("max_tokens", max_tokens)
        self.position_offset = _count("position_offset", position_offset)
        self.segment_types = _count("segment_types", segment_types)
        self.epsilon = arguments.fraction("epsilon", epsilon)
        self.activation = arguments.one_of("activation", activation, ACTIVATIONS)
        self.lora_rank = _count("lora_rank", lora_rank)
        self.adapted_blocks = (
            None if adapted_blocks is None else _count("adapted_blocks", adapted_blocks)
        )

    @property
    def max_tokens(self) -> int:
        """The most real tokens that a row may have. Padding does not count."""
        return self._max_tokens

    @property
    def _plain_blocks(self) -> int:
        if not self.lora_rank:
            return self.blocks
        return 0 if self.adapted_blocks is None else max(self.blocks - self.adapted_blocks, 0)

    def build(self, input_shape: Any = None) -> None:
        if self.built:  # Building again would throw the checkpoint's weights away.
            return
        width, policy = self.width, self.dtype_policy
        self.words = FrozenEmbedding(self.vocabulary_size, width, "words")
        self.positions = FrozenEmbedding(self.position_offset + self.max_tokens, width, "positions")
        if self.segment_types:
            self.segments = FrozenEmbedding(self.segment_types, width, "segments")
        self.norm = FrozenNormalization(width, self.epsilon, dtype=policy, name="norm")
        self.encoder = [
            TransformerBlock(
                width,
                self.heads,
                self.inner_size,
                self.epsilon,
                self.activation,
                lora_rank=0 if index < self._plain_blocks else self.lora_rank,
                dtype=policy,
                name=f"block_{index}",
            )
            for index in range(self.blocks)
        ]
        self.head = keras.layers.Dense(2, dtype="float32", name="head")
        self.head.build((None, width))

    def call(self, ids: Any, segments: Any, mask: Any = None, ids_mask: Any = None) -> Any:
        mask = ids_mask if mask is None else mask
        batch, length = ops.shape(ids)
        is_real = ops.ones_like(ids, "bool") if mask is None else ops.cast(mask, "bool")
        if has_fixed_shapes():
            places = ops.arange(batch * length, dtype="int32")
        else:
            places = ops.nonzero(ops.reshape(is_real, (-1,)))[0]

        def packed(rows: Any) -> Any:
            return ops.take(ops.reshape(ops.where(is_real, rows, 0), (-1,)), places, axis=0)

        positions = ops.cumsum(ops.cast(is_real, "int32"), axis=1) + (self.position_offset - 1)
        tokens = self.words(packed(ids)) + self.positions(packed(positions))
        if self.segment_types:
            tokens += self.segments(ops.minimum(packed(segments), self.segment_types - 1))
        tokens = self.norm(tokens)

        penalties = ops.where(is_real, 0.0, MASKED_LOGIT)
        for index, block in enumerate(self.encoder, start=1):
            tokens = block(tokens, places, penalties)
            if index == self._plain_blocks:
                tokens = ops.stop_gradient(tokens)

        logits = ops.scatter(places[:, None], self.head(tokens), (batch * length, 2))
        return ops.where(is_real[..., None], ops.reshape(logits, (batch, length, 2)), MASKED_LOGIT)

    def compute_output_spec(self, ids: Any, *_: Any, **__: Any) -> Any:
        return keras.KerasTensor((*ids.shape, 2), "float32")

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "width": self.width,
            "blocks": self.blocks,
            "heads": self.heads,
            "inner_size": self.inner_size,
            "max_tokens": self.max_tokens,
            "position_offset": self.position_offset,
            "segment_types": self.segment_types,
            "epsilon": self.epsilon,
            "activation": self.activation,
            "lora_rank": self.lora_rank,
            "adapted_blocks": self.adapted_blocks,
        }


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 0:
        raise ValueError(f"`{name}` must be 0 or a positive integer. Received: {name}={value!r}")
    return int(value)
