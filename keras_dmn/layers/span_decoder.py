from typing import Any

import keras
import numpy as np
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer, softmax
from keras_dmn.layers.decoder import State
from keras_dmn.layers.word_matching import take_rows
from keras_dmn.spans import END, NO_ANSWER, START, UNIT

# A span's score is the sum of two logits, which overstates the odds about twice.
_UNCALIBRATED = np.array([0.5, 0.0], "float32")
_LEAST_SHARE = 1e-6


@keras.saving.register_keras_serializable(package="keras_dmn")
class SpanDecoder(ExplicitMaskLayer):
    """Answers with a run of one sentence's tokens, with a choice such as "yes", or not at all.

        p(i, j) ∝ exp(start_i + end_j),  over the spans that lie within one sentence or choice
        s = the logit of the summed p of the spans that share half their tokens with the best
        confidence = σ(a s + b)

    `a` and `b` stand in the weight `calibration`, with one row for "no answer" and one for the
    rest. They are not trained: a model's `fit` sets them from its validation data.

    Args:
        max_tokens: The most tokens in an answer.

    Call arguments:
        passage: The tokens that `PassageReading` returns, as `(batch, tokens, 5)`.
        logits: Their logits as the answer's start and end, as `(batch, tokens, 2)`.

    Returns:
        The state, a dict that `score` and `generate` start from.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import SpanDecoder

    # "No answer", and then the tokens of sentence 1, "Ada ran".
    passage = np.array([[[0, -1, 0, 0, 1], [5, 1, 1, 0, 3], [6, 1, 1, 4, 7]]])
    decoder = SpanDecoder()
    state = decoder(passage, np.array([[[0.0, 0.0], [4.0, 4.0], [1.0, 1.0]]]))
    span, confidence = decoder.generate(state)
    print(span)  # The characters from 0 up to 3 of sentence 1.
    ```
    """

    def __init__(self, max_tokens: int = 48, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.max_tokens = arguments.positive("max_tokens", max_tokens)
        self.calibration = self.add_weight(
            name="calibration", shape=(2, 2), initializer="zeros", trainable=False, autocast=False
        )
        self.calibration.assign(np.stack([_UNCALIBRATED] * 2))
        self.built = True

    def call(self, passage: Any, logits: Any) -> State:
        return {"passage": passage, "logits": ops.cast(logits, "float32")}

    def score(self, state: State, answer: Any) -> tuple[Any, Any, Any]:
        """Predicts the right answer's first and last token.

        Args:
            state: What the layer returned.
            answer: The places where the answer stands, as `(batch, places, 3)`. A row holds the
                sentence's number and the first and past-the-last character, or zeros for padding.
                Of several places, the one that the reader likes best is taught.

        Returns:
            The `targets` as `(batch, 2)`, the `logits` as `(batch, 2, tokens)`, and `weights` like
            the targets. An answer that is not in the passage has targets of -1 and weights of 0.
        """
        first, last, is_found = self._tokens_of(state, answer)
        starts, ends = ops.unstack(state["logits"], 2, -1)
        scores = ops.where(is_found, take_rows(starts, first) + take_rows(ends, last), MASKED_LOGIT)
        best = ops.cast(ops.argmax(scores, 1), "int32")
        targets = ops.stack([take_rows(first, best), take_rows(last, best)], 1)
        targets = ops.where(ops.any(is_found, 1, keepdims=True), targets, -1)
        return targets, ops.swapaxes(state["logits"], 1, 2), ops.cast(targets >= 0, "float32") / 2

    def generate(self, state: State) -> tuple[Any, Any]:
        """Finds the likeliest answer.

        Args:
            state: What the layer returned.

        Returns:
            The answer as `(batch, 3)`, in the form of a row of `score`'s `answer`, and the
            confidence in it as `(batch,)`. The sentence's number is -1 where there is no answer.
        """
        first, last, odds = self._best(state)
        opening, closing = (take_rows(state["passage"], token) for token in (first, last))
        span = ops.stack([opening[:, UNIT], opening[:, START], closing[:, END]], 1)
        slope, bias = ops.unstack(ops.take(self.calibration, _answers(span[:, 0]), axis=0), 2, -1)
        return span, ops.sigmoid(slope * odds + bias)

    def judge(self, state: State, answer: Any) -> tuple[Any, Any, Any]:
        """Compares the likeliest answer with the right one, which is what calibration needs.

        Args:
            state: What the layer returned.
            answer: The right answer, as for `score`.

        Returns:
            Three tensors of shape `(batch,)`. They hold the row of `calibration` that applies, the
            logit `s`, and whether the answer shares half of its tokens with a right one.
        """
        first, last, odds = self._best(state)
        right_first, right_last, is_found = self._tokens_of(state, answer)
        agrees = _agree(first[:, None], last[:, None], right_first, right_last) & is_found
        return _answers(take_rows(state["passage"], first)[:, UNIT]), odds, ops.any(agrees, 1)

    def _tokens_of(self, state: State, answer: Any) -> tuple[Any, Any, Any]:
        unit, start, end = ops.split(ops.cast(answer, "int32"), 3, -1)
        tokens = ops.expand_dims(state["passage"], 1)
        is_inside = ops.equal(tokens[..., UNIT], unit) & ops.not_equal(unit, 0)
        is_inside = ops.cast(
            is_inside & (tokens[..., END] > start) & (tokens[..., START] < end), "int32"
        )
        first, count = ops.cast(ops.argmax(is_inside, -1), "int32"), ops.sum(is_inside, -1)
        return first, first + ops.maximum(count - 1, 0), count > 0

    def _best(self, state: State) -> tuple[Any, Any, Any]:
        units = state["passage"][..., UNIT]
        starts, ends = ops.unstack(state["logits"], 2, -1)
        batch, length = ops.shape(units)
        firsts = ops.repeat(ops.arange(length, dtype="int32"), self.max_tokens)
        lasts = firsts + ops.tile(ops.arange(self.max_tokens, dtype="int32"), [length])

        def at(values: Any, tokens: Any) -> Any:
            return ops.take(ops.pad(values, [(0, 0), (0, self.max_tokens)]), tokens, axis=1)

        is_span = ops.equal(at(units, firsts), at(units, lasts)) & ops.not_equal(
            at(units, firsts), 0
        )
        scores = ops.where(is_span, at(starts, firsts) + at(ends, lasts), MASKED_LOGIT)
        best = ops.argmax(scores, 1)
        first, last = ops.take(firsts, best), ops.take(lasts, best)
        agrees = _agree(first[:, None], last[:, None], firsts, lasts)
        probabilities = softmax(scores)
        near, far = (ops.sum(ops.where(x, probabilities, 0.0), 1) for x in (agrees, ~agrees))
        return first, last, ops.log(near + _LEAST_SHARE) - ops.log(far + _LEAST_SHARE)

    def compute_output_spec(self, passage: Any, logits: Any) -> State:
        return {
            "passage": keras.KerasTensor(passage.shape, passage.dtype),
            "logits": keras.KerasTensor(logits.shape, "float32"),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"max_tokens": self.max_tokens}


def _answers(unit: Any) -> Any:
    return ops.cast(ops.not_equal(unit, NO_ANSWER), "int32")


def _agree(first: Any, last: Any, other_first: Any, other_last: Any) -> Any:
    """Whether two spans have an F1 of at least one half."""
    shared = ops.minimum(last, other_last) - ops.maximum(first, other_first) + 1
    return 4 * shared >= (last - first + 1) + (other_last - other_first + 1)
