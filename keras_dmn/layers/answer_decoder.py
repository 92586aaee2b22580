from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import MASKED_LOGIT, projection, softmax, weights_from
from keras_dmn.layers.decoder import Carry, Decoder, State, both_penalties


@keras.saving.register_keras_serializable(package="keras_dmn")
class AnswerDecoder(Decoder):
    """Answers from the final memory with one word or, through a GRU, with several.

        one word:  y = softmax(W [q; m] + b)
        several:   a_0 = m,   a_t = GRU([y_t−1; q], a_t−1),   y_t = softmax(W a_t + b)

    Here `m` is the memory, `q` is the question and `y_t` is the answer's word at step `t`. The two
    forms are from Xiong et al. 2016, arXiv 1603.01417, and Kumar et al. 2016, arXiv 1506.07285.

    If the layer is given the facts `F`, the GRU attends to them at each step, and `o_t` takes the
    place of `a_t` in the softmax. The second term lets it favour the facts that are as far into the
    story as the step is into the answer, which helps it to translate.

        α_t = softmax over i of (A a_t)·F_i / √units − softplus(w·a_t) |t − i|
        o_t = tanh(C [a_t; Σ_i α_ti F_i] + c)

    Calling the layer only gathers a state. Pass that state to `score` to train, or to `generate` to
    answer.

    Args:
        vocabulary_size: The number of ids that an answer can use, counting the id of padding.
        max_words: The most words in an answer. If it is above 1, the GRU is used.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.
        always_gru: Whether the GRU is used even for answers of one word.

    Call arguments:
        memory: The final memory, of shape `(batch, units)`.
        question: The question's vector, of shape `(batch, D)`.
        facts: Optional vectors to attend to, of shape `(batch, facts, D)`.
        mask: Booleans of shape `(batch, facts)` that are false at padding. Defaults to the mask
            that is attached to `facts`, if there is one.
        facts_mask: The mask that is attached to `facts`. Keras fills it in.

    Returns:
        The state, which is a dict of tensors to pass to `score` or `generate`.

    Example:

    ```python
    import keras
    from keras_dmn import layers

    decoder = layers.AnswerDecoder(vocabulary_size=10, max_words=3)
    state = decoder(keras.random.normal((2, 8)), keras.random.normal((2, 8)))
    ids, confidence = decoder.generate(state)
    assert ids.shape == (2, 3) and confidence.shape == (2,)
    ```
    """

    def __init__(
        self,
        vocabulary_size: int,
        max_words: int = 1,
        kernel_regularizer: Any = None,
        always_gru: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, max_words, **kwargs)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.always_gru = always_gru

    def build(self, memory_shape: Any, question_shape: Any, facts_shape: Any = None) -> None:
        units, both = memory_shape[-1], memory_shape[-1] + question_shape[-1]
        self._has_gru = self.always_gru or self.max_words > 1 or facts_shape is not None
        self.classifier = projection(self, units if self._has_gru else both, self.vocabulary_size)
        if self._has_gru:
            self._build_said(units)
            self._build_gru(units, question_shape[-1], **both_penalties(self.kernel_regularizer))
        if facts_shape is not None:
            self.query = projection(self, units, facts_shape[-1] + 1, use_bias=False)
            self.combine = projection(self, units + facts_shape[-1], units, activation="tanh")

    def call(
        self,
        memory: Any,
        question: Any,
        facts: Any = None,
        mask: Any = None,
        facts_mask: Any = None,
    ) -> State:
        state = {"memory": memory, "question": question}
        if facts is None:
            return state
        mask = facts_mask if mask is None else mask
        return state | {"facts": facts, "is_fact": weights_from(mask, facts)}

    def _start(self, state: State) -> Carry:
        return state["memory"], ops.array(0, "int32")

    def _continue(self, state: State, previous: Any, carry: Carry) -> tuple[Any, Carry]:
        hidden, steps_taken = carry
        if self._has_gru:
            outputs, hidden = self._run_gru(state, previous, hidden)
        else:
            outputs = ops.expand_dims(ops.concatenate([state["question"], hidden], -1), 1)
        if "facts" in state:
            outputs = self._attend(outputs, state["facts"], state["is_fact"], steps_taken)
        logits = ops.cast(self.classifier(outputs), "float32")
        return logits, (hidden, steps_taken + ops.shape(previous)[1])

    def _attend(self, outputs: Any, facts: Any, is_fact: Any, steps_taken: Any) -> Any:
        query = self.query(outputs)
        fit = ops.matmul(query[..., :-1] / facts.shape[-1] ** 0.5, ops.swapaxes(facts, 1, 2))
        steps = steps_taken + ops.arange(ops.shape(outputs)[1], dtype="int32")
        distances = ops.abs(steps[:, None] - ops.arange(ops.shape(facts)[1], dtype="int32"))
        narrowness = ops.softplus(ops.cast(query[..., -1:], "float32"))
        scores = ops.cast(fit, "float32") - narrowness * ops.cast(distances, "float32")
        weights = softmax(ops.where(ops.swapaxes(is_fact, 1, 2) > 0, scores, MASKED_LOGIT))
        context = ops.matmul(ops.cast(weights, facts.dtype), facts)
        return self.combine(ops.concatenate([outputs, context], -1))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "always_gru": self.always_gru,
        }
