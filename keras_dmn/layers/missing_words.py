from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import small_projection
from keras_dmn.layers.word_matching import Matches


@keras.saving.register_keras_serializable(package="keras_dmn")
class MissingWords(keras.layers.Layer):
    """Tells each sentence which of the question's words it lacks.

        f ← f + W Σ_k (1 if the sentence lacks word k) · σ(S role_k + b)

    Here `k` runs over the question's words. "Mr. Lee went out" has a word of "Where is Mrs. Lee?",
    and only the word that it lacks shows that it is about somebody else.

    Args:
        channels: The size of the sum.

    Call arguments:
        sentences: Sentence vectors of shape `(batch, sentences, units)`.
        question_roles: The question's words as `RoleEncoding` describes them, of shape
            `(batch, words, R)`.
        matches: The dict that `WordMatching` returns for the story and the question.

    Returns:
        Sentence vectors with the shape and the mask of `sentences`.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    matches = layers.WordMatching()(np.array([[[1, 2, 3], [4, 2, 0]]]), np.array([[4, 2]]))
    sentences, question_roles = keras.random.normal((1, 2, 8)), keras.random.normal((1, 2, 6))
    assert layers.MissingWords(4)(sentences, question_roles, matches).shape == (1, 2, 8)
    ```
    """

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = arguments.positive("channels", channels)

    def build(self, sentences_shape: Any, question_roles_shape: Any) -> None:
        self.weigh = small_projection(self, question_roles_shape[-1], self.channels)
        self.mark = small_projection(self, self.channels, sentences_shape[-1], use_bias=False)

    def call(self, sentences: Any, question_roles: Any, matches: Matches) -> Any:
        asked = ops.expand_dims(matches["question"], 1)
        has = ops.any(ops.equal(matches["story"][:, :, None], asked[..., None]), -1)
        lacks = ops.cast(~has & (asked > 0), sentences.dtype)
        return sentences + self.mark(ops.matmul(lacks, ops.sigmoid(self.weigh(question_roles))))

    def compute_mask(self, sentences: Any, mask: Any = None) -> Any:
        return mask

    def compute_output_spec(self, sentences: Any, *_: Any, **__: Any) -> Any:
        return keras.KerasTensor(sentences.shape, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels}
