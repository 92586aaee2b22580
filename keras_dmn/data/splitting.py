"""Holds out validation examples so that no story falls on both sides."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk, chunks
from keras_dmn.data.spool import Spool
from keras_dmn.data.tables import Examples, Table, tables
from keras_dmn.errors import DataError
from keras_dmn.text import numbered, tokenizer

_MOST_COMPARED = 300_000  # Comparing stories takes memory for each.


class _Hashes(NamedTuple):
    """Those of a chunk's whole examples."""

    prefixes: np.ndarray  # For each story, of its first sentence, of its first two, and so on.
    splits: np.ndarray  # Where each story starts in `prefixes`, and where the last ends.
    tasks: np.ndarray


def split_by_story(
    examples: Any, share: float = 0.1, question: str | None = None
) -> tuple[Examples, Examples]:
    """Returns training and validation examples, with about `share` of each task in the second.

    A story that continues another counts as the same story, and in very large data so does any
    that opens alike. The choice rests on the stories' words and not on their order, but `examples`
    must come in the same order each time that it is read.
    """
    source = Examples(lambda: tables(examples, question))
    return divided(source, *choose(chunks(source), share))


def divided(
    source: Examples, is_part: np.ndarray, is_chosen: np.ndarray
) -> tuple[Examples, Examples]:
    """Takes the examples that `choose` has seen, and what it returned."""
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


def choose(found: Iterable[Chunk], share: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    """Returns which examples are parts, and which of the others are held out."""
    is_part, by_opening, count = [], [], 0
    compared = Spool[_Hashes]()
    for chunk in found:
        is_part.append(chunk.is_part)
        rows, story_splits = np.flatnonzero(~chunk.is_part), chunk.numbered.story.row_splits.numpy()
        if (count := count + len(rows)) > _MOST_COMPARED:
            openings = _sentence_hashes(chunk, story_splits[rows])
        else:
            sentences, splits = numbered.ranges(story_splits, rows)
            hashes = _sentence_hashes(chunk, sentences)
            tasks = tf.strings.to_hash_bucket_fast(chunk.columns["task"], 2**62).numpy()
            compared.append(_Hashes(_prefixes(hashes, splits), splits, tasks[rows]))
            openings = hashes[splits[:-1]]
        by_opening.append(openings < share * 2**62)
    is_too_large = count > _MOST_COMPARED
    is_chosen = np.concatenate(by_opening) if is_too_large else _by_whole_story(compared, share)
    return np.concatenate(is_part), is_chosen


def _by_whole_story(hashes: Iterable[_Hashes], share: float) -> np.ndarray:
    """Knows each story by the shortest whole story that it starts with."""
    whole = np.unique(np.concatenate([part.prefixes[part.splits[1:] - 1] for part in hashes]))
    stories, tasks = [], []
    for part in hashes:
        nearest = np.minimum(np.searchsorted(whole, part.prefixes), len(whole) - 1)
        matches = np.flatnonzero(whole[nearest] == part.prefixes)
        stories += part.prefixes[matches[np.searchsorted(matches, part.splits[:-1])]].tolist()
        tasks += part.tasks.tolist()
    held_out = _choose_stories(stories, tasks, share)
    return np.array([story in held_out for story in stories], bool)


def _sentence_hashes(chunk: Chunk, sentences: np.ndarray) -> np.ndarray:
    """Hashes the folded words of `sentences`, which number those of all the stories."""
    # A sentence's text says what its words are, unless the data gives those itself.
    texts = (
        sentences
        if "words" in chunk.columns
        else chunk.numbered.sentences.values.numpy()[sentences]
    )
    _, firsts, places = np.unique(texts, return_index=True, return_inverse=True)
    words = chunk.story_words.take(sentences[firsts])
    owners = np.repeat(np.arange(len(firsts), dtype="int32"), np.diff(words.splits))
    folded = tf.gather(tokenizer.fold(words.spellings), words.numbers)
    joined = tf.strings.unsorted_segment_join(folded, owners, len(firsts))
    return tf.strings.to_hash_bucket_fast(joined, 2**62).numpy().astype("uint64")[places]


def _prefixes(sentence_hashes: np.ndarray, splits: np.ndarray) -> np.ndarray:
    starts = np.repeat(splits[:-1], np.diff(splits))
    places = np.arange(len(starts)) - starts
    weights = np.cumprod(np.full(places.max(initial=0) + 1, 0x9E3779B97F4A7C15, "uint64"))
    sums = np.pad(np.cumsum(sentence_hashes * weights[places]), (1, 0))
    return sums[1:] - sums[starts]


def _choose_stories(stories: list[int], tasks: list[int], share: float) -> set[int]:
    totals = collections.Counter(tasks)
    chosen = set()
    taken: collections.Counter[int] = collections.Counter()
    pairs = sorted(zip(stories, tasks, strict=True))
    for story, own in itertools.groupby(pairs, lambda pair: pair[0]):
        size = collections.Counter(task for _, task in own)
        is_needed = any(taken[task] < share * totals[task] for task in size)
        # One story that has most of a task's questions has to stay in training.
        fits = all(taken[task] + size[task] <= (1 + share) / 2 * totals[task] for task in size)
        if is_needed and fits:
            chosen.add(story)
            taken += size
            if all(taken[task] >= share * total for task, total in totals.items()):
                break
    return chosen


def _select(examples: Examples, keep: np.ndarray) -> Iterator[Table]:
    start = 0
    for table in tables(examples):
        rows = np.flatnonzero(keep[start : start + len(table)])
        start += len(table)
        if len(rows):
            yield table.take(rows)
