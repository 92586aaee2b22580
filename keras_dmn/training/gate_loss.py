"""Teaches a memory's gates from supporting facts."""

from typing import Any

import keras
from keras import ops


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
