from typing import Any

import keras
import numpy as np
from keras import ops

from keras_dmn import arguments

# Below these shares of the sentences and of the questions, all words count as equally rare.
# Otherwise a word of the training data could be told from a new one.
_RAREST = np.array([1e-4, 2e-3], "float32")


@keras.saving.register_keras_serializable(package="keras_dmn")
class TermRarity(keras.layers.Layer):
    """Says how rare a term's words are in the training data's sentences, and in its questions.

    A word that most questions have, such as "which", says little about any of them. The shares are
    counted and not learned, as in Keras's `Normalization`. Until `adapt` is called, all words are
    equally rare.

    Args:
        buckets: The number of buckets that words are hashed into.

    Call arguments:
        words: The buckets of each term's words, as integers of shape `(..., words)`.

    Returns:
        The mean rarity of those words in sentences and in questions, as `(..., 2)`. It is 0 for a
        word that every text has, and 1 for the rarest.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import TermRarity

    layer = TermRarity(buckets=2)
    layer.adapt(counts=np.array([[100, 100], [0, 0]]), totals=np.array([100, 100]))
    print(layer(np.array([[0], [1]])))
    ```
    """

    def __init__(self, buckets: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.buckets = arguments.positive("buckets", buckets)
        self.shares = self.add_weight(
            name="shares", shape=(buckets, 2), initializer="zeros", trainable=False, autocast=False
        )
        self.built = True

    @property
    def is_adapted(self) -> bool:
        return bool(ops.any(self.shares > 0))

    def adapt(self, counts: np.ndarray, totals: np.ndarray) -> None:
        """Stores how common each word is.

        Args:
            counts: How many sentences and how many questions have each bucket, as `(buckets, 2)`.
            totals: The number of sentences and the number of questions.
        """
        self.shares.assign((counts / totals).astype("float32"))

    def call(self, words: Any) -> Any:
        shares = ops.maximum(ops.take(self.shares, words, axis=0), _RAREST)
        return ops.mean(ops.log(shares) / np.log(_RAREST), -2)

    def compute_output_spec(self, words: Any) -> Any:
        return keras.KerasTensor((*words.shape[:-1], 2), "float32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"buckets": self.buckets}
