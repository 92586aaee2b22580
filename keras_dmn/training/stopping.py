"""Says which epoch is the best, and when there is nothing left to learn."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras

PERFECT_EPOCHS = 5
_PERFECT_ANSWERS = 1000  # A few examples can all be right by luck, so they need more epochs.

Logs = Mapping[str, float]


def best_epoch(epochs: Sequence[Logs], by: str | None = None) -> int:
    """Returns the index of the epoch that did best on the validation data.

    With `by="accuracy"`, the loss decides only among the epochs with the most right answers.
    """
    # A run that the first release began has no record of the penalty in its early epochs.
    knows_penalty = all("penalty" in logs for logs in epochs)

    def cost(logs: Logs) -> float:
        if "val_token_accuracy" in logs:  # A tagger's loss rises while its tags still get better.
            return 1 - logs["val_token_accuracy"]
        return logs["val_loss"] - (logs["penalty"] if knows_penalty else 0)

    ranks = [(-logs["val_accuracy"] if by == "accuracy" else 0, cost(logs)) for logs in epochs]
    return ranks.index(min(ranks))


def has_stayed_perfect(epochs: Sequence[Logs], model: Any, count: int = PERFECT_EPOCHS) -> bool:
    """Whether the last `count` epochs, or more if `model` validates on little, had no error."""
    examples = model.answer_kind.accuracy.example_count()
    count = max(count, math.ceil(_PERFECT_ANSWERS / max(examples, 1)))
    return [logs.get("val_accuracy") for logs in epochs[-count:]] == [1] * count


class ReportPenalty(keras.callbacks.Callback):
    """Adds the regularizers' part of `val_loss` to the logs, if the model has any."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        weights = [w for w in self.model.trainable_weights if w.regularizer is not None]
        if weights and "val_loss" in logs:
            logs["penalty"] = sum(float(w.regularizer(w)) for w in weights)


class _Watcher(keras.callbacks.Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        self._epochs: list[Logs] = []


class KeepBestWeights(_Watcher):
    """Ends training with the weights of the `best_epoch`."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if math.isfinite(logs.get("val_loss", math.nan)):
            self._epochs.append(dict(logs))
            if best_epoch(self._epochs) == len(self._epochs) - 1:
                self._best_weights = self.model.get_weights()

    def on_train_end(self, logs: Any = None) -> None:
        if self._epochs:
            self.model.set_weights(self._best_weights)


class StopWhenPerfect(_Watcher):
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if "val_accuracy" in logs:
            self._epochs.append(dict(logs))
            self.model.stop_training |= has_stayed_perfect(self._epochs, self.model)
