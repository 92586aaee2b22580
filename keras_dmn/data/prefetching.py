"""Has the next part of the data made while the last is in use."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import tensorflow as tf

Item = TypeVar("Item")


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Stays one item ahead, on another thread. An error is raised where its item would be."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def prefetched(dataset: tf.data.Dataset, elements: int) -> tf.data.Dataset:
    """Reads a fixed number of elements ahead, with tf.data's autotuning off.

    Closing an iterator sometimes waits for the autotuning thread's next turn, which can double the
    time of an epoch.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.prefetch(elements).with_options(options)
