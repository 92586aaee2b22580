"""Decides which examples each epoch of training sees, and in which batches."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_dmn import internals
from keras_dmn.preprocessing.batching import Batch, EncodedExamples, batch_dataset
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.training.callbacks import TASK_ACCURACY_PREFIX

# Short epochs let the balance follow validation closely.
_MOST_BALANCED_DRAWS = 45_000
_LEAST_WEIGHT, _HIGHEST_ERROR = 0.015, 0.2

Variation = Callable[[Batch, np.random.Generator], Batch]


class Epochs(keras.callbacks.Callback):
    """Draws each epoch's batches from the seed and the epoch's number.

    It is a callback because only callbacks are told that number, and how validation went.

    An epoch has every example once, shuffled a pool at a time. With `balance`, it instead draws
    from one pool, each task in proportion to √examples · (min(last validation error, 20%) + 1.5%).
    """

    def __init__(
        self,
        pools: Pools,
        batch_size: int,
        seed: int,
        shuffle: bool = True,
        balance: bool = False,
        variations: Sequence[Variation] = (),
    ) -> None:
        super().__init__()
        self._pools, self._batch_size = pools, batch_size
        self._shuffle, self._balance, self._variations = shuffle, balance, variations
        self._errors = np.full(len(pools.task_names), _HIGHEST_ERROR)
        self._seed, self._epoch = seed, 0
        self._rng = np.random.default_rng(self._seed)
        self.size = pools.example_count
        if balance:
            self.size = min(self.size, _MOST_BALANCED_DRAWS)
        numbers = range(1 if balance else len(pools))
        self._steps = sum(len(self._groups(pools[number], self._rng)) for number in numbers)

    def dataset(self) -> tf.data.Dataset:
        return batch_dataset(self._batches, self._steps, self._pools[0])

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._rng, self._epoch = np.random.default_rng([self._seed, epoch]), epoch
        if self.model:  # A resumed run must drop out what the whole run would have.
            internals.reseed_dropout(self.model, *self._rng.spawn(1))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.follow(logs)

    def follow(self, logs: Mapping[str, float]) -> None:
        """Takes the tasks' errors from an epoch's logs. Those not in them keep the top weight."""
        for number, task in enumerate(self._pools.task_names):
            if (accuracy := logs.get(TASK_ACCURACY_PREFIX + task)) is not None:
                self._errors[number] = min(1 - accuracy, _HIGHEST_ERROR)

    def _groups(self, pool: EncodedExamples, rng: np.random.Generator) -> list[np.ndarray]:
        rows = np.arange(len(pool))
        if self._balance:
            # In proportion to its size, a small task would hardly be seen beside a large one.
            sizes = np.bincount(pool.tasks)[pool.tasks]
            weights = (self._errors + _LEAST_WEIGHT)[pool.tasks] / np.sqrt(sizes)
            rows = rng.choice(rows, self.size, p=weights / weights.sum())
        return pool.group(rows, self._batch_size, rng if self._shuffle else None)

    def _batches(self) -> Iterator[Batch]:
        rng, count = self._rng, len(self._pools)
        order = rng.permutation(count) if self._shuffle else range(count)
        for number in [self._epoch % count] if self._balance else order:
            pool = self._pools[number]
            groups = self._groups(pool, rng)
            # Keras needs a fixed number of steps, and a random draw can make a batch more or fewer.
            steps = self._steps if self._balance else len(groups)
            for rows in itertools.islice(itertools.cycle(groups), steps):
                batch = pool.batch(rows)
                for vary in self._variations:
                    batch = vary(batch, rng)
                yield batch
