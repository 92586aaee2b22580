from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer, projection, weights_from
from keras_dmn.layers.decoder import State


@keras.saving.register_keras_serializable(package="keras_dmn")
class TagDecoder(ExplicitMaskLayer):
    """Gives each word a tag, from that word's fact and memory.

        y_j = softmax(W [F_j; m_j] + b)

    Here `F_j` is the fact of word `j`, and `m_j` is the memory that `WordwiseMemory` made for it.
    Calling the layer only gathers a state. Pass that state to `score` to train, or to `generate` to
    answer.

    Args:
        vocabulary_size: The number of ids that a tag can have, counting the id of padding.

    Call arguments:
        memories: A memory for each word, of shape `(batch, words, units)`.
        facts: A fact for each word, of shape `(batch, words, units)`.
        mask: Booleans of shape `(batch, words)` that are false at padding. Defaults to the mask
            that is attached to `facts`, if there is one.
        facts_mask: The mask that is attached to `facts`. Keras fills it in.

    Returns:
        The state, which is a dict of tensors to pass to `score` or `generate`.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    decoder = layers.TagDecoder(vocabulary_size=5)
    state = decoder(keras.random.normal((2, 3, 8)), keras.random.normal((2, 3, 8)))
    tags, confidence = decoder.generate(state)
    assert tags.shape == (2, 3) and confidence.shape == (2,)
    ```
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
        """Lines the predicted tags up with the right ones, for a loss or a metric.

        Args:
            state: What calling the layer returned.
            answer: The right tags' ids, of shape `(batch, words)`, with 0 for padding.

        Returns:
            A tuple `(targets, logits, weights)`. `targets` has the shape `(batch, words)`, and
            holds 0 at padding and -1 where a word's tag is missing or unknown. `logits` has the
            shape `(batch, words, vocabulary_size)`, in float32. `weights` has the shape of
            `targets`, and is 1 where there is a tag to learn and otherwise 0.

        Example:

        ```python
        import keras
        import numpy as np
        from keras_dmn import layers

        decoder = layers.TagDecoder(vocabulary_size=5)
        state = decoder(keras.random.normal((2, 3, 8)), keras.random.normal((2, 3, 8)))
        targets, logits, weights = decoder.score(state, np.array([[1, 2, 3], [4, 1, 1]]))
        losses = keras.losses.sparse_categorical_crossentropy(targets, logits, from_logits=True)
        loss = keras.ops.sum(losses * weights)
        ```
        """
        count = ops.shape(state["is_word"])[1]
        tags = ops.pad(ops.cast(answer, "int32"), [(0, 0), (0, count)])[:, :count]
        tags = ops.where((tags > 0) & (tags < self.vocabulary_size), tags, -1)
        targets = ops.where(state["is_word"], tags, 0)
        return targets, state["logits"], ops.cast(targets > 0, "float32")

    def generate(self, state: State) -> tuple[Any, Any]:
        """Picks the likeliest tag for each word.

        Args:
            state: What calling the layer returned.

        Returns:
            The tags' ids, of shape `(batch, words)` with 0 for padding, and the probability of all
            of an example's tags together, of shape `(batch,)`.

        Example:

        ```python
        import keras
        from keras_dmn import layers

        decoder = layers.TagDecoder(vocabulary_size=5)
        state = decoder(keras.random.normal((2, 3, 8)), keras.random.normal((2, 3, 8)))
        tags, confidence = decoder.generate(state)
        assert tags.shape == (2, 3)
        ```
        """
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
