"""Turns the raw examples given to `fit` and `evaluate` into datasets of batches."""

import random
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from keras_dmn import arguments, limits
from keras_dmn.data.splitting import split_by_story
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Batch, EncodedExamples, batch_dataset
from keras_dmn.training.callbacks import ReportTasks

if TYPE_CHECKING:
    from keras_dmn.models.memory_network import MemoryNetwork


def prepare_fit(
    model: "MemoryNetwork",
    x: Any,
    batch_size: int | None,
    options: dict[str, Any],
    is_text: Callable[[Any], bool],
) -> tuple[Any, int | None, dict[str, Any], list[keras.callbacks.Callback]]:
    """Returns `x`, `batch_size` and the options for Keras's `fit`, and the callbacks they need."""
    options, callbacks = dict(options), []
    if options.get("validation_split") and options.get("validation_data") is None:
        share = arguments.fraction("validation_split", options.pop("validation_split"))
        x = x.cache() if isinstance(x, tf.data.Dataset) else x  # Fixes a shuffled dataset's order.
        x, options["validation_data"] = split_by_story(x, share)
    if is_text(options.get("validation_data")):
        size = options.pop("validation_batch_size", None) or batch_size
        options["validation_data"], tasks = evaluation_batches(
            model, options["validation_data"], size
        )
        if len(tasks) > 1:
            callbacks.append(ReportTasks(tasks))
    if is_text(x):
        size = arguments.positive("batch_size", batch_size or model.recipe.batch_size)
        feed = TrainingFeed(_encode(model, x), size, options.get("shuffle", True))
        x, batch_size = feed.dataset(), None
        if options.get("steps_per_epoch"):
            x = x.repeat()
        options["shuffle"] = False
        callbacks.append(feed)
    return x, batch_size, options, callbacks


def evaluation_batches(
    model: "MemoryNetwork", examples: Any, batch_size: int | None
) -> tuple[tf.data.Dataset, list[str]]:
    """Returns batches that hold each example once, and the name of each task number."""
    encoded = _encode(model, examples)
    groups = encoded.group(np.arange(len(encoded)), batch_size or 128)
    return batch_dataset(lambda: map(encoded.batch, groups), len(groups)), encoded.task_names


def _encode(model: "MemoryNetwork", examples: Any) -> EncodedExamples:
    encoded = model.require_preprocessor().encode_all(examples, model.max_sentences)
    if len(encoded.task_names) > limits.MAX_TASKS:
        raise DataError(
            f'the data has {len(encoded.task_names)} different values of "task", '
            f"and the limit is {limits.MAX_TASKS}."
        )
    return encoded


class TrainingFeed(keras.callbacks.Callback):
    """Draws each epoch's batches. An epoch's draw depends only on the seed and its number."""

    def __init__(self, examples: EncodedExamples, batch_size: int, shuffle: bool) -> None:
        super().__init__()
        self._examples, self._batch_size, self._shuffle = examples, batch_size, shuffle
        self._seed = random.getrandbits(64)  # `keras.utils.set_random_seed` sets this generator.
        self._rng = np.random.default_rng(self._seed)
        self._steps = len(examples.group(np.arange(len(examples)), batch_size))

    def dataset(self) -> tf.data.Dataset:
        return batch_dataset(self._batches, self._steps)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._rng = np.random.default_rng([self._seed, epoch])

    def _batches(self) -> Iterator[Batch]:
        rng = self._rng if self._shuffle else None
        rows = np.arange(len(self._examples))
        return map(self._examples.batch, self._examples.group(rows, self._batch_size, rng))
