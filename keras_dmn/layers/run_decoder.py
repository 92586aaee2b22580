from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import has_fixed_shapes, small_projection
from keras_dmn.layers.copy_decoder import CopyDecoder
from keras_dmn.layers.decoder import Carry, State
from keras_dmn.layers.pointing_decoder import in_one_row
from keras_dmn.layers.word_matching import Matches

_KEY_SIZE = 8
# Keeps a run's place known once its first word lies two steps back.
_TRACE = 0.01


@keras.saving.register_keras_serializable(package="keras_dmn")
class RunDecoder(CopyDecoder):
    """A `CopyDecoder` that goes on copying until a name has ended, however many words it has.

        c_j = σ((C [m; q]) · (K w_j))
        p_t(word) = Σ_{j is that word} π_t−1(j − 1) c_j + (1 − Σ_j π_t−1(j − 1) c_j) p'_t(word)

    Here `c_j` says that word `j` of the story continues the one before it, `π_t−1(j)` is the
    probability that the answer's last word was copied from place `j`, and `p'_t` is what
    `CopyDecoder` would say. So where a name ends rests on its sentence, and not on how long the
    names in the training data were.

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
        words: A vector for each word of the story, of shape `(batch, sentences, words, D)`. It
            should tell of the word's neighbours, as those from `WordContext` do.
        matches: The dict that `WordMatching` returns for the story and the question.

    Returns:
        The state, which is a dict of tensors to pass to `score`, `generate` or `locate`.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    matches = layers.WordMatching()(np.array([[[1, 7, 8], [4, 2, 0]]]), np.array([[5, 2]]))
    memory, question = keras.random.normal((1, 8)), keras.random.normal((1, 8))
    facts, words = keras.random.normal((1, 2, 8)), keras.random.normal((1, 2, 3, 6))
    attention = keras.random.uniform((1, 4, 2))

    decoder = layers.RunDecoder(vocabulary_size=3, max_words=2)
    state = decoder(memory, question, facts, attention, words, matches)
    places, continues = decoder.locate(state, np.array([[7, 8]]))
    assert places[0, 0] == 1 and continues[0, 1]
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
        super().build(memory_shape, question_shape, facts_shape, attention_shape, words_shape)
        self.run_key = small_projection(self, words_shape[-1], _KEY_SIZE)
        self.run_query = small_projection(self, memory_shape[-1] + question_shape[-1], _KEY_SIZE)

    def call(
        self, memory: Any, question: Any, facts: Any, attention: Any, words: Any, matches: Matches
    ) -> State:
        query = 1 + self.run_query(ops.concatenate([memory, question], -1))
        logits = ops.cast(ops.sum(self.run_key(words) * query[:, None, None], -1), "float32")
        story = matches["story"]
        follows_word = (story > 0) & (ops.arange(ops.shape(story)[2]) > 0)
        continues = in_one_row(ops.where(follows_word, ops.sigmoid(logits), 0.0))
        state = super().call(memory, question, facts, attention, words, matches)
        return state | {"continues": continues}

    def compute_output_spec(self, memory: Any, *args: Any, **kwargs: Any) -> State:
        continues = keras.KerasTensor((memory.shape[0], 1, None), "float32")
        return super().compute_output_spec(memory, *args, **kwargs) | {"continues": continues}

    def locate(self, state: State, answer: Any) -> tuple[Any, Any]:
        """Finds where an answer's words were copied from.

        Args:
            state: What calling the layer returned.
            answer: The ids, of shape `(batch, words)`, with 0 for padding.

        Returns:
            Two tensors in the shape of `answer`. The first has each word's place in the flattened
            story, or -1 if it was not copied. The second says whether the word goes on with the
            run of the word before it.
        """
        answer, width = ops.cast(answer, "int32"), ops.shape(answer)[1]
        if not has_fixed_shapes():  # Each step costs a softmax, and most of them are padding.
            answer = answer[:, : ops.maximum(ops.max(ops.count_nonzero(answer, 1)), 1)]
        previous = ops.pad(answer, [(0, 0), (1, 0)])
        carry = self._start(state)
        entries = self._entries(state, self._think(state, previous, carry[0])[0])
        shares, _ = self._sources(state, previous, entries, carry[2:])
        places = ops.cast(ops.argmax(shares, -1), "int32")
        places = ops.where(ops.sum(shares, -1) > 0.5, places, -1)
        is_next = ops.equal(in_one_row(state["story_ids"]), previous[:, 1:, None])
        going_on = _one_word_on(shares[:, :-1]) * ops.cast(state["continues"] > 0, "float32")
        going_on = ops.sum(ops.where(is_next, going_on, 0.0), -1)
        rest = [(0, 0), (0, width - ops.shape(answer)[1])]
        return ops.pad(places[:, 1:] + 1, rest) - 1, ops.pad(going_on, rest) > 0.5

    def _start(self, state: State) -> Carry:
        trail = ops.zeros_like(state["continues"])
        entries = ops.pad(trail, [(0, 0), (0, 0), (self.vocabulary_size, 0)])
        return *super()._start(state), entries, trail

    def _continue(self, state: State, previous: Any, carry: Carry) -> tuple[Any, Carry]:
        outputs, hidden = self._think(state, previous, carry[0])
        entries = self._entries(state, outputs)
        afresh, said = self._logits(state, previous, outputs, entries, carry[1])
        shares, sources = self._sources(state, previous, entries, carry[2:])

        going_on = _one_word_on(shares) * state["continues"]
        ended = ops.relu(1 - ops.sum(going_on, -1, keepdims=True))
        going_on = ops.pad(going_on, [(0, 0), (0, 0), (self.vocabulary_size, 0)])
        probabilities = self._by_class(state, going_on) + ended * ops.exp(ops.log_softmax(afresh))
        return ops.log(probabilities + 1e-20), (hidden, said, *sources)

    def _sources(self, state: State, previous: Any, entries: Any, carry: Carry) -> tuple[Any, Any]:
        """Returns π for each of `previous`, from whether it began a run or went on with one.

        It looks only one step further back, so that all the steps can be computed together.
        """
        before, size = ops.concatenate([carry[0], entries[:, :-1]], 1), self.vocabulary_size
        in_vocabulary, in_story = before[..., :size], before[..., size:]
        word = ops.where(previous > 0, previous, -1)[..., None]
        is_word = ops.cast(ops.equal(in_one_row(state["story_ids"]), word), "float32")
        known = ops.where(ops.equal(ops.arange(size), word), in_vocabulary, 0.0)

        prior = ops.exp(ops.cast(state["fact_prior"], "float32"))[:, 0, :, None]
        prior = in_one_row(prior * ops.ones_like(state["story_ids"], "float32"))
        trail = is_word * (in_story + _TRACE * prior)
        trails = ops.concatenate([carry[1], trail[:, :-1]], 1)
        here = is_word * (in_story + _one_word_on(trails))
        total = ops.sum(here, -1, keepdims=True) + ops.sum(known, -1, keepdims=True)
        return ops.stop_gradient(here / (total + 1e-30)), (entries[:, -1:], trail[:, -1:])


def _one_word_on(by_place: Any) -> Any:
    return ops.pad(by_place, [(0, 0), (0, 0), (1, 0)])[..., :-1]
