from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer
from keras_dmn.layers.decoder import State


@keras.saving.register_keras_serializable(package="keras_dmn")
class SentenceDecoder(ExplicitMaskLayer):
    """Answers with the sentence whose gate is highest. It has no weights.

    Call arguments:
        logits: The logit of each sentence's gate, as `(batch, sentences)`.

    Returns:
        The state, a dict that `score` and `generate` start from.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import SentenceDecoder

    decoder = SentenceDecoder()
    number, confidence = decoder.generate(decoder(np.array([[-2.0, 3.0, 0.5]])))
    print(number)  # Sentence 2.
    ```
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})  # Gates stay in float32.

    def call(self, logits: Any) -> State:
        return {"logits": ops.cast(logits, "float32")}

    def score(self, state: State, answer: Any) -> tuple[Any, Any, Any]:
        """Predicts which sentence is the best.

        Args:
            state: What the layer returned.
            answer: Above 0 for each right sentence, as `(batch, sentences)`. Of several, the one
                whose gate is highest is taught.

        Returns:
            The `targets` as `(batch, 1)`, the `logits` as `(batch, 1, sentences)`, and `weights`
            like the targets. With no right sentence, the target is -1 and the weight is 0.
        """
        logits = ops.expand_dims(state["logits"], 1)
        is_right = ops.expand_dims(answer > 0, 1)
        best = ops.cast(ops.argmax(ops.where(is_right, logits, MASKED_LOGIT), -1), "int32")
        targets = ops.where(ops.any(is_right, -1), best, -1)
        return targets, logits, ops.cast(targets >= 0, "float32")

    def generate(self, state: State) -> tuple[Any, Any]:
        """Finds the best sentence.

        Args:
            state: What the layer returned.

        Returns:
            The sentence's number, counted from 1, and its gate. Both have the shape `(batch,)`.
        """
        number = ops.cast(ops.argmax(state["logits"], 1), "int32") + 1
        return number, ops.sigmoid(ops.max(state["logits"], 1))

    def compute_output_spec(self, logits: Any) -> State:
        return {"logits": keras.KerasTensor(logits.shape, "float32")}
