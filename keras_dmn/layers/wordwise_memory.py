from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import weights_from


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordwiseMemory(keras.layers.Layer):
    """Runs a memory once for each word, so that a tagger can answer about every word.

        m_j = memory([F_j−reach, ..., F_j+reach], F_j + q)

    The run for word `j` takes that word's fact `F_j` plus the question `q` as its own question. It
    reads only the facts near that word, so the cost grows in proportion to the text's length.

    Args:
        memory: A layer that is called as `EpisodicMemory` is. All runs share it.
        reach: How many words on each side of its own a run reads.

    Call arguments:
        facts: A vector for each word, of shape `(batch, words, units)`.
        question: The question's vector, of shape `(batch, units)`.
        mask: Booleans of shape `(batch, words)` that are false at padding. Defaults to the mask
            that is attached to `facts`, if there is one.
        facts_mask: The mask that is attached to `facts`. Keras fills it in.

    Returns:
        The memories, of shape `(batch, words, units)`, which carry the same mask, and the mean of
        all runs' attention, of shape `(batch, passes, words)` and in float32.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    facts, question = keras.random.normal((2, 5, 8)), keras.random.normal((2, 8))
    remember = layers.WordwiseMemory(layers.EpisodicMemory(8, passes=1), reach=1)
    memories, attention = remember(facts, question)
    assert memories.shape == (2, 5, 8) and attention.shape == (2, 1, 5)
    ```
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
