from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import weights_from


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordwiseMemory(keras.layers.Layer):
    """Runs a memory once for each word, which starts from that word's fact plus the question.

    Each run reads the facts within `reach` words of its own, so the cost grows only in step with
    the text. The attention is the mean of all runs'.

    Args:
        memory: A layer called as `EpisodicMemory` is.
        reach: How many words on each side a run reads.

    Shapes:
        facts `(batch, words, units)`, question `(batch, units)`, mask `(batch, words)`
        -> memories `(batch, words, units)`, attention `(batch, passes, words)` in float32

    Example:

        memories, attention = WordwiseMemory(EpisodicMemory(80))(facts, question, mask=is_word)
    """

    def __init__(self, memory: keras.Layer, reach: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.memory = memory
        self.reach = arguments.positive("reach", reach)

    def build(self, facts_shape: Any, question_shape: Any) -> None:
        facts = keras.KerasTensor((None, 2 * self.reach + 1, facts_shape[-1]))
        mask = keras.KerasTensor(facts.shape[:2], "bool")
        _, attention = self.memory(facts, keras.KerasTensor((None, question_shape[-1])), mask=mask)
        self.passes = attention.shape[1]

    def call(
        self, facts: Any, question: Any, mask: Any = None, facts_mask: Any = None
    ) -> tuple[Any, Any]:
        mask = facts_mask if mask is None else mask
        batch, count, units = ops.shape(facts)
        reach, span = self.reach, 2 * self.reach + 1
        is_word = weights_from(mask, facts)

        def around(values: Any) -> Any:
            padded = ops.pad(values, [(0, 0), (reach, reach), (0, 0)])
            windows = ops.stack([padded[:, n : n + count] for n in range(span)], 2)
            return ops.reshape(windows, (-1, span, values.shape[-1]))

        starts = ops.reshape(facts + ops.expand_dims(question, 1), (-1, units))
        memories, gates = self.memory(around(facts), starts, mask=around(is_word)[..., 0] > 0)

        is_word = ops.cast(is_word, "float32")
        shares = ops.expand_dims(is_word / ops.maximum(ops.sum(is_word, 1, keepdims=True), 1), -1)
        gates = ops.reshape(gates, (batch, count, self.passes, span)) * shares
        attention = sum(
            ops.pad(gates[..., n], [(0, 0), (n, span - 1 - n), (0, 0)]) for n in range(span)
        )
        attention = ops.swapaxes(attention, 1, 2)[..., reach:-reach]
        return ops.reshape(memories, (batch, count, units)), attention

    def compute_mask(self, facts: Any, mask: Any = None) -> tuple[Any, None]:
        return mask, None

    def compute_output_spec(self, facts: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        batch, count, _ = facts.shape
        attention = keras.KerasTensor((batch, self.passes, count), "float32")
        return keras.KerasTensor(facts.shape, self.compute_dtype), attention

    def get_config(self) -> dict[str, Any]:
        memory = keras.saving.serialize_keras_object(self.memory)
        memory.pop("build_config", None)  # This layer builds it.
        return super().get_config() | {"memory": memory, "reach": self.reach}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "WordwiseMemory":
        return cls(**config | {"memory": keras.saving.deserialize_keras_object(config["memory"])})
