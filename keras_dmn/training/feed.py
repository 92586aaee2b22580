"""Decides which examples each epoch of training sees, and in which batches."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_dmn.preprocessing.batching import Batch, EncodedExamples, batch_dataset
from keras_dmn.training.callbacks import TASK_ACCURACY_PREFIX
from keras_dmn.training.disguise import Disguise

# Short epochs let the balance follow validation closely.
_MOST_BALANCED_DRAWS = 45_000
_LEAST_WEIGHT, _HIGHEST_ERROR = 0.015, 0.2


class TrainingFeed(keras.callbacks.Callback):
    """Draws each epoch's batches from the seed and the epoch's number.

    An epoch has every example once. With `balance`, it instead draws each example in proportion to
    min(its task's last validation error, 20%) + 1.5%.
    """

    def __init__(
        self,
        examples: EncodedExamples,
        batch_size: int,
        seed: int,
        shuffle: bool = True,
        balance: bool = False,
        disguise: Disguise | None = None,
    ) -> None:
        super().__init__()
        self._examples, self._batch_size = examples, batch_size
        self._shuffle, self._balance, self._disguise = shuffle, balance, disguise
        self._errors = np.full(len(examples.task_names), _HIGHEST_ERROR)
        self._seed = seed
        self._rng = np.random.default_rng(self._seed)
        self.epoch_size = min(len(examples), _MOST_BALANCED_DRAWS) if balance else len(examples)
        self._steps = len(self._groups(self._rng))

    def dataset(self) -> tf.data.Dataset:
        return batch_dataset(self._batches, self._steps)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._rng = np.random.default_rng([self._seed, epoch])
        (dropout_rng,) = self._rng.spawn(1)
        # A model file lacks dropout's random state, which a resumed run needs to find again.
        for variable in self.model.non_trainable_variables if self.model else []:
            if variable.name == "seed_generator_state":
                variable.assign([dropout_rng.integers(2**31), 0])

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.follow(logs)

    def follow(self, logs: Mapping[str, float]) -> None:
        """Takes the tasks' errors from an epoch's logs. Those not in them keep the top weight."""
        for number, task in enumerate(self._examples.task_names):
            if (accuracy := logs.get(TASK_ACCURACY_PREFIX + task)) is not None:
                self._errors[number] = min(1 - accuracy, _HIGHEST_ERROR)

    def _groups(self, rng: np.random.Generator) -> list[np.ndarray]:
        rows = np.arange(len(self._examples))
        if self._balance:
            weights = (self._errors + _LEAST_WEIGHT)[self._examples.tasks]
            rows = rng.choice(rows, self.epoch_size, p=weights / weights.sum())
        return self._examples.group(rows, self._batch_size, rng if self._shuffle else None)

    def _batches(self) -> Iterator[Batch]:
        rng = self._rng
        # Keras needs a fixed number of steps, and a random draw can make a batch more or fewer.
        for rows in itertools.islice(itertools.cycle(self._groups(rng)), self._steps):
            batch = self._examples.batch(rows)
            yield self._disguise(batch, rng) if self._disguise else batch
