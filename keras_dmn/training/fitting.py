"""Turns the raw examples given to `fit` and `evaluate` into datasets of batches."""

import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn import arguments
from keras_dmn.data.datasets import is_endless, own_batch_size
from keras_dmn.data.splitting import split_by_story
from keras_dmn.data.tables import first_examples
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Batch, batch_dataset
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.training import hardware
from keras_dmn.training.callbacks import ReportTasks, task_accuracies
from keras_dmn.training.class_weights import ClassWeights
from keras_dmn.training.encoding import Trainee, encode
from keras_dmn.training.epochs import Epochs
from keras_dmn.training.priors import set_priors
from keras_dmn.training.streams import is_stream, stream_batches
from keras_dmn.training.text_or_ids import is_text


def with_batches(model: Trainee, options: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments of Keras's `fit` with batches in place of raw examples."""
    options = dict(options)
    if is_text(options["x"]):
        options["batch_size"] = options["batch_size"] or own_batch_size(options["x"])
        options["x"] = labelled(options["x"], options.pop("y"), options.pop("sample_weight", None))
    if options.get("validation_split") and options.get("validation_data") is None:
        share = arguments.fraction("validation_split", options.pop("validation_split"))
        examples, question = options["x"], model.make_encoder().question
        if is_endless(examples):
            raise DataError("a dataset that never ends cannot be split. Give `validation_data`.")
        if isinstance(examples, tf.data.Dataset):
            examples = examples.cache()  # Fixes a shuffled dataset's order.
        options["x"], options["validation_data"] = split_by_story(examples, share, question)

    tasks: list[str] = []
    if is_text(validation := options.get("validation_data")):
        size, steps = (options.pop(f"validation_{name}", None) for name in ("batch_size", "steps"))
        if steps:  # Keras counts them in training's batches, unless they have a size of their own.
            size = size or own_batch_size(validation) or options["batch_size"]
        options["validation_data"], tasks = evaluation_batches(model, validation, size, steps)
    callbacks: list[Any] = (
        [ReportTasks(model.answer_kind.accuracy, tasks)] if len(tasks) > 1 else []
    )

    if is_text(options["x"]):
        if (batches := _stream(model, options)) is None:
            callbacks.append(epochs := _epochs(model, options, tasks))
            batches = epochs.dataset()
            batches = batches.repeat() if options.get("steps_per_epoch") else batches
        options |= {"x": batches, "batch_size": None, "shuffle": False, "class_weight": None}
    return options | {"callbacks": [*callbacks, *options["callbacks"]]}


def labelled(x: Any, y: Any, sample_weight: Any) -> Any:
    return x if y is None and sample_weight is None else (x, y, sample_weight)


def for_steps(
    model: Trainee, examples: Any, batch_size: int | None, steps: int | None
) -> tuple[Any, int]:
    """Returns the examples of the first `steps` batches, and the size of those.

    Our own batches go by length, so their first few would hold only the shortest stories.
    """
    batch_size = batch_size or own_batch_size(examples) or model.recipe.answer_batch_size
    batch_size = arguments.positive("batch_size", batch_size)
    if steps is not None:
        count = arguments.positive("steps", steps) * batch_size
        examples = first_examples(examples, count, model.make_encoder().question)
    return examples, batch_size


def evaluation_batches(
    model: Trainee, examples: Any, batch_size: int | None, steps: int | None = None
) -> tuple[tf.data.Dataset, list[str]]:
    """Returns batches that hold each example once, and the name of each task number."""
    examples, size = for_steps(model, examples, batch_size, steps)
    pools = encode(model, examples, is_training=False)

    def groups(number: int) -> list[np.ndarray]:
        return pools[number].group(np.arange(len(pools[number])), size)

    def batches() -> Iterator[Batch]:
        for number in range(len(pools)):
            yield from map(pools[number].batch, groups(number))

    count = sum(len(groups(number)) for number in range(len(pools)))
    return batch_dataset(batches, count, pools[0]), pools.task_names


def training_batches(model: Trainee, examples: Any, batch_size: int | None) -> tf.data.Dataset:
    """Returns an epoch's batches, which are drawn anew each time that they are read."""
    options = {"batch_size": batch_size or own_batch_size(examples)}
    return _draws(model, _training_pools(model, examples, {}), options, _seed(model)).dataset()


def _stream(model: Trainee, options: dict[str, Any]) -> tf.data.Dataset | None:
    if not options.get("steps_per_epoch"):
        return None
    question = model.make_encoder().question
    steps = arguments.positive("steps_per_epoch", options["steps_per_epoch"])
    needed = steps * (options["epochs"] or sys.maxsize) * _batch_size(model, options)
    if not is_stream(options["x"], needed, question):
        return None
    if options["epochs"] is None:
        raise DataError("the recipe has no number of epochs for endless data. Give `epochs`.")
    seeds, given = random.Random(_seed(model)), dict(options)

    def batches_of(part: Any, is_first: bool) -> tf.data.Dataset:
        pools = _training_pools(model, part, given, reports=is_first)
        return _draws(model, pools, given, seeds.getrandbits(64)).dataset()

    return stream_batches(options["x"], needed, question, batches_of)


def _epochs(model: Trainee, options: dict[str, Any], tasks: list[str]) -> Epochs:
    recipe, pools = model.recipe, _training_pools(model, options["x"], options)
    shuffle = bool(options.get("shuffle", True))
    balance = recipe.balances_tasks and shuffle and min(len(tasks), len(pools.task_names)) > 1
    epochs = _draws(model, pools, options, _seed(model), balance)
    if options["epochs"] is None:
        options["epochs"] = recipe.epochs(pools.example_count, epochs.size, len(pools.task_names))
    if balance and options.get("initial_epoch"):
        model.evaluate(options["validation_data"], verbose=0)
        epochs.follow(task_accuracies(model.answer_kind.accuracy, tasks))
    return epochs


def _training_pools(
    model: Trainee, examples: Any, options: dict[str, Any], reports: bool = True
) -> Pools:
    weigh = ClassWeights(options["class_weight"]) if options.get("class_weight") else None
    pools = encode(model, examples, True, weigh, reports)
    if weigh and reports:
        weigh.report()
    set_priors(model, pools)
    return pools


def _draws(
    model: Trainee, pools: Pools, options: dict[str, Any], seed: int, balance: bool = False
) -> Epochs:
    size, shuffle = _batch_size(model, options), bool(options.get("shuffle", True))
    return Epochs(pools, size, seed, shuffle, balance, model.variations(pools))


def _batch_size(model: Trainee, options: dict[str, Any]) -> int:
    return arguments.positive("batch_size", options["batch_size"] or model.recipe.batch_size)


def _seed(model: Trainee) -> int:
    """Follows `keras.utils.set_random_seed`. Workers divide one order of examples among them."""
    strategy = getattr(model, "distribute_strategy", tf.distribute.get_strategy())
    return int.from_bytes(hardware.from_chief(strategy, random.randbytes(8)), "little")
