from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer
from keras_dmn.layers.word_embedding import WordEmbedding

State = dict[str, Any]
Carry = tuple[Any, ...]


class Decoder(ExplicitMaskLayer):
    """Scores a given answer, or writes the likeliest one a word at a time.

    Calling a decoder only gathers the `state` that `score` and `generate` start from, so a model's
    graph needs no answer. Id 0, which pads an answer, also ends it.

    A subclass defines `call`, `_start` and `_continue`. Its logits range over *classes*, which are
    the ids below `vocabulary_size` unless it overrides `_to_classes` and `_to_ids`.
    """

    declines = False  # Whether an answer may be empty.
    copies = False  # Whether it can also say any word of the story.

    def __init__(self, vocabulary_size: int, max_words: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = arguments.positive("vocabulary_size", vocabulary_size)
        self.max_words = arguments.positive("max_words", max_words)

    def score(self, state: State, answer: Any) -> tuple[Any, Any, Any]:
        """Predicts each word of an answer from the right words before it, for a loss or a metric.

        Args:
            state: What calling the layer returned.
            answer: The right ids, of shape `(batch, words)`, with 0 for padding. A row that starts
                with -1 says that the story gives no answer.

        Returns:
            A tuple `(targets, logits, weights)`. `targets` has the shape `(batch, steps)`, and
            holds the right class for each step. There is a step for each word and one for the
            answer's end, up to `max_words` in all. `logits` has the shape
            `(batch, steps, classes)`, in float32. `weights` has the shape of `targets`, and is 1 up
            to the answer's end and then 0. Where this layer cannot say the right word, the target
            is -1 and the weight is 0.

        Example:

        ```python
        import keras
        import numpy as np
        from keras_dmn import layers

        decoder = layers.AnswerDecoder(vocabulary_size=10, max_words=2)
        state = decoder(keras.random.normal((2, 8)), keras.random.normal((2, 8)))
        targets, logits, weights = decoder.score(state, np.array([[3, 4], [5, 0]]))
        classes = keras.ops.maximum(targets, 0)  # A loss refuses -1, even with a weight of 0.
        losses = keras.losses.sparse_categorical_crossentropy(classes, logits, from_logits=True)
        loss = keras.ops.sum(losses * weights)
        ```
        """
        has_none = ops.cast(answer, "int32")[:, :1] < 0
        answer = ops.maximum(ops.cast(answer, "int32"), 0)
        ids = ops.pad(answer, [(0, 0), (0, 1)])[:, : self.max_words]
        previous = ops.pad(answer, [(0, 0), (1, 0)])[:, : self.max_words]
        logits, _ = self._continue(state, previous, self._start(state))
        targets = self._to_classes(state, ids)

        length = ops.sum(ops.cast(answer > 0, "int32"), 1, keepdims=True)
        steps = ops.expand_dims(ops.arange(ops.shape(ids)[1]), 0)
        is_cut_off = (length > self.max_words) & ops.equal(steps, self.max_words - 1)
        targets = ops.where(is_cut_off, -1, targets)
        is_labelled = (length > 0) | (has_none & self.declines)
        weights = ops.cast(is_labelled & (steps <= length) & (targets >= 0), "float32")
        return targets, self._allowed(logits, previous), weights

    def generate(self, state: State) -> tuple[Any, Any]:
        """Writes an answer, by taking the likeliest word at each step.

        Args:
            state: What calling the layer returned.

        Returns:
            The answer's ids, of shape `(batch, max_words)` with 0 after its end, and the
            probability of the whole answer, of shape `(batch,)`.

        Example:

        ```python
        import keras
        from keras_dmn import layers

        decoder = layers.AnswerDecoder(vocabulary_size=10, max_words=2)
        state = decoder(keras.random.normal((2, 8)), keras.random.normal((2, 8)))
        ids, confidence = decoder.generate(state)
        assert ids.shape == (2, 2)
        ```
        """
        carry = self._start(state)
        nothing = ops.zeros_like(carry[0][:, :1], "int32")

        def is_unfinished(step: Any, previous: Any, *_: Any) -> Any:
            return (step < self.max_words) & (ops.equal(step, 0) | ops.any(previous > 0))

        def write(step: Any, previous: Any, answer: Any, confidence: Any, *carry: Any) -> Carry:
            logits, carry = self._continue(state, previous, carry)
            logits = ops.squeeze(self._allowed(logits, previous), 1)
            log_probability, best = ops.top_k(ops.log_softmax(logits, -1), 1)
            is_open = ops.equal(step, 0) | (previous > 0)
            ids = self._to_ids(state, ops.cast(best, "int32")) * ops.cast(is_open, "int32")
            answer += ids * ops.one_hot(step, self.max_words, dtype="int32")
            confidence *= ops.where(is_open, ops.exp(log_probability), 1)
            return step + 1, ids, answer, confidence, *carry

        answer = ops.tile(nothing, (1, self.max_words))
        start: Carry = (
            ops.array(0, "int32"),
            nothing,
            answer,
            ops.ones_like(nothing, "float32"),
            *carry,
        )
        # For one example, a loop's own cost counts, and most answers are a word and then the end.
        for _ in range(min(self.max_words, 2) if nothing.shape[0] == 1 else 0):
            start = write(*start)
        _, _, answer, confidence, *_ = ops.while_loop(is_unfinished, write, start)
        return answer, ops.squeeze(confidence, 1)

    def _build_said(self, size: int) -> None:
        """Makes the vectors of the words `y` that have been said."""
        self.said = WordEmbedding(self.vocabulary_size, size, dtype=self.dtype_policy)
        self.said.build((None, None))

    def _build_gru(self, units: int, question_size: int, **options: Any) -> None:
        """Makes the weights of `a_t = GRU([y_t−1; q], a_t−1)`."""
        self.gru = keras.layers.GRU(
            units, return_sequences=True, return_state=True, dtype=self.dtype_policy, **options
        )
        self.gru.build((None, None, self.said.units + question_size))

    def _run_gru(self, state: State, previous: Any, hidden: Any) -> tuple[Any, Any]:
        """Returns every step's `a`, and the last. One step is spared the cost of a loop."""
        inputs = [self.said(previous), _repeat_for_steps(state["question"], previous)]
        joined = ops.concatenate(inputs, -1)
        if joined.shape[1] != 1:
            return self.gru(joined, initial_state=[hidden])
        hidden = self.gru.cell(ops.squeeze(joined, 1), [hidden])[0]
        return ops.expand_dims(hidden, 1), hidden

    def _allowed(self, logits: Any, previous: Any) -> Any:
        return logits if self.declines else _never_empty(logits, previous)

    def _start(self, state: State) -> Carry:
        """Returns what the decoder carries from step to step. The first is `(batch, size)`."""
        raise NotImplementedError

    def _continue(self, state: State, previous: Any, carry: Carry) -> tuple[Any, Carry]:
        """Reads the ids `previous` `(batch, steps)`, and returns float32 logits after each."""
        raise NotImplementedError

    def _to_classes(self, state: State, ids: Any) -> Any:
        """Returns the class of each id, or -1 where it has none."""
        return ops.where(ids < self.vocabulary_size, ids, -1)

    def _to_ids(self, state: State, classes: Any) -> Any:
        return classes

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "max_words": self.max_words,
        }


def both_penalties(regularizer: Any) -> dict[str, Any]:
    """Returns the options that put `regularizer` on both of a GRU's matrices."""
    return {"kernel_regularizer": regularizer, "recurrent_regularizer": regularizer}


def _never_empty(logits: Any, previous: Any) -> Any:
    """Rules out the end of the answer where no word has come before it."""
    is_end = ops.equal(ops.arange(ops.shape(logits)[-1]), 0)
    return ops.where(ops.expand_dims(ops.equal(previous, 0), -1) & is_end, MASKED_LOGIT, logits)


def _repeat_for_steps(vector: Any, steps: Any) -> Any:
    """Repeats `vector` `(batch, size)` for each column of `steps` `(batch, steps)`."""
    return ops.expand_dims(vector, 1) * ops.expand_dims(ops.ones_like(steps, vector.dtype), -1)
