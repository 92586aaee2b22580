"""Teaches a memory that may read supporting facts in any order which sentences those are."""

from typing import TYPE_CHECKING, Any

from keras import ops

from keras_dmn.training.extra_loss import mean_cost

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk

_WEIGHT_OF_EVIDENCE, _WEIGHT_OF_ATTENTION = 0.3, 0.3


class SupportLoss:
    """The cross-entropy of the state's `evidence_logits`, and a cost for each fact left unread.

    The second part reads the state's `attention`. An example without supporting facts adds nothing.
    """

    def check(self, chunk: "Chunk") -> None:
        """Any example will do, so that data with and without supporting facts can be mixed."""

    def __call__(self, x: Any, state: dict[str, Any], sample_weight: Any, training: bool) -> Any:
        if "supporting" not in x:
            return 0.0
        logits = state["evidence_logits"]
        numbers = ops.arange(ops.shape(logits)[1], dtype="int32") + 1
        is_support = ops.any(ops.equal(x["supporting"][..., None], numbers), 1)
        count = ops.sum(ops.cast(is_support, "float32"), 1, keepdims=True)

        wrong = ops.softplus(ops.where(is_support, -logits, logits)) * ops.minimum(count, 1)
        # The attention is the mean of two gates, and one of them is enough.
        read = ops.minimum(2 * ops.sum(state["attention"], 1), 1)
        unread = ops.where(is_support, -ops.log(0.01 + 0.99 * read), 0.0) / ops.maximum(count, 1)
        costs = _WEIGHT_OF_EVIDENCE * wrong + _WEIGHT_OF_ATTENTION * unread
        costs = ops.sum(costs, 1, keepdims=True)
        return mean_cost(costs, sample_weight)
