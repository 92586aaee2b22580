from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import projection


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordEmbedding(keras.layers.Layer):
    """Looks up a vector for each id. Padding gives zeros, and all unknown words share one vector.

    Args:
        vocabulary_size: The number of known ids, with padding. Any higher id is an unknown word.
        units: The size of a vector.
        regularizer: A regularizer for the vectors, which start uniform in ±√3.
        table_units: The size of the vectors in the table `embeddings`, for pretrained ones. They
            are then projected to `units`.
        freeze: Whether training leaves the table as it is.
        word_dropout: The share of words that training takes for unknown ones.

    Shapes:
        ids `(...)` -> vectors `(..., units)`
    """

    def __init__(
        self,
        vocabulary_size: int,
        units: int,
        regularizer: Any = None,
        *,
        table_units: int | None = None,
        freeze: bool = False,
        word_dropout: float = 0.0,
        mask_zero: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = arguments.positive("vocabulary_size", vocabulary_size)
        self.units = arguments.positive("units", units)
        self.regularizer = keras.regularizers.get(regularizer)
        self.table_units, self.freeze = table_units, freeze
        self.word_dropout = arguments.fraction("word_dropout", word_dropout)
        self.mask_zero = mask_zero
        if word_dropout:
            self.seed_generator = keras.random.SeedGenerator()

    def build(self, input_shape: Any) -> None:
        self.embeddings = self.add_weight(
            name="embeddings",
            shape=(self.vocabulary_size + 1, self.table_units or self.units),
            initializer=keras.initializers.RandomUniform(-(3**0.5), 3**0.5),
            regularizer=self.regularizer,
            trainable=not self.freeze,
        )
        if self.table_units:
            self.project = projection(self, self.table_units, self.units, use_bias=False)

    def call(self, ids: Any, training: bool | None = None) -> Any:
        rows = ops.minimum(ids, self.vocabulary_size)
        if training and self.word_dropout:
            draws = keras.random.uniform(ops.shape(ids), dtype="float32", seed=self.seed_generator)
            rows = ops.where(draws < self.word_dropout, self.vocabulary_size, rows)
        vectors = ops.take(self.embeddings, rows, axis=0)
        if self.table_units:
            vectors = self.project(vectors)
        return vectors * ops.expand_dims(ops.cast(ids > 0, vectors.dtype), -1)

    def compute_mask(self, ids: Any, mask: Any = None) -> Any:
        return ops.greater(ids, 0) if self.mask_zero else None

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape, self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "units": self.units,
            "regularizer": keras.regularizers.serialize(self.regularizer),
            "table_units": self.table_units,
            "freeze": self.freeze,
            "word_dropout": self.word_dropout,
            "mask_zero": self.mask_zero,
        }
