from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn.answers.calibration import Calibrate, Tally
from keras_dmn.answers.kind import AnswerKind, Scored, Tensors
from keras_dmn.answers.sentences import SentenceAnswers
from keras_dmn.spans import NO_ANSWER

if TYPE_CHECKING:
    from keras_dmn.preprocessing.encoder import Encoded


_LEAST_GATE = 0.2


class SpanAnswers(SentenceAnswers):
    """Answers that are cut from a sentence as typed, are one of `choices`, or are declined."""

    def __init__(self, decoder: keras.Layer, choices: Sequence[str]) -> None:
        super().__init__(decoder)
        self._choices = list(choices)
        self._tally = Tally()
        self.metrics.append(self._tally)

    def targets(self, x: Tensors, y: Any) -> Any:
        return AnswerKind.targets(self, x, y)

    def update_metrics(self, scored: Scored, x: Tensors, y: Any, outputs: Tensors) -> None:
        super().update_metrics(scored, x, y, outputs)
        group, odds, is_right = self.decoder.judge(outputs["state"], self.targets(x, y))
        self._tally.update_state(group, odds, is_right, task=x.get("task"))

    def callbacks(self) -> list[keras.callbacks.Callback]:
        return [Calibrate(self._tally, self.decoder)]

    def evidence(self, outputs: Tensors) -> Any:
        """Adds the answer's own sentence to the memory's, and gives none without an answer."""
        unit, likely = outputs["answer"][:, :1], super().evidence(outputs)
        holds_answer = ops.equal(ops.cumsum(ops.ones_like(likely, "int32"), 1), unit)
        # Where the reader has found the answer elsewhere, a mere best guess supports nothing.
        is_guess = (outputs["attention"][:, -1] < _LEAST_GATE) & (unit > 0)
        return (holds_answer | (likely & ~is_guess)) & ops.not_equal(unit, NO_ANSWER)

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        import tensorflow as tf  # A model of ids must work without it.

        unit, start, end = tf.unstack(outputs["answer"], 3, 1)
        is_copied, column = unit > 0, tf.maximum(unit - 1, 0)
        sentence = tf.gather(outputs["sentences"], column, batch_dims=1)
        start, end = (tf.where(is_copied, place, 0) for place in (start, end))
        copied = tf.strings.substr(sentence, start, end - start, "UTF8_CHAR")
        chosen = tf.gather(["", *self._choices], tf.maximum(NO_ANSWER - unit, 0))
        span = tf.stack([tf.gather(outputs["places"], column, batch_dims=1), start, end], 1)
        return {
            "answer": tf.where(is_copied, copied, chosen),
            "answerable": unit != NO_ANSWER,
            "span": tf.where(is_copied[:, None], span, -1),
        }
