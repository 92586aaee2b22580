from typing import Any

import keras
import numpy as np
from keras import ops

from keras_dmn import limits


class AnswerAccuracy(keras.metrics.Metric):
    """The share of answers in which every word is right, counted for each task.

    Every teacher-forced step is right exactly when greedy decoding writes the right answer.
    """

    def __init__(self, name: str = "accuracy") -> None:
        super().__init__(name=name, dtype="float32")
        self.right = self.add_variable((limits.MAX_TASKS,), "zeros", name="right")
        self.seen = self.add_variable((limits.MAX_TASKS,), "zeros", name="seen")

    def update_state(self, targets: Any, logits: Any, weights: Any, task: Any = None) -> None:
        """Takes what `Decoder.score` returns, and each example's task number."""
        is_scored = weights > 0
        is_wrong = _is_wrong(targets, logits, weights)
        right = ops.cast(ops.any(is_scored, 1) & ~ops.any(is_wrong, 1), "float32")
        task = ops.zeros_like(right, "int32") if task is None else task
        self.right.assign_add(ops.segment_sum(right, task, limits.MAX_TASKS))
        self.seen.assign_add(ops.segment_sum(ops.ones_like(right), task, limits.MAX_TASKS))

    def result(self) -> Any:
        return ops.divide_no_nan(ops.sum(self.right), ops.sum(self.seen))

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the numbers of right answers and of examples, by task number."""
        return self.right.numpy().astype(int), self.seen.numpy().astype(int)

    def example_count(self) -> int:
        return int(self.counts()[1].sum())


class TokenAccuracy(keras.metrics.Mean):
    """The share of words that get the right tag."""

    def __init__(self, name: str = "token_accuracy") -> None:
        super().__init__(name=name, dtype="float32")

    def update_state(self, targets: Any, logits: Any, weights: Any) -> None:
        # Given rows, Keras would weigh a word by the width of its batch.
        is_right, is_word = ~_is_wrong(targets, logits, weights), ops.not_equal(targets, 0)
        super().update_state(ops.ravel(is_right), ops.ravel(is_word))


def _is_wrong(targets: Any, logits: Any, weights: Any) -> Any:
    differs = ops.not_equal(ops.cast(ops.argmax(logits, -1), "int32"), targets)
    return (targets < 0) | (differs & (weights > 0))
