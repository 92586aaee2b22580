"""Teaches a model about unknown words, by making some training words unknown."""

from typing import Self

import numpy as np

from keras_dmn.preprocessing.batching import Batch
from keras_dmn.preprocessing.id_examples import TEXTS, IdExamples
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.training.names import find_names

_RENAMED_EXAMPLES = 0.4
_BATCHES_WITH_FILLERS = 0.25  # Only some, because a filler widens its whole batch.
_MOST_FILLERS_PER_SENTENCE = 0.6
_DISTINCT_FILLERS = 6
_HIDDEN_COMMON_WORDS, _HIDDEN_OTHER_WORDS = 0.3, 0.05  # Against the rate of fillers.


class Disguise:
    """Renames names to unknown words, and puts unknown words that mean nothing into sentences.

    Args:
        examples: Training examples, from which the names are found.
        id_count: More than any id of the vocabulary or of a batch.
    """

    def __init__(self, examples: IdExamples, id_count: int) -> None:
        self._size = id_count + 1  # The last is no name, which an index of -1 relies on.
        self.is_name = np.zeros(self._size, bool)
        self.is_name[list(find_names(examples))] = True
        # A word that most sentences have says little about any of them.
        counts = np.bincount(examples.sentences.values, minlength=self._size)
        is_common = counts > len(examples.sentences.lengths) / 2
        hiding = np.where(is_common, _HIDDEN_COMMON_WORDS, _HIDDEN_OTHER_WORDS) * ~self.is_name
        hiding[0] = 0
        self._hiding = np.pad(hiding, (0, self._size))

    @classmethod
    def of(cls, pools: Pools, vocabulary_size: int) -> Self:
        examples = pools[0]
        assert isinstance(examples, IdExamples)
        return cls(examples, max(vocabulary_size, *(pools.highest[name] + 1 for name in TEXTS)))

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        count = len(batch["story"])
        batch = self.rename(batch, self._shares(count, rng), rng)
        if rng.random() < _BATCHES_WITH_FILLERS:
            batch = self.add_fillers(batch, _MOST_FILLERS_PER_SENTENCE * rng.random(count), rng)
        return batch

    def _shares(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.minimum(2 * rng.random(count), 1) * (rng.random(count) < _RENAMED_EXAMPLES)

    def _are_names(self, ids: np.ndarray, batch: Batch) -> np.ndarray:
        """Takes a row of ids for each example of `batch`."""
        return self.is_name[ids]

    def rename(self, batch: Batch, shares: np.ndarray, rng: np.random.Generator) -> Batch:
        """Makes about `shares` of each example's names unknown, wherever they occur in it."""
        count = len(shares)
        story, answer = batch["story"].reshape(count, -1), batch["answer"]
        # An answer with a name that the story lacks rests on what is known about these very names.
        is_told = (answer[:, :, None] == story[:, None]).any(2)
        shares = shares * ~(self._are_names(answer, batch) & ~is_told).any(1)

        # One random point on a circle for each pair of example and word, without a table of them.
        start, stride = rng.random((2, count, 1))
        renamed = {}
        for name in TEXTS:
            ids = batch[name].reshape(count, -1)
            is_chosen = self._are_names(ids, batch) & ((start + stride * ids) % 1 < shares[:, None])
            renamed[name] = (
                (ids + self._size * is_chosen).astype("int32").reshape(batch[name].shape)
            )
        return batch | renamed

    def add_fillers(self, batch: Batch, rates: np.ndarray, rng: np.random.Generator) -> Batch:
        """Adds an unknown word to about `rates` of each example's sentences, and hides a few."""
        story, rates = batch["story"], rates[:, None]
        is_hidden = rng.random(story.shape) < rates[..., None] * self._hiding[story]
        is_hidden &= ~(story[..., None] == batch["answer"][:, None, None]).any(-1)
        story = np.where(is_hidden, self._fillers(story.shape, rng), story)
        return batch | {
            "story": self._insert(story, batch["answer"], rates, rng),
            "question": self._insert(batch["question"][:, None], batch["answer"], rates, rng)[:, 0],
        }

    def _insert(
        self, sentences: np.ndarray, answer: np.ndarray, rates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        lengths = (sentences > 0).sum(-1, keepdims=True)
        gaps = (rng.random(lengths.shape) * (lengths + 1)).astype(int)
        # Of two unknown neighbours, nothing says which is the name. So a filler stands before a
        # renamed answer, unless that answer opens the sentence.
        neighbours = np.take_along_axis(sentences, np.maximum(gaps - 1, 0), -1)
        is_answer = (neighbours == answer[:, None]).any(-1, keepdims=True)
        is_ambiguous = is_answer & (neighbours >= self._size) & (gaps != 1)
        is_filled = (rng.random(gaps.shape) < rates[..., None]) & (lengths > 0) & ~is_ambiguous

        sentences = np.pad(sentences, [(0, 0), (0, 0), (0, 1)])
        places = np.arange(sentences.shape[-1])
        shifted = np.where(
            places == gaps, self._fillers(gaps.shape, rng), np.roll(sentences, 1, -1)
        )
        return np.where(is_filled & (places >= gaps), shifted, sentences)

    def _fillers(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return 2 * self._size + rng.integers(_DISTINCT_FILLERS, size=shape, dtype="int32")
