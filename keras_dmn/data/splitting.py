"""Holds out validation examples so that no story falls on both sides."""

import collections
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk, chunks
from keras_dmn.data.tables import Examples, Table, tables
from keras_dmn.errors import DataError
from keras_dmn.text import tokenizer

_MOST_COMPARED = 300_000  # Comparing stories takes memory for each.


def split_by_story(
    examples: Any, share: float = 0.1, question: str | None = None
) -> tuple[Examples, Examples]:
    """Returns training and validation examples, with about `share` of each task in the second.

    A story that continues another counts as the same story, and in very large data so does any
    that opens alike. The choice rests on the stories' words and not on their order, but `examples`
    must come in the same order each time that it is read.
    """
    source = Examples(lambda: tables(examples, question))
    is_part = np.concatenate([np.zeros(0, bool), *(table.is_part for table in tables(source))])
    choose = _by_opening if (~is_part).sum() > _MOST_COMPARED else _by_whole_story
    is_chosen = choose(source, share)
    if is_chosen.all() or not is_chosen.any():
        raise DataError(
            "the data has too few different stories to keep some for validation. "
            "Add stories, or give validation data separately."
        )
    # The parts of a held-out example would give it away, and are not themselves validated on.
    is_held_out = np.pad(is_chosen, (1, 0))[np.cumsum(~is_part, dtype="int32")]
    train, validation = (
        Examples(functools.partial(_select, source, keep))
        for keep in (~is_held_out, is_held_out & ~is_part)
    )
    return train, validation


def _by_whole_story(examples: Examples, share: float) -> np.ndarray:
    whole_stories = {hashes[-1] for chunk in chunks(examples) for hashes in _prefix_hashes(chunk)}
    stories, tasks = [], []
    for chunk in chunks(examples):
        stories += [next(filter(whole_stories.__contains__, h)) for h in _prefix_hashes(chunk)]
        task_hashes = tf.strings.to_hash_bucket_fast(chunk.columns["task"], 2**62).numpy()
        tasks += task_hashes[~chunk.is_part].tolist()
    held_out = _choose_stories(stories, tasks, share)
    return np.array([story in held_out for story in stories], bool)


def _by_opening(examples: Examples, share: float) -> np.ndarray:
    is_chosen = []
    for chunk in chunks(examples):
        openings = tf.gather(chunk.words.story.values, chunk.words.story.row_starts())
        is_chosen.append(_sentence_hashes(openings)[~chunk.is_part] < share * 2**62)
    return np.concatenate(is_chosen)


def _sentence_hashes(sentences: tf.RaggedTensor) -> np.ndarray:
    folded = tf.strings.reduce_join(sentences.with_values(tokenizer.fold(sentences.values)), 1)
    return tf.strings.to_hash_bucket_fast(folded, 2**62).numpy().astype("uint64")


def _prefix_hashes(chunk: Chunk) -> Iterator[list[int]]:
    """Yields, for each whole example, a hash of its first sentence, of its first two, and so on."""
    hashes = _sentence_hashes(chunk.words.story.values)
    stories = np.split(hashes, chunk.words.story.row_splits.numpy()[1:-1])
    for story in itertools.compress(stories, ~chunk.is_part):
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


def _select(examples: Examples, keep: np.ndarray) -> Iterator[Table]:
    start = 0
    for table in tables(examples):
        rows = np.flatnonzero(keep[start : start + len(table)])
        start += len(table)
        if len(rows):
            yield table.take(rows)
