from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk


class ExtraLoss(Protocol):
    """A loss that a model adds to that of its answers."""

    def check(self, chunk: "Chunk") -> None:
        """Refuses training examples that lack what it learns from."""

    def __call__(self, x: Any, state: dict[str, Any], sample_weight: Any, training: bool) -> Any:
        """Returns the loss on the batch `x`, from the model's output `state`."""
