from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import ExplicitMaskLayer
from keras_dmn.layers.word_matching import sum_rows, take_rows

# Training is sure to see the sentences that it needs, so it can save time on the others.
_SHARE_IN_TRAINING = 0.75
_FIRST_OF_ALL = 1e3


@keras.saving.register_keras_serializable(package="keras_dmn")
class PassageSelection(ExplicitMaskLayer):
    """Chooses the sentences with the highest scores, until a budget of tokens is spent.

    The best sentence is always chosen, and any other if at least half of it fits. In training, the
    supporting sentences go first, and the budget is a quarter smaller.

    Args:
        budget: About how many tokens are chosen.

    Call arguments:
        scores: Each sentence's score, as `(batch, sentences)`.
        lengths: Each sentence's number of tokens, with 0 for padding.
        supporting: Above 0 for each sentence that training has to choose.
        training: Whether the model is being trained.

    Returns:
        Whether each sentence is chosen, as `(batch, sentences)`.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import PassageSelection

    scores, lengths = np.array([[0.5, -1.0, 2.0]]), np.array([[10, 10, 10]])
    print(PassageSelection(budget=20)(scores, lengths, 0 * lengths))  # The first and the last.
    ```
    """

    def __init__(self, budget: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.budget = arguments.positive("budget", budget)

    def call(self, scores: Any, lengths: Any, supporting: Any, training: bool | None = None) -> Any:
        budget = self.budget * (_SHARE_IN_TRAINING if training else 1.0)
        if training:
            scores = ops.where(supporting > 0, scores + _FIRST_OF_ALL, scores)
        order = ops.cast(ops.argsort(-ops.stop_gradient(scores), 1), "int32")
        sizes = ops.cast(take_rows(lengths, order), "float32")
        before = ops.cumsum(sizes, 1) - sizes
        fits = ops.cast((before + sizes / 2 <= budget) | ops.equal(before, 0), "int32")
        return (sum_rows(fits, order, ops.shape(order)[1]) > 0) & (lengths > 0)

    def compute_output_spec(self, scores: Any, *_: Any, **__: Any) -> Any:
        return keras.KerasTensor(scores.shape, "bool")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"budget": self.budget}
