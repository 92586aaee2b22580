"""Callbacks that a model's `fit` adds before the caller's."""

import math
from collections.abc import Sequence
from typing import Any

import keras

TASK_ACCURACY_PREFIX = "val_accuracy/"


class KeepBestWeights(keras.callbacks.Callback):
    """Ends training with the weights of the epoch with the lowest validation loss."""

    def on_train_begin(self, logs: Any = None) -> None:
        self._best_loss = math.inf
        self._best_weights = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if logs.get("val_loss", math.inf) < self._best_loss:
            self._best_loss = logs["val_loss"]
            self._best_weights = self.model.get_weights()

    def on_train_end(self, logs: Any = None) -> None:
        if self._best_weights is not None:
            self.model.set_weights(self._best_weights)


class ReportTasks(keras.callbacks.Callback):
    """Adds each task's validation accuracy to the logs."""

    def __init__(self, task_names: Sequence[str]) -> None:
        super().__init__()
        self._task_names = task_names

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if "val_accuracy" in logs:
            for name, right, seen in zip(
                self._task_names, *self.model.accuracy.counts(), strict=False
            ):
                if seen:
                    logs[TASK_ACCURACY_PREFIX + name] = float(right / seen)
