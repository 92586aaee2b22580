from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import projection


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordEmbedding(keras.layers.Layer):
    """Looks up a vector for each word's id.

        vector = 0 if id = 0, and otherwise E[min(id, vocabulary_size)]

    Id 0 is padding, and gives zeros. Every id from `vocabulary_size` up stands for an unknown word,
    and all of those share the last row of the table `E`. The table starts uniform between −√3 and
    √3.

    Args:
        vocabulary_size: The number of known ids, counting the id of padding.
        units: The size of the vectors that the layer returns.
        regularizer: A regularizer for the table.
        table_units: The size of the table's own vectors, for pretrained ones that you assign to
            `embeddings`. If it is set, a learned projection takes them to `units`.
        freeze: Whether training leaves the table as it is.
        word_dropout: The share of words that are treated as unknown during training.
        mask_zero: Whether to attach a mask that is false at padding, as Keras's `Embedding` does.
            The layers that follow then need no `mask` argument.

    Call arguments:
        ids: Integers of any shape.
        training: Whether `word_dropout` applies.

    Returns:
        The vectors, in the shape of `ids` with a last axis of size `units`.

    Example:

    ```python
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2, 3], [4, 99, 0]]])  # 99 is an unknown word, and 0 is padding.
    words = layers.WordEmbedding(vocabulary_size=10, units=8, mask_zero=True)(story)
    assert words.shape == (1, 2, 3, 8)
    ```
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
