from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer, small_projection, weights_from


@keras.saving.register_keras_serializable(package="keras_dmn")
class EvidenceScores(ExplicitMaskLayer):
    """Scores each fact as part of what the answer rests on, once the memory has finished.

        e_i = 2 w · ReLU(W [F_i; F_i∘m; g_i; 0.3 log(g_i + 0.001); Σ_{k>i} g_k] + U m + b)

    Here `m` is the final memory, and `g_i` is the attention that fact `F_i` had in each pass. A
    pass may read a fact only to rule it out, so the attention alone is not the evidence.

    Args:
        units: The size of the hidden layer.

    Call arguments:
        facts: Fact vectors of shape `(batch, sentences, D)`.
        memory: The final memory, of shape `(batch, D)`.
        attention: The memory's attention, of shape `(batch, passes, sentences)`.
        mask: Booleans of shape `(batch, sentences)` that are false at padding. Defaults to the mask
            that is attached to `facts`, if there is one.
        facts_mask: The mask that is attached to `facts`. Keras fills it in.

    Returns:
        Logits of shape `(batch, sentences)`, in float32. At padding they vanish in a sigmoid.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    facts, memory = keras.random.normal((2, 5, 8)), keras.random.normal((2, 8))
    logits = layers.EvidenceScores(4)(facts, memory, keras.random.uniform((2, 3, 5)))
    assert logits.shape == (2, 5)
    ```
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)

    def build(self, facts_shape: Any, memory_shape: Any, attention_shape: Any) -> None:
        size = 2 * facts_shape[-1] + 3 * attention_shape[1]
        self.from_fact = small_projection(self, size, self.units)
        self.from_memory = small_projection(self, memory_shape[-1], self.units, use_bias=False)
        self.score = small_projection(self, self.units, 1)

    def call(
        self, facts: Any, memory: Any, attention: Any, mask: Any = None, facts_mask: Any = None
    ) -> Any:
        gates = ops.swapaxes(attention, 1, 2)
        later = ops.sum(gates, 1, keepdims=True) - ops.cumsum(gates, 1)
        features = [facts, facts * memory[:, None], gates, 0.3 * ops.log(gates + 0.001), later]
        hidden = self.from_fact(ops.concatenate(features, -1)) + self.from_memory(memory)[:, None]
        logits = 2 * ops.cast(self.score(ops.relu(hidden)), "float32")
        is_fact = weights_from(facts_mask if mask is None else mask, facts) > 0
        return ops.where(is_fact, logits, MASKED_LOGIT)[..., 0]

    def compute_output_spec(self, facts: Any, *_: Any, **__: Any) -> Any:
        return keras.KerasTensor(facts.shape[:2], "float32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
