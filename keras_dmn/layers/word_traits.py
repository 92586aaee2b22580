from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import ExplicitMaskLayer
from keras_dmn.layers.word_matching import Matches, count_mentions, sum_rows, take_rows


@keras.saving.register_keras_serializable(package="keras_dmn")
class WordTraits(ExplicitMaskLayer):
    """Numbers what can be told of a word without knowing it. The layer has no weights.

        a story's word      2 · its shape + (1 if the question has it too)
        a question's word   1 if the story has it too, and otherwise 0

    Args:
        shape_count: The number of shapes. A higher one counts as the last.

    Call arguments:
        shapes: How each word of the story is written, as integers of shape
            `(batch, sentences, words)`.
        matches: The dict that `WordMatching` returns for the story and the question.

    Returns:
        The story's traits and the question's, in the shapes of their ids. They are below
        `trait_count`, and are 0 at padding.

    Example:

    ```python
    import numpy as np
    from keras_dmn import layers

    matches = layers.WordMatching()(np.array([[[7, 3, 0]]]), np.array([[5, 7]]))
    story, question = layers.WordTraits(4)(np.array([[[2, 1, 0]]]), matches)
    assert np.array_equal(story, [[[5, 2, 0]]]) and np.array_equal(question, [[0, 1]])
    ```
    """

    def __init__(self, shape_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape_count = arguments.positive("shape_count", shape_count)
        self.trait_count = 2 * shape_count

    def call(self, shapes: Any, matches: Matches) -> tuple[Any, Any]:
        story, question = matches["story"], matches["question"]
        is_asked = ops.minimum(count_mentions(question, matches, "int32")[..., 0], 1)
        told = sum_rows(ops.cast(story > 0, "int32"), story, ops.shape(matches["ids"])[1])
        shapes = ops.minimum(ops.cast(shapes, "int32"), self.shape_count - 1)
        traits = ops.where(story > 0, 2 * shapes + is_asked, 0)
        return traits, ops.minimum(take_rows(told, question), 1)

    def compute_output_spec(self, shapes: Any, matches: Matches) -> tuple[Any, ...]:
        return tuple(keras.KerasTensor(matches[k].shape, "int32") for k in ("story", "question"))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shape_count": self.shape_count}
