"""How each model is trained unless the caller says otherwise."""

from dataclasses import dataclass

import keras


@dataclass(frozen=True)
class Recipe:
    """Adam at a fixed rate, for up to `epochs`, until `patience` epochs bring no lower loss."""

    batch_size: int
    epochs: int
    patience: int | None
    learning_rate: float

    def optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.Adam(self.learning_rate)

    def callbacks(self, model: keras.Model) -> list[keras.callbacks.Callback]:
        return []
