from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import normalization, small_projection
from keras_dmn.layers.word_matching import Matches, count_mentions, share, take_rows


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordLinks(keras.layers.Layer):
    """Adds to each sentence how its words recur in the question and elsewhere in the story.

        asked_j = 2 · mean of (1 + S role) over word j's occurrences in the question / n_j
        link    = Σ_j [R_q role_j ∘ asked_j;  R_p role_j ∘ (1 + S_p role at j's previous mention);
                       R_n role_j ∘ (1 + S_n role at j's next mention)]
        f       ← normalize(f + W link + b)

    Here `f` is a sentence's vector, and `j` runs over its words. `n_j` is the number of times that
    word `j` occurs in the story, so common words count for little. Multiplying the roles of two
    mentions lets a model tell "the giver here is the one asked about" from "the receiver is",
    whatever that person's name.

    Args:
        channels: The size of each of the three parts of `link`.

    Call arguments:
        sentences: Sentence vectors of shape `(batch, sentences, units)`.
        roles: The story's words as `RoleEncoding` describes them, of shape
            `(batch, sentences, words, R)`.
        question_roles: The same for the question's words, of shape `(batch, words, R)`.
        matches: The dict that `WordMatching` returns for the story and the question.

    Returns:
        The new sentence vectors, with the shape and the mask of `sentences`, and `asked`, of shape
        `(batch, sentences, words, channels)`.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2, 3], [4, 2, 0]]])
    question_ids = np.array([[5, 2]])
    matches = layers.WordMatching()(story, question_ids)
    sentences = keras.random.normal((1, 2, 8))
    roles, question_roles = keras.random.normal((1, 2, 3, 6)), keras.random.normal((1, 2, 6))
    sentences, asked = layers.WordLinks(4)(sentences, roles, question_roles, matches)
    assert sentences.shape == (1, 2, 8) and asked.shape == (1, 2, 3, 4)
    ```
    """

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = arguments.positive("channels", channels)

    def build(self, sentences_shape: Any, roles_shape: Any, question_roles_shape: Any) -> None:
        self.receive = small_projection(self, roles_shape[-1], 3 * self.channels)
        self.send_from_question = small_projection(self, question_roles_shape[-1], self.channels)
        self.send_forward = small_projection(self, roles_shape[-1], self.channels)
        self.send_back = small_projection(self, roles_shape[-1], self.channels)
        self.mark = small_projection(self, 3 * self.channels, sentences_shape[-1])
        self.normalize = normalization(self, sentences_shape)

    def call(
        self, sentences: Any, roles: Any, question_roles: Any, matches: Matches
    ) -> tuple[Any, Any]:
        in_story, in_question = (
            count_mentions(matches[name], matches, "float32") for name in ("story", "question")
        )
        weight = ops.cast(ops.divide_no_nan(2.0, in_story * in_question), roles.dtype)
        sent = 1 + self.send_from_question(question_roles)
        asked = share(sent, matches["question"], matches) * weight

        earlier = self._from_mention(self.send_forward(roles), matches["previous"])
        later = self._from_mention(self.send_back(roles), matches["next"])
        links = ops.sum(self.receive(roles) * ops.concatenate([asked, earlier, later], -1), 2)
        return self.normalize(sentences + self.mark(links)), asked

    def _from_mention(self, sent: Any, places: Any) -> Any:
        sent = ops.reshape(1 + sent, (ops.shape(sent)[0], -1, self.channels))
        return take_rows(ops.pad(sent, [(0, 0), (1, 0), (0, 0)]), places)

    def compute_mask(self, sentences: Any, mask: Any = None) -> tuple[Any, None]:
        return mask, None

    def compute_output_spec(
        self, sentences: Any, roles: Any, question_roles: Any, matches: Matches
    ) -> tuple[Any, Any]:
        return (
            keras.KerasTensor(sentences.shape, self.compute_dtype),
            keras.KerasTensor((*roles.shape[:-1], self.channels), self.compute_dtype),
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels}
