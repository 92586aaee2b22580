"""Teaches a memory's gates from supporting facts."""

from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk


class GateLoss:
    """Teaches each pass to pick the next supporting fact. It reads the state's `gate_scores`."""

    def __init__(self, passes: int, max_sentences: int | None) -> None:
        self._passes, self._max_sentences = passes, max_sentences

    def check(self, chunk: "Chunk") -> None:
        supporting = chunk.columns["supporting"]
        counts = supporting.row_lengths().numpy()
        chunk.refuse(
            counts == 0,
            'the example has no "supporting" facts, from which supervised gates learn. '
            "Add them, or train without --supervise-gates.",
        )
        chunk.refuse(
            counts > self._passes,
            f"the example has more supporting facts than the model's {self._passes} passes.",
        )
        firsts = np.minimum.reduceat(supporting.values.numpy(), supporting.row_starts().numpy())
        chunk.refuse(
            chunk.words.story.row_lengths().numpy() - firsts > (self._max_sentences or np.inf),
            f"the window of {self._max_sentences} sentences cuts off a supporting fact. "
            "Raise --max-sentences, or set it to none.",
        )

    def __call__(self, x: Any, state: dict[str, Any], sample_weight: Any, training: bool) -> Any:
        if "supporting" in x:
            return gate_loss(state["gate_scores"], x["supporting"], sample_weight)
        if training:
            raise ValueError('With `supervise_gates`, a training batch needs "supporting".')
        return 0.0


def gate_loss(scores: Any, supporting: Any, sample_weight: Any = None) -> Any:
    """The cross-entropy of pass i against the i-th supporting fact, and then against the end.

    Args:
        scores: `(batch, passes, 1 + sentences)`, with the end-of-passes fact first.
        supporting: `(batch, facts)`, counted from 1 and padded with 0. An example that has none, or
            has -1 for one outside the window, adds nothing.
    """
    passes = scores.shape[1]
    supporting = ops.cast(supporting, "int32")
    count = ops.sum(ops.cast(supporting > 0, "int32"), 1, keepdims=True)
    is_known = (count > 0) & ops.all(supporting >= 0, 1, keepdims=True)
    weights = ops.cast(is_known & (ops.arange(passes, dtype="int32") <= count), "float32")
    if sample_weight is not None:
        weights *= ops.reshape(ops.cast(sample_weight, "float32"), (-1, 1))
    targets = ops.maximum(ops.pad(supporting, [(0, 0), (0, passes)])[:, :passes], 0)
    # Keras's loss knows how many replicas share the batch. It averages over the passes too.
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, dtype="float32")
    return passes * loss(targets, scores, weights)
