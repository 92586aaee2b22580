from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import normalization, small_projection, weights_from


@keras.saving.register_keras_serializable(package="keras_dmn")
class NeighbourFusion(keras.layers.Layer):
    """Turns sentences into facts, by letting each take in the two sentences next to it.

        f_i ← f_i + ReLU(W [f_i−1; f_i; f_i+1] + b)
        F_i = normalize(f_i + W_o ((W_v f_i + b_v) ∘ SiLU(W_g f_i + b_g)) + b_o)

    Here `f_i` is the vector of sentence `i`, and `normalize` is a layer normalization. Unlike
    `InputFusion`, this layer needs no loop over the story. A fact has the same size as a sentence.

    Call arguments:
        sentences: Sentence vectors of shape `(batch, sentences, units)`.
        mask: Booleans of shape `(batch, sentences)` that are false at padding. Defaults to the mask
            that is attached to `sentences`, if there is one.

    Returns:
        Facts of shape `(batch, sentences, units)`. They are zero at padding, and carry the same
        mask.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    sentences = keras.random.normal((2, 3, 8))
    is_fact = np.array([[True, True, True], [True, False, False]])
    facts = layers.NeighbourFusion()(sentences, mask=is_fact)
    assert facts.shape == (2, 3, 8)
    ```
    """

    def build(self, input_shape: Any) -> None:
        units = input_shape[-1]
        self.mix = small_projection(self, 3 * units, units)
        self.value = small_projection(self, units, units)
        self.gate = small_projection(self, units, units, activation="silu")
        self.narrow = small_projection(self, units, units)
        self.normalize = normalization(self, input_shape)

    def call(self, sentences: Any, mask: Any = None) -> Any:
        is_real = weights_from(mask, sentences)
        facts = sentences * is_real
        padded = ops.pad(facts, [(0, 0), (1, 1), (0, 0)])
        facts += ops.relu(self.mix(ops.concatenate([padded[:, :-2], facts, padded[:, 2:]], -1)))
        return self.normalize(facts + self.narrow(self.value(facts) * self.gate(facts))) * is_real

    def compute_mask(self, sentences: Any, mask: Any = None) -> Any:
        return mask

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape
