from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import MASKED_LOGIT, small_initializer, small_projection, softmax
from keras_dmn.layers.decoder import Carry, State
from keras_dmn.layers.pointing_decoder import (
    PointingDecoder,
    fact_state,
    fact_state_shapes,
    in_one_row,
)
from keras_dmn.layers.word_matching import Matches

_KEY_SIZE = 16
_SAID_SIZE = 32


@keras.saving.register_keras_serializable(package="keras_dmn")
class CopyDecoder(PointingDecoder):
    """Answers a word at a time, from the vocabulary or by copying a word of the story.

        a_0 = m,    a_t = GRU([y_t−1; q], a_t−1),    h_t = a_t + m
        word j of fact i scores   (A h_t)·(K w_ij) / 4 + log(2 Σ_passes g_i + 0.01)
                                  + (B h_t)·[F_i / 8; 0.3 log(g_i + 0.001); Σ_{k≤i} g_k]

    Here `m` is the memory, `q` is the question, `y_t` is the answer's word at step `t`, and `g_i`
    is the attention that fact `F_i` was given. One softmax covers both these scores and the
    vocabulary's scores `W h_t`. A word's probability is the sum over all of its entries, so a word
    that is in the story but not in the vocabulary can still be the answer. A learned function of
    `h_t` then raises or lowers the words that the answer already has.

    Calling the layer only gathers a state. Pass that state to `score` to train, or to `generate` to
    answer.

    Args:
        vocabulary_size: The number of ids that can be said without copying, counting the id of
            padding.
        max_words: The most words in an answer.
        declines: Whether an answer may be empty, which means that the story does not give one.

    Call arguments:
        memory: The final memory, of shape `(batch, units)`.
        question: The question's vector, of shape `(batch, units)`.
        facts: Fact vectors of shape `(batch, sentences, units)`.
        attention: The memory's attention, of shape `(batch, passes, sentences)`.
        words: A vector for each word of the story, of shape `(batch, sentences, words, D)`.
        matches: The dict that `WordMatching` returns for the story and the question.

    Returns:
        The state, which is a dict of tensors to pass to `score` or `generate`.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2, 3], [4, 2, 0]]])
    question_ids = np.array([[5, 2]])
    matches = layers.WordMatching()(story, question_ids)
    memory, question = keras.random.normal((1, 8)), keras.random.normal((1, 8))
    facts, words = keras.random.normal((1, 2, 8)), keras.random.normal((1, 2, 3, 6))
    attention = keras.random.uniform((1, 4, 2))

    decoder = layers.CopyDecoder(vocabulary_size=3, max_words=2)
    ids, confidence = decoder.generate(decoder(memory, question, facts, attention, words, matches))
    assert ids.shape == (1, 2)
    ```
    """

    def build(
        self,
        memory_shape: Any,
        question_shape: Any,
        facts_shape: Any,
        attention_shape: Any,
        words_shape: Any,
    ) -> None:
        units = memory_shape[-1]
        starts = {f"{part}_initializer": small_initializer() for part in ("kernel", "recurrent")}
        self._build_said(_SAID_SIZE)
        self._build_gru(units, question_shape[-1], **starts)
        self.classifier = small_projection(self, units, self.vocabulary_size)
        self.word_key = small_projection(self, words_shape[-1], _KEY_SIZE, use_bias=False)
        self.word_query = small_projection(self, units, _KEY_SIZE)
        self.fact_query = small_projection(self, units, facts_shape[-1] + 2 * attention_shape[1])
        self.repetition = small_projection(self, units, 1)

    def call(
        self, memory: Any, question: Any, facts: Any, attention: Any, words: Any, matches: Matches
    ) -> State:
        keys = ops.reshape(self.word_key(words), (ops.shape(memory)[0], -1, _KEY_SIZE))
        state = {"memory": memory, "question": question, "word_keys": keys}
        return state | fact_state(facts, attention) | self._story_state(matches)

    def compute_output_spec(
        self, memory: Any, question: Any, facts: Any, attention: Any, words: Any, matches: Matches
    ) -> State:
        shapes = fact_state_shapes(facts.shape, attention.shape) | {
            "memory": memory.shape,
            "question": question.shape,
            "word_keys": (memory.shape[0], None, _KEY_SIZE),
        }
        return self._state_spec(shapes, matches)

    def _start(self, state: State) -> Carry:
        said = ops.pad(ops.zeros_like(state["ids"], "float32"), [(0, 0), (self.vocabulary_size, 0)])
        return state["memory"], said

    def _continue(self, state: State, previous: Any, carry: Carry) -> tuple[Any, Carry]:
        outputs, hidden = self._think(state, previous, carry[0])
        entries = self._entries(state, outputs)
        logits, said = self._logits(state, previous, outputs, entries, carry[1])
        return logits, (hidden, said)

    def _think(self, state: State, previous: Any, hidden: Any) -> tuple[Any, Any]:
        """Returns each step's `h`, and the GRU's last state."""
        outputs, hidden = self._run_gru(state, previous, hidden)
        return outputs + ops.expand_dims(state["memory"], 1), hidden

    def _entries(self, state: State, outputs: Any) -> Any:
        """Returns each step's softmax over the vocabulary and then the story's places."""
        batch, sentences, width = ops.shape(state["story_ids"])
        steps = ops.shape(outputs)[1]
        by_word = ops.matmul(self.word_query(outputs) / 4, ops.swapaxes(state["word_keys"], 1, 2))
        by_fact = ops.matmul(self.fact_query(outputs), ops.swapaxes(state["fact_keys"], 1, 2))
        by_fact = ops.expand_dims(by_fact + state["fact_prior"], -1)
        pointing = ops.reshape(by_word, (batch, steps, sentences, width)) + by_fact
        pointing = ops.cast(ops.reshape(pointing, (batch, steps, -1)), "float32")
        pointing = ops.where(in_one_row(state["story_ids"]) > 0, pointing, MASKED_LOGIT)
        known = ops.cast(self.classifier(outputs), "float32")
        return softmax(ops.concatenate([known, pointing], -1))

    def _logits(
        self, state: State, previous: Any, outputs: Any, entries: Any, said: Any
    ) -> tuple[Any, Any]:
        """Returns the classes' logits, and how often each class has been said by the end."""
        just_said = ops.where(previous > 0, self._to_classes(state, previous), -1)
        just_said = ops.equal(ops.expand_dims(just_said, -1), ops.arange(ops.shape(said)[1]))
        said = ops.expand_dims(said, 1) + ops.cumsum(ops.cast(just_said, "float32"), 1)
        logits = ops.log(self._by_class(state, entries) + 1e-20)
        logits += 3 * ops.cast(self.repetition(outputs), "float32") * ops.minimum(said, 1)
        return logits, said[:, -1]

    def _by_class(self, state: State, entries: Any) -> Any:
        batch, steps = ops.shape(entries)[:2]
        count = self.vocabulary_size + ops.shape(state["ids"])[1]
        own = ops.tile(ops.arange(self.vocabulary_size, dtype="int32")[None, None], (batch, 1, 1))
        classes = ops.concatenate([own, in_one_row(state["story_classes"])], -1)
        classes += count * ops.reshape(ops.arange(batch * steps, dtype="int32"), (batch, steps, 1))
        summed = ops.segment_sum(ops.ravel(entries), ops.ravel(classes), batch * steps * count)
        return ops.reshape(summed, (batch, steps, count))
