"""Callbacks that a model's `fit` adds before the caller's."""

import math
from collections.abc import Sequence
from typing import Any

import keras

from keras_dmn.answers.accuracy import AnswerAccuracy

TASK_ACCURACY_PREFIX = "val_accuracy/"


def users_callbacks(callbacks: Any) -> list[keras.callbacks.Callback]:
    """Lists callbacks, and tells those that watch one of our accuracies that higher is better.

    Keras knows that only of the metrics that were given to `compile`.
    """
    callbacks = (
        callbacks.callbacks if isinstance(callbacks, keras.callbacks.CallbackList) else callbacks
    )
    listed = keras.tree.flatten(callbacks or [])
    for callback in listed:
        name = str(getattr(callback, "monitor", "")).removeprefix("val_").partition("/")[0]
        if name in ("accuracy", "token_accuracy") and getattr(callback, "mode", None) == "auto":
            callback.mode = "max"
    return listed


class ReportTasks(keras.callbacks.Callback):
    """Adds each task's validation accuracy to the logs."""

    def __init__(self, accuracy: AnswerAccuracy, task_names: Sequence[str]) -> None:
        super().__init__()
        self._accuracy, self._task_names = accuracy, task_names

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if "val_accuracy" in logs:
            logs.update(task_accuracies(self._accuracy, self._task_names))


def task_accuracies(accuracy: AnswerAccuracy, task_names: Sequence[str]) -> dict[str, float]:
    """Returns each task's accuracy in the model's last evaluation, as logs."""
    counts = zip(task_names, *accuracy.counts(), strict=False)
    return {
        TASK_ACCURACY_PREFIX + name: float(right / seen) for name, right, seen in counts if seen
    }


class WarmUpAndDecay(keras.callbacks.Callback):
    """Raises the learning rate over the first 100 steps, and lowers it to 0 over the last 40%.

    The optimizer has its full rate again between epochs, so a saved model trains on from there.
    Once another callback sets the rate as an epoch begins, the rate is left to that one.

    Args:
        settling_steps: The rate also falls to 0 over so many last steps of each epoch that has at
            least four times as many. What is validated and saved then lacks the noise of a step.
    """

    def __init__(self, settling_steps: int = 0) -> None:
        super().__init__()
        self._settling_steps = settling_steps

    def on_train_begin(self, logs: Any = None) -> None:
        self._has_yielded = False

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch
        self._full_rate = self._rate()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._has_yielded |= batch == 0 and self._rate() != self._full_rate
        if self._has_yielded:
            return
        # A stream of unknown length has no steps to count, so it decays an epoch at a time.
        steps = self.params["steps"]
        done = (self._epoch + (batch / steps if steps else 0)) / self.params["epochs"]
        warm_up = min(100, (steps or math.inf) * self.params["epochs"] / 10)
        step = self._epoch * (steps or warm_up) + batch + 1
        share = min(1, step / warm_up, (1 - done) / 0.4)
        if steps and 0 < self._settling_steps <= steps / 4:
            share *= min(1, (steps - batch) / self._settling_steps)
        self.model.optimizer.learning_rate = self._full_rate * share

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not self._has_yielded:
            self.model.optimizer.learning_rate = self._full_rate

    def _rate(self) -> float:
        return float(self.model.optimizer.learning_rate.numpy())
