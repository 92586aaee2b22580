from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import normalization, small_projection
from keras_dmn.layers.word_matching import Matches, count_mentions, share, take_rows


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordLinks(keras.layers.Layer):
    """Marks each sentence with how its words recur in the question and around it in the story.

        asked_j = 2 · mean of (1 + S role) over word j's occurrences in the question / n_j
        link    = Σ_j [R_q role_j ∘ asked_j;  R_p role_j ∘ (1 + S_p role at j's previous mention);
                       R_n role_j ∘ (1 + S_n role at j's next mention)]
        f       ← normalize(f + W link + b)

    `n_j` counts the word in the story, so that common words say little. A product of two roles can
    tell "the giver here is the one asked about" from "the receiver is", whatever the name.

    Args:
        channels: The size of each of the three links.

    Shapes:
        sentences `(batch, sentences, units)`, roles `(batch, sentences, words, R)`,
        question_roles `(batch, words, R)`, matches from `WordMatching`
        -> sentences `(batch, sentences, units)`, asked `(batch, sentences, words, channels)`

    Example:

        sentences, asked = WordLinks(16)(sentences, roles, question_roles, matches)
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
