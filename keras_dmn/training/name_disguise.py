"""Teaches a model that a name may have any number of words, by changing that number."""

from collections import Counter

import numpy as np

from keras_dmn.preprocessing.batching import Batch
from keras_dmn.preprocessing.id_examples import IdExamples
from keras_dmn.preprocessing.shapes import FIRST_MARK_SHAPE, LOWER_CASE_SHAPE
from keras_dmn.training.disguise import Disguise

_EXAMPLES = 5000
_MOSTLY = 0.8
_BATCHES_WITH_NEW_LENGTHS = 0.3  # Only some, because a longer name widens its whole batch.
_CHANGES, _CHANGE_SHARES = [-1, 0, 1, 2], [0.2, 0.4, 0.3, 0.1]
_KINDS_OF_WORD = 61  # Words draw their change by their id's remainder, not each by itself.


class NameDisguise(Disguise):
    """A `Disguise` for batches with `shapes`, which also lengthens and shortens copied names."""

    def __init__(self, examples: IdExamples, id_count: int) -> None:
        super().__init__(examples, id_count)
        copied, opening = _copied_words(examples)
        self._is_copied, self._opens = np.zeros((2, self._size), bool)
        self._is_copied[copied], self._opens[opening] = True, True
        self.is_name |= self._is_copied
        self.is_name[examples.sentences.values[examples.shapes.values >= FIRST_MARK_SHAPE]] = False
        self._is_copied &= self.is_name

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        batch = super().__call__(batch, rng)
        return self.resize_names(batch, rng) if rng.random() < _BATCHES_WITH_NEW_LENGTHS else batch

    def resize_names(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """Drops a name's later word, or adds unknown words to it, wherever an example has it."""
        count = len(batch["story"])
        changes = rng.choice(_CHANGES, (count, _KINDS_OF_WORD), p=_CHANGE_SHARES)
        goes_first = rng.random((count, _KINDS_OF_WORD)) < 0.5
        # Two names that lose a word may become one, which only a copied answer survives.
        may_drop = self._is_copied[batch["answer"][:, :1] % self._size]
        resized = {}
        for name in ("story", "question", "answer"):
            ids = batch[name].reshape(count, -1)
            word = ids % self._size
            change = np.take_along_axis(changes, word % _KINDS_OF_WORD, 1)
            is_later_word = ~self._opens[word] & np.roll(self._is_copied[word], 1, 1)
            change = np.where(is_later_word & may_drop, change, np.maximum(change, 0))
            change *= self._is_copied[word] & (ids < 2 * self._size)
            kept = np.maximum(change, 0) * np.take_along_axis(goes_first, word % _KINDS_OF_WORD, 1)
            repeats = ((ids != 0) + change).reshape(batch[name].shape)
            (ids, word, kept), copy = _repeated([ids, word, kept], repeats)
            resized[name] = np.where(copy == kept, ids, word + (3 + copy) * self._size)
            if name == "story":
                resized["shapes"] = _repeated([batch["shapes"]], repeats)[0][0]
        return batch | resized

    def add_fillers(self, batch: Batch, rates: np.ndarray, rng: np.random.Generator) -> Batch:
        """Adds unknown words in lower case, except where they could be part of a name."""
        story, shapes = batch["story"], batch["shapes"]
        is_unclear = self.is_name[story % self._size] & (shapes == LOWER_CASE_SHAPE)
        is_unclear |= np.roll(is_unclear, -1, -1)
        in_name = self._is_copied[story % self._size] | (shapes >= FIRST_MARK_SHAPE)
        is_unclear |= in_name & np.roll(in_name, -1, -1)
        is_unclear |= (story[..., None] == batch["answer"][:, None, None, :-1]).any(-1) & np.roll(
            (story[..., None] == batch["answer"][:, None, None, 1:]).any(-1), -1, -1
        )
        lengths = (story > 0).sum(-1, keepdims=True)
        is_filled = np.arange(story.shape[-1]) == (rng.random(lengths.shape) * lengths).astype(int)
        is_filled &= (rng.random(lengths.shape) < rates[:, None, None]) & ~is_unclear
        (story, shapes), copy = _repeated([story, shapes], (story > 0) * (1 + is_filled))
        return batch | {
            "story": np.where(copy > 0, self._fillers(story.shape, rng), story),
            "shapes": np.where(copy > 0, LOWER_CASE_SHAPE, shapes),
        }


def _repeated(arrays: list[np.ndarray], repeats: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Repeats each entry along the last axis, and pads again. Also numbers each one's copies."""
    lengths, counts = repeats.sum(-1, keepdims=True), repeats.ravel()
    is_real = np.arange(max(lengths.max(), 1)) < lengths

    def padded(values: np.ndarray) -> np.ndarray:
        result = np.zeros(is_real.shape, "int32")
        result[is_real] = values
        return result

    copies = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return [padded(np.repeat(array.ravel(), counts)) for array in arrays], padded(copies)


def _copied_words(examples: IdExamples) -> tuple[list[int], list[int]]:
    """Returns the words that mostly stand within answers that are copied, and those that open one.

    The "of" in "Port of Leith" is not among them, because it mostly stands elsewhere.
    """
    rows = range(0, len(examples), -(-len(examples) // _EXAMPLES))
    stories = [
        [tuple(examples.sentences[n - 1].tolist()) for n in examples.stories[r]] for r in rows
    ]
    asked: Counter[tuple[int, ...]] = Counter()
    found: Counter[tuple[int, ...]] = Counter()
    for row, story in zip(rows, stories, strict=True):
        answer = tuple(examples.answers[row].tolist())
        asked[answer] += 1
        found[answer] += any(s[n : n + len(answer)] == answer for s in story for n in range(len(s)))
    names = {answer for answer in asked if answer and found[answer] >= _MOSTLY * asked[answer]}

    sizes = {len(name) for name in names}
    uses: Counter[int] = Counter()
    within: Counter[int] = Counter()
    for sentence in {sentence for story in stories for sentence in story}:
        runs = [(n, n + size) for size in sizes for n in range(len(sentence) - size + 1)]
        covered = {
            n for start, end in runs if sentence[start:end] in names for n in range(start, end)
        }
        uses.update(sentence)
        within.update(sentence[n] for n in covered)
    return [w for w in within if within[w] >= _MOSTLY * uses[w]], [name[0] for name in names]
