"""Turns the raw examples given to `fit` and `evaluate` into datasets of batches."""

import random
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from keras_dmn import arguments, limits
from keras_dmn.answers.kind import AnswerKind
from keras_dmn.data.chunks import Chunk
from keras_dmn.data.splitting import split_by_story
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Batch, batch_dataset
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.training import hardware
from keras_dmn.training.callbacks import ReportTasks, task_accuracies
from keras_dmn.training.epochs import Epochs, Variation
from keras_dmn.training.extra_loss import ExtraLoss
from keras_dmn.training.recipe import Recipe
from keras_dmn.training.text_or_ids import is_text


class Trainee(Protocol):
    """What training needs of a model."""

    recipe: Recipe
    answer_kind: AnswerKind
    extra_losses: tuple[ExtraLoss, ...]

    def make_encoder(self) -> Encoder: ...

    def variations(self, pools: Pools) -> list[Variation]: ...

    def evaluate(self, x: Any, *, verbose: int) -> Any: ...


def with_batches(model: Trainee, options: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments of Keras's `fit` with batches in place of raw examples."""
    options = dict(options)
    if options.get("validation_split") and options.get("validation_data") is None:
        share = arguments.fraction("validation_split", options.pop("validation_split"))
        examples, question = options["x"], model.make_encoder().question
        if isinstance(examples, tf.data.Dataset):
            examples = examples.cache()  # Fixes a shuffled dataset's order.
        options["x"], options["validation_data"] = split_by_story(examples, share, question)

    tasks: list[str] = []
    if is_text(options.get("validation_data")):
        size = options.pop("validation_batch_size", None)
        options["validation_data"], tasks = evaluation_batches(
            model, options["validation_data"], size
        )
    callbacks: list[Any] = (
        [ReportTasks(model.answer_kind.accuracy, tasks)] if len(tasks) > 1 else []
    )

    if is_text(options["x"]):
        epochs = _epochs(model, options, tasks)
        batches = epochs.dataset().repeat() if options.get("steps_per_epoch") else epochs.dataset()
        options |= {"x": batches, "batch_size": None, "shuffle": False}
        callbacks.append(epochs)
    return options | {"callbacks": [*callbacks, *options["callbacks"]]}


def evaluation_batches(
    model: Trainee, examples: Any, batch_size: int | None
) -> tuple[tf.data.Dataset, list[str]]:
    """Returns batches that hold each example once, and the name of each task number."""
    pools = _encode(model, examples, is_training=False)

    def groups(number: int) -> list[np.ndarray]:
        rows = np.arange(len(pools[number]))
        return pools[number].group(rows, batch_size or model.recipe.answer_batch_size)

    def batches() -> Iterator[Batch]:
        for number in range(len(pools)):
            yield from map(pools[number].batch, groups(number))

    count = sum(len(groups(number)) for number in range(len(pools)))
    return batch_dataset(batches, count, pools[0]), pools.task_names


def _epochs(model: Trainee, options: dict[str, Any], tasks: list[str]) -> Epochs:
    recipe, pools = model.recipe, _encode(model, options["x"], is_training=True)
    shuffle = bool(options.get("shuffle", True))
    balance = recipe.balances_tasks and shuffle and min(len(tasks), len(pools.task_names)) > 1
    epochs = Epochs(
        pools,
        arguments.positive("batch_size", options["batch_size"] or recipe.batch_size),
        _seed(model),
        shuffle,
        balance,
        model.variations(pools),
    )
    if options["epochs"] is None:
        options["epochs"] = recipe.epochs(pools.example_count, epochs.size, len(pools.task_names))
    if balance and options.get("initial_epoch"):
        model.evaluate(options["validation_data"], verbose=0)
        epochs.follow(task_accuracies(model.answer_kind.accuracy, tasks))
    return epochs


def _seed(model: Trainee) -> int:
    """Follows `keras.utils.set_random_seed`. Workers divide one order of examples among them."""
    strategy = getattr(model, "distribute_strategy", tf.distribute.get_strategy())
    return int.from_bytes(hardware.from_chief(strategy, random.randbytes(8)), "little")


def _encode(model: Trainee, examples: Any, is_training: bool) -> Pools:
    def usable(chunk: Chunk) -> Chunk:
        model.answer_kind.check(chunk, is_training)
        for loss in model.extra_losses if is_training else ():
            loss.check(chunk)
        return chunk

    encoder = model.make_encoder()
    pools = encoder.pools(map(usable, encoder.read(examples, require_answers=True)))
    if len(pools.task_names) > limits.MAX_TASKS:
        raise DataError(
            f'the data has {len(pools.task_names)} different values of "task", '
            f"and the limit is {limits.MAX_TASKS}."
        )
    return pools
