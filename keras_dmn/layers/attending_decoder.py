from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, normalization, projection, small_projection, softmax
from keras_dmn.layers.decoder import Carry, State, both_penalties
from keras_dmn.layers.pointing_decoder import (
    PointingDecoder,
    fact_state,
    fact_state_shapes,
    in_one_row,
)
from keras_dmn.layers.word_matching import Matches, sum_rows


@keras.saving.register_keras_serializable(package="keras_dmn")
class AttendingDecoder(PointingDecoder):
    """Looks at the story's words again for each word that it says, and may copy the one it sees.

        a_0 = P m,    a_t = GRU([y_t−1; q], a_t−1),    h_t = a_t + a_0
        α_t = softmax over j of (A h_t)·w_j / √D − softplus(n·h_t) |t − j| + (r·h_t) said_j
        x_t = C [h_t; Σ_j α_tj w_j],    o_t = normalize(x_t + W2 ReLU(W1 x_t))

    Here `m` is the memory, `q` is the question, `y_t` is the answer's word at step `t`, and `w_j`
    is the vector at place `j` of a sentence. The second term of `α` favours the words that are as
    far into their sentence as the step is into the answer, which helps to translate and to tag.
    `said_j` is 1 if the answer already has that word. If the layer is given the facts, their
    scores from `CopyDecoder` are added too. With `s` as the sum of `α_t` over a word's places:

        logit of a word in the vocabulary = (W o_t + b)_word + softplus(g·o_t + log s)
        logit of another word of the story = u·o_t + log s

    Calling the layer only gathers a state. Pass that state to `score` to train, or to `generate` to
    answer.

    Args:
        vocabulary_size: The number of ids that can be said without copying, counting the id of
            padding.
        max_words: The most words in an answer.
        units: The size of `h` and of `o`.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.
        declines: Whether an answer may be empty, which means that the story does not give one.

    Call arguments:
        memory: The final memory, of shape `(batch, M)`.
        question: The question's vector, of shape `(batch, Q)`.
        words: A vector for each word of the story, of shape `(batch, sentences, words, D)`.
        matches: The dict that `WordMatching` returns for the story and the question.
        facts: Optional fact vectors of shape `(batch, sentences, F)`.
        attention: With `facts`, the memory's attention, of shape `(batch, passes, sentences)`.

    Returns:
        The state, which is a dict of tensors to pass to `score` or `generate`.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    matches = layers.WordMatching()(np.array([[[1, 7, 2]]]), np.array([[2]]))
    memory, question = keras.random.normal((1, 8)), keras.random.normal((1, 8))
    words = keras.random.normal((1, 1, 3, 6))

    decoder = layers.AttendingDecoder(vocabulary_size=3, max_words=4, units=8)
    ids, confidence = decoder.generate(decoder(memory, question, words, matches))
    assert set(np.array(ids[0])) <= {0, 1, 2, 7}
    ```
    """

    def __init__(
        self,
        vocabulary_size: int,
        max_words: int = 1,
        units: int = 128,
        kernel_regularizer: Any = None,
        *,
        declines: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, max_words, declines=declines, **kwargs)
        self.units = arguments.positive("units", units)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(
        self,
        memory_shape: Any,
        question_shape: Any,
        words_shape: Any,
        facts_shape: Any = None,
        attention_shape: Any = None,
    ) -> None:
        units, word_size = self.units, words_shape[-1]
        self._build_said(-(-units // 2))
        self.begin = small_projection(self, memory_shape[-1], units)
        self._build_gru(units, question_shape[-1], **both_penalties(self.kernel_regularizer))
        self.word_query = small_projection(self, units, word_size)
        self.steering = small_projection(self, units, 2)  # n and r
        if facts_shape is not None:
            key_size = fact_state_shapes(facts_shape, attention_shape)["fact_keys"][-1]
            self.fact_query = small_projection(self, units, key_size)
        self.combine = projection(self, units + word_size, units)
        self.widen = projection(self, units, 2 * units, activation="relu")
        self.narrow = small_projection(self, 2 * units, units)
        self.normalize = normalization(self, (None, None, units))
        self.classifier = small_projection(self, units, self.vocabulary_size, name="classifier")
        self.copying = small_projection(self, units, 2)  # g and u

    def call(
        self,
        memory: Any,
        question: Any,
        words: Any,
        matches: Matches,
        facts: Any = None,
        attention: Any = None,
    ) -> State:
        state = self._story_state(matches) | {
            "memory": self.begin(memory),
            "question": question,
            "words": ops.reshape(words, (ops.shape(words)[0], -1, words.shape[-1])),
            "numbers": matches["story"],
        }
        return state if facts is None else state | fact_state(facts, attention)

    def compute_output_spec(
        self,
        memory: Any,
        question: Any,
        words: Any,
        matches: Matches,
        facts: Any = None,
        attention: Any = None,
    ) -> State:
        batch = memory.shape[0]
        shapes = {
            "memory": (batch, self.units),
            "question": question.shape,
            "words": (batch, None, words.shape[-1]),
        }
        if facts is not None:
            shapes |= fact_state_shapes(facts.shape, attention.shape)
        numbers = keras.KerasTensor(matches["story"].shape, "int32")
        return self._state_spec(shapes, matches) | {"numbers": numbers}

    def _start(self, state: State) -> Carry:
        said = ops.zeros_like(in_one_row(state["story_ids"]), "float32")
        return state["memory"], said, ops.array(0, "int32")

    def _continue(self, state: State, previous: Any, carry: Carry) -> tuple[Any, Carry]:
        hidden, said, steps_taken = carry
        outputs, hidden = self._run_gru(state, previous, hidden)
        outputs += ops.expand_dims(state["memory"], 1)

        is_same = ops.equal(ops.expand_dims(previous, 2), in_one_row(state["story_ids"]))
        said = ops.minimum(said + ops.cumsum(ops.cast(is_same, "float32"), 1), 1)
        steps = steps_taken + ops.arange(ops.shape(previous)[1], dtype="int32")
        weights = self._attend(state, outputs, steps, said)

        seen = ops.matmul(ops.cast(weights, outputs.dtype), state["words"])
        outputs = self.combine(ops.concatenate([outputs, seen], -1))
        outputs = self.normalize(outputs + self.narrow(self.widen(outputs)))
        logits = self._logits(state, outputs, weights, previous)
        return logits, (hidden, said[:, -1:], steps[-1] + 1)

    def _attend(self, state: State, outputs: Any, steps: Any, said: Any) -> Any:
        """Returns α, of shape `(batch, steps, places)`."""
        batch, sentences, width = ops.shape(state["story_ids"])
        words, steering = state["words"], ops.cast(self.steering(outputs), "float32")
        query = self.word_query(outputs) / words.shape[-1] ** 0.5
        scores = ops.cast(ops.matmul(query, ops.swapaxes(words, 1, 2)), "float32")
        scores = ops.reshape(scores + steering[..., 1:] * said, (batch, -1, sentences, width))

        distances = ops.abs(steps[:, None] - ops.arange(width, dtype="int32"))
        scores -= (ops.softplus(steering[..., :1]) * ops.cast(distances, "float32"))[:, :, None]
        if "fact_keys" in state:
            by_fact = ops.matmul(self.fact_query(outputs), ops.swapaxes(state["fact_keys"], 1, 2))
            scores += ops.cast(by_fact + state["fact_prior"], "float32")[..., None]
        scores = ops.reshape(scores, (batch, -1, sentences * width))
        return softmax(ops.where(in_one_row(state["story_ids"]) > 0, scores, MASKED_LOGIT))

    def _logits(self, state: State, outputs: Any, weights: Any, previous: Any) -> Any:
        """Changes only the story's own words, because each pass over all the logits is costly."""
        ids, size = state["ids"], self.vocabulary_size
        batch, steps = ops.shape(previous)
        numbers = in_one_row(state["numbers"]) + ops.zeros_like(previous)[..., None]
        weights, numbers = (ops.reshape(x, (batch * steps, -1)) for x in (weights, numbers))
        shares = ops.reshape(sum_rows(weights, numbers, ops.shape(ids)[1]), (batch, steps, -1))
        copied = ops.log(shares + 1e-20)
        boost, unknown = ops.split(ops.cast(self.copying(outputs), "float32"), 2, -1)

        ids = ops.expand_dims(ids, 1)
        is_known = (ids > 0) & (ids < size)
        changes = ops.where(is_known, ops.softplus(boost + copied), 0.0)
        if not self.declines:  # Number 0 has id 0, which ends the answer.
            is_end = ops.equal(ops.arange(ops.shape(ids)[2]), 0)
            changes = ops.where(ops.equal(previous, 0)[..., None] & is_end, MASKED_LOGIT, changes)
        rows = ops.reshape(ops.arange(batch * steps, dtype="int32"), (batch, steps, 1))
        places = ops.reshape(rows * size + ops.where(is_known, ids, 0), (-1, 1))
        known = ops.ravel(ops.cast(self.classifier(outputs), "float32"))
        known = ops.scatter_update(known, places, ops.ravel(changes), "add")

        others = ops.where(ids >= size, unknown + copied, MASKED_LOGIT)
        return ops.concatenate([ops.reshape(known, (batch, steps, size)), others], -1)

    def _allowed(self, logits: Any, previous: Any) -> Any:
        return logits  # `_logits` has seen to it.

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }
