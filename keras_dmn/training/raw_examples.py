"""Turns the raw examples given to `fit` and `evaluate` into datasets of batches."""

import random
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from keras_dmn import arguments, limits
from keras_dmn.data.chunks import Chunk
from keras_dmn.data.splitting import split_by_story
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Batch, batch_dataset
from keras_dmn.preprocessing.pools import Pools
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
        examples, question = options["x"], model.require_preprocessor().question
        if isinstance(examples, tf.data.Dataset):
            examples = examples.cache()  # Fixes a shuffled dataset's order.
        options["x"], options["validation_data"] = split_by_story(examples, share, question)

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
    recipe, pools = model.recipe, _encode(model, options["x"], is_training=True)
    shuffle = bool(options.get("shuffle", True))
    balance = recipe.balances_tasks and shuffle and min(len(tasks), len(pools.task_names)) > 1
    id_count = max(model.require_preprocessor().vocabulary_size, pools.highest_id + 1)
    feed = TrainingFeed(
        pools,
        arguments.positive("batch_size", options["batch_size"] or recipe.batch_size),
        _seed(model),
        shuffle,
        balance,
        Disguise(pools[0], id_count) if recipe.disguises_words else None,
        model.has_word_facts,
    )
    if options["epochs"] is None:
        options["epochs"] = recipe.epochs(
            pools.example_count, feed.epoch_size, len(pools.task_names)
        )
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
    pools = _encode(model, examples, is_training=False)

    def groups(number: int) -> list[np.ndarray]:
        rows = np.arange(len(pools[number]))
        return pools[number].group(rows, batch_size or 128, by_words=model.has_word_facts)

    def batches() -> Iterator[Batch]:
        for number in range(len(pools)):
            yield from map(pools[number].batch, groups(number))

    count = sum(len(groups(number)) for number in range(len(pools)))
    return batch_dataset(batches, count, pools[0]), pools.task_names


def _encode(model: "MemoryNetwork", examples: Any, is_training: bool) -> Pools:
    preprocessor = model.require_preprocessor()
    found = preprocessor.read(examples, require_answers=True)
    usable = (check_answers(model, chunk, is_training) for chunk in found)
    pools = Pools(preprocessor.encode_blocks(usable, model.max_sentences, model.parser))
    if len(pools.task_names) > limits.MAX_TASKS:
        raise DataError(
            f'the data has {len(pools.task_names)} different values of "task", '
            f"and the limit is {limits.MAX_TASKS}."
        )
    return pools


def check_answers(model: "MemoryNetwork", chunk: Chunk, is_training: bool) -> Chunk:
    """Refuses examples that lack what this model has to learn from or be scored on."""
    if model.is_tagging:
        chunk.refuse(~chunk.is_tagged, 'the example has no "tags", and this model tags words.')
    if is_training and model.supervises_gates:
        supporting, passes = chunk.columns["supporting"], model.output["attention"].shape[1]
        counts = supporting.row_lengths()
        chunk.refuse(
            counts == 0,
            'the example has no "supporting" facts, from which supervised gates learn. '
            "Add them, or train without --supervise-gates.",
        )
        chunk.refuse(
            counts > passes,
            f"the example has more supporting facts than the model's {passes} passes.",
        )
        reach = chunk.words.story.row_lengths().numpy() - tf.reduce_min(supporting, 1).numpy()
        chunk.refuse(
            reach > (model.max_sentences or np.inf),
            f"the window of {model.max_sentences} sentences cuts off a supporting fact. "
            "Raise --max-sentences, or set it to none.",
        )
    return chunk
