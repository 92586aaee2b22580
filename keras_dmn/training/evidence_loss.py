"""Teaches a memory whose gates are sigmoids which sentences are evidence."""

from typing import TYPE_CHECKING, Any

from keras import ops

from keras_dmn.layers.base import MASKED_LOGIT
from keras_dmn.spans import MAY_SUPPORT, SUPPORTS
from keras_dmn.training.extra_loss import mean_cost

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk

_WEIGHT_OF_EARLIER_PASSES = 0.3


class EvidenceLoss:
    """The binary cross-entropy of every gate, in every pass. It reads the state's `gate_logits`.

    Where several sentences hold the answer and nothing says which is meant, the one that the memory
    likes best is taught and the others are left alone. An example with no evidence adds nothing.
    """

    def check(self, chunk: "Chunk") -> None:
        """Any example will do, because an answer's own place can stand in for supporting facts."""

    def __call__(self, x: Any, state: dict[str, Any], sample_weight: Any, training: bool) -> Any:
        logits, marks = state["gate_logits"], x["supporting"]
        is_candidate = ops.equal(marks, MAY_SUPPORT)
        candidates = ops.where(is_candidate, logits[:, -1], MASKED_LOGIT)
        is_best = is_candidate & (candidates >= ops.max(candidates, 1, keepdims=True))
        is_evidence = ops.equal(marks, SUPPORTS) | is_best
        is_taught = (is_evidence | ~is_candidate) & ops.any(is_evidence, 1, keepdims=True)

        costs = ops.softplus(ops.where(is_evidence[:, None], -logits, logits))
        costs = ops.sum(ops.where(is_taught[:, None], costs, 0.0), -1)
        costs = costs[:, -1:] + _WEIGHT_OF_EARLIER_PASSES * ops.sum(costs[:, :-1], 1, keepdims=True)
        return mean_cost(costs, sample_weight)
