from typing import TYPE_CHECKING, Any, Protocol

import keras

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk


class ExtraLoss(Protocol):
    """A loss that a model adds to that of its answers."""

    def check(self, chunk: "Chunk") -> None:
        """Refuses training examples that lack what it learns from."""

    def __call__(self, x: Any, state: dict[str, Any], sample_weight: Any, training: bool) -> Any:
        """Returns the loss on the batch `x`, from the model's output `state`."""


def mean_cost(costs: Any, sample_weight: Any) -> Any:
    """Averages `costs` of shape `(batch, 1)`, which must not be negative."""
    # Keras's loss weighs the examples, and knows how many replicas share the batch.
    mean = keras.losses.MeanAbsoluteError(dtype="float32")
    return mean(keras.ops.zeros_like(costs), costs, sample_weight)
