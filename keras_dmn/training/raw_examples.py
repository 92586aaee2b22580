"""Turns the raw examples given to `fit` and `evaluate` into datasets of batches."""

import random
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from keras_dmn import arguments, limits
from keras_dmn.data.splitting import split_by_story
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import EncodedExamples, batch_dataset
from keras_dmn.training import hardware
from keras_dmn.training.callbacks import ReportTasks, task_accuracies
from keras_dmn.training.disguise import Disguise
from keras_dmn.training.feed import TrainingFeed
from keras_dmn.training.text_or_ids import is_text

if TYPE_CHECKING:
    from keras_dmn.models.memory_network import MemoryNetwork


def prepare_fit(model: "MemoryNetwork", options: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments of Keras's `fit` with batches in place of raw examples."""
    options = dict(options)
    if options.get("validation_split") and options.get("validation_data") is None:
        share = arguments.fraction("validation_split", options.pop("validation_split"))
        examples = options["x"]
        if isinstance(examples, tf.data.Dataset):
            examples = examples.cache()  # Fixes a shuffled dataset's order.
        options["x"], options["validation_data"] = split_by_story(examples, share)

    tasks: list[str] = []
    if is_text(options.get("validation_data")):
        size = options.pop("validation_batch_size", None)
        options["validation_data"], tasks = evaluation_batches(
            model, options["validation_data"], size
        )
    callbacks: list[Any] = [ReportTasks(tasks)] if len(tasks) > 1 else []

    if is_text(options["x"]):
        feed = _feed(model, options, tasks)
        batches = feed.dataset().repeat() if options.get("steps_per_epoch") else feed.dataset()
        options |= {"x": batches, "batch_size": None, "shuffle": False}
        callbacks.append(feed)
    return options | {"callbacks": [*callbacks, *options["callbacks"]]}


def _feed(model: "MemoryNetwork", options: dict[str, Any], tasks: list[str]) -> TrainingFeed:
    recipe, examples = model.recipe, _encode(model, options["x"])
    shuffle = bool(options.get("shuffle", True))
    balance = recipe.balances_tasks and shuffle and min(len(tasks), len(examples.task_names)) > 1
    vocabulary_size = model.require_preprocessor().vocabulary_size
    feed = TrainingFeed(
        examples,
        arguments.positive("batch_size", options["batch_size"] or recipe.batch_size),
        _seed(model),
        shuffle,
        balance,
        Disguise(examples, vocabulary_size) if recipe.disguises_words else None,
    )
    if options["epochs"] is None:
        options["epochs"] = recipe.epochs(len(examples), feed.epoch_size, len(examples.task_names))
    if balance and options.get("initial_epoch"):
        model.evaluate(options["validation_data"], verbose=0)
        feed.follow(task_accuracies(model, tasks))
    return feed


def _seed(model: "MemoryNetwork") -> int:
    """Follows `keras.utils.set_random_seed`. Workers divide one order of examples among them."""
    strategy = getattr(model, "distribute_strategy", tf.distribute.get_strategy())
    return int.from_bytes(hardware.from_chief(strategy, random.randbytes(8)), "little")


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
