"""Holds out validation examples so that no story falls on both sides."""

import collections
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk, chunks, to_dataset
from keras_dmn.errors import DataError
from keras_dmn.preprocessing import tokenizer


def split_by_story(examples: Any, share: float = 0.1) -> tuple[tf.data.Dataset, tf.data.Dataset]:
    """Returns training and validation examples, with about `share` of each task in the second.

    A story that continues another counts as the same story. The choice rests on the stories' words
    and not on their order, but `examples` must come in the same order each time that it is read.
    """
    whole_stories = {hashes[-1] for chunk in chunks(examples) for hashes in _prefix_hashes(chunk)}
    stories, tasks = [], []
    for chunk in chunks(examples):
        stories += [next(filter(whole_stories.__contains__, h)) for h in _prefix_hashes(chunk)]
        tasks += tf.strings.to_hash_bucket_fast(chunk.columns["task"], 2**62).numpy().tolist()
    held_out = _choose_stories(stories, tasks, share)
    is_held_out = np.array([story in held_out for story in stories])
    if not is_held_out.any():
        raise DataError(
            "the data has too few different stories to keep some for validation. "
            "Add stories, or give validation data separately."
        )
    train, validation = (
        to_dataset(functools.partial(_select, examples, keep), int(keep.sum()))
        for keep in (~is_held_out, is_held_out)
    )
    return train, validation


def _prefix_hashes(chunk: Chunk) -> Iterator[list[int]]:
    """Yields, for each story, a hash of its first sentence, of its first two, and so on."""
    sentences = chunk.words.story.values
    folded = tf.strings.reduce_join(sentences.with_values(tokenizer.fold(sentences.values)), 1)
    hashes = tf.strings.to_hash_bucket_fast(folded, 2**62).numpy().astype("uint64")
    for story in np.split(hashes, chunk.words.story.row_splits.numpy()[1:-1]):
        weights = np.cumprod(np.full(len(story), 0x9E3779B97F4A7C15, "uint64"))
        yield np.cumsum(story * weights).tolist()


def _choose_stories(stories: list[int], tasks: list[int], share: float) -> set[int]:
    totals = collections.Counter(tasks)
    sizes: dict[int, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    for story, task in zip(stories, tasks, strict=True):
        sizes[story][task] += 1

    chosen = set()
    taken: collections.Counter[int] = collections.Counter()
    for story, size in sorted(sizes.items()):
        is_needed = any(taken[task] < share * totals[task] for task in size)
        # One story that has most of a task's questions has to stay in training.
        fits = all(taken[task] + size[task] <= (1 + share) / 2 * totals[task] for task in size)
        if is_needed and fits:
            chosen.add(story)
            taken += size
    return chosen


def _select(examples: Any, keep: np.ndarray) -> Iterator[dict[str, Any]]:
    start = 0
    for chunk in chunks(examples):
        rows = np.flatnonzero(keep[start : start + len(chunk)])
        start += len(chunk)
        yield {name: tf.gather(column, rows) for name, column in chunk.columns.items()}
