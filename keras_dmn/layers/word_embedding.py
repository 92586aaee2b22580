from typing import Any

import keras
from keras import ops

from keras_dmn import arguments


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordEmbedding(keras.layers.Layer):
    """Looks up a vector for each id. Padding gives zeros, and all unknown words share one vector.

    Args:
        vocabulary_size: The number of known ids, with padding. Any higher id is an unknown word.
        units: The size of a vector.
        regularizer: A regularizer for the vectors, which start uniform in ±√3.

    Shapes:
        ids `(...)` -> vectors `(..., units)`
    """

    def __init__(
        self, vocabulary_size: int, units: int, regularizer: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = arguments.positive("vocabulary_size", vocabulary_size)
        self.units = arguments.positive("units", units)
        self.regularizer = keras.regularizers.get(regularizer)

    def build(self, input_shape: Any) -> None:
        self.embeddings = self.add_weight(
            name="embeddings",
            shape=(self.vocabulary_size + 1, self.units),
            initializer=keras.initializers.RandomUniform(-(3**0.5), 3**0.5),
            regularizer=self.regularizer,
        )

    def call(self, ids: Any) -> Any:
        vectors = ops.take(self.embeddings, ops.minimum(ids, self.vocabulary_size), axis=0)
        return vectors * ops.expand_dims(ops.cast(ids > 0, vectors.dtype), -1)

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape, self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "units": self.units,
            "regularizer": keras.regularizers.serialize(self.regularizer),
        }
