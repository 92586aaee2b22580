"""Trains on a dataset that has no end, by encoding a part of it at a time."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.datasets import is_endless
from keras_dmn.data.prefetching import prefetched
from keras_dmn.data.tables import Examples, first_examples, tables
from keras_dmn.preprocessing.batching import Batch

_TABLES_IN_A_PART = 16
_MOST_COUNTED = 100_000


def is_stream(examples: Any, needed: int, question: str | None) -> bool:
    """Whether a dataset never ends, or may not: its length is unknown, and no end is in sight."""
    if not isinstance(examples, tf.data.Dataset):
        return False
    if examples.cardinality() != tf.data.UNKNOWN_CARDINALITY:
        return is_endless(examples)
    most = min(needed, _MOST_COUNTED)
    opening = first_examples(examples, most + 1, question)
    return int(opening.reduce(0, lambda count, _: count + 1)) > most


def stream_batches(
    examples: tf.data.Dataset,
    needed: int,
    question: str | None,
    batches_of: Callable[[Examples, bool], tf.data.Dataset],
) -> tf.data.Dataset:
    """Returns endless batches, of which the first hold the dataset's first `needed` examples.

    `batches_of` takes a part of the examples, and whether it is the first.
    """
    used = first_examples(examples.repeat(), needed, question)

    def parts() -> Iterator[Examples]:
        found = iter(tables(used))
        while part := list(itertools.islice(found, _TABLES_IN_A_PART)):
            yield Examples(part.copy)

    # The first part is encoded now, so that a mistake in it is raised as itself.
    rest = parts()
    first = batches_of(next(rest, Examples(list)), True)
    rest.close()  # type: ignore[attr-defined]

    def batches() -> Iterator[Batch]:
        later = (batches_of(part, False) for part in itertools.islice(parts(), 1, None))
        for dataset in itertools.chain([first], later):
            for batch in dataset.as_numpy_iterator():
                yield {"sample_weight": np.ones(len(batch["task"]), "float32")} | batch

    signature = first.element_spec | {"sample_weight": tf.TensorSpec([None], tf.float32)}
    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return prefetched(dataset.repeat(), 2)
