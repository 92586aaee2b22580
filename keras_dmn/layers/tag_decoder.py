from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer, projection, weights_from
from keras_dmn.layers.decoder import State


@keras.saving.register_keras_serializable(package="keras_dmn")
class TagDecoder(ExplicitMaskLayer):
    """Answers once for each word, from that word's fact and memory.

        y_j = softmax(W [F_j; m_j] + b)

    It has the `score` and `generate` of the other decoders, with a step for each word.

    Args:
        vocabulary_size: The number of ids that a tag can have, with padding.

    Shapes:
        memories, facts `(batch, words, units)`, mask `(batch, words)`
        -> the state for `score` and `generate`

    Example:

        decoder = TagDecoder(vocabulary_size=18)
        tags, confidence = decoder.generate(decoder(memories, facts, mask=is_word))
    """

    def __init__(self, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = arguments.positive("vocabulary_size", vocabulary_size)

    def build(self, memories_shape: Any, facts_shape: Any) -> None:
        both = memories_shape[-1] + facts_shape[-1]
        self.classifier = projection(self, both, self.vocabulary_size)

    def call(self, memories: Any, facts: Any, mask: Any = None, facts_mask: Any = None) -> State:
        mask = facts_mask if mask is None else mask
        logits = ops.cast(self.classifier(ops.concatenate([facts, memories], -1)), "float32")
        return {
            "logits": ops.where(ops.arange(self.vocabulary_size) > 0, logits, MASKED_LOGIT),
            "is_word": ops.squeeze(weights_from(mask, facts), -1) > 0,
        }

    def score(self, state: State, answer: Any) -> tuple[Any, Any, Any]:
        """Returns targets, logits and weights for the tags `answer` `(batch, words)`."""
        count = ops.shape(state["is_word"])[1]
        tags = ops.pad(ops.cast(answer, "int32"), [(0, 0), (0, count)])[:, :count]
        tags = ops.where((tags > 0) & (tags < self.vocabulary_size), tags, -1)
        targets = ops.where(state["is_word"], tags, 0)
        return targets, state["logits"], ops.cast(targets > 0, "float32")

    def generate(self, state: State) -> tuple[Any, Any]:
        """Returns the tags `(batch, words)` and the probability of them all `(batch,)`."""
        best = ops.where(state["is_word"], ops.max(ops.log_softmax(state["logits"], -1), -1), 0)
        tags = ops.where(state["is_word"], ops.cast(ops.argmax(state["logits"], -1), "int32"), 0)
        return tags, ops.exp(ops.sum(best, 1))

    def compute_output_spec(self, memories: Any, facts: Any, *_: Any, **__: Any) -> State:
        return {
            "logits": keras.KerasTensor((*facts.shape[:2], self.vocabulary_size), "float32"),
            "is_word": keras.KerasTensor(facts.shape[:2], "bool"),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary_size": self.vocabulary_size}
