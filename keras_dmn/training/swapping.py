"""Keeps a model from learning stories by heart, by swapping names that are interchangeable."""

from collections import Counter, defaultdict
from typing import Self

import numpy as np

from keras_dmn.preprocessing.batching import Batch
from keras_dmn.preprocessing.id_examples import TEXTS, IdExamples
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.training.names import Example, names_of, samples

_COMMONEST = 12  # So many names and answers are enough to see whether they depend on each other.
_MOST_DEPENDENCE = 4  # Without any, the measure is about 1.


class SwapNames:
    """Shuffles the names of each group among themselves, in another way for each example.

    Args:
        groups: For each task's number, the sorted ids of each group of names.
    """

    def __init__(self, groups: dict[int, list[np.ndarray]]) -> None:
        self.groups = groups

    @classmethod
    def of(cls, pools: Pools, answer_ids: int) -> Self:
        """A name that the model can answer with, below `answer_ids`, only becomes another such."""
        examples = pools[0]
        assert isinstance(examples, IdExamples)
        groups = {}
        for task, sample in samples(examples):
            parts = (np.split(g, [np.count_nonzero(g < answer_ids)]) for g in find_groups(sample))
            groups[task] = [names for pair in parts for names in pair if len(names) > 1]
        return cls(groups)

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        texts = [batch[name].reshape(len(batch[name]), -1).copy() for name in TEXTS]
        story, _, answer = texts
        is_untold = ~(answer[:, :, None] == story[:, None]).any(2)
        for task in np.unique(batch["task"]):
            for names in self.groups.get(task, ()):
                # An answer with a name that the story lacks rests on what is known about that name.
                is_free = (batch["task"] == task) & ~(np.isin(answer, names) & is_untold).any(1)
                shuffled = rng.permuted(np.tile(names, (len(story), 1)), axis=1)
                for ids in texts:
                    rows, places = np.nonzero(np.isin(ids, names) & is_free[:, None])
                    ids[rows, places] = shuffled[rows, np.searchsorted(names, ids[rows, places])]
        return batch | {
            name: ids.reshape(batch[name].shape) for name, ids in zip(TEXTS, texts, strict=True)
        }


def find_groups(sample: list[Example]) -> list[np.ndarray]:
    """Returns the groups of names, such as people and places, within which any may be any other."""
    groups = _by_slot(sample, names_of(sample, loosely=True))
    return [np.sort(g) for g in groups if len(g) > 1 and _dependence(sample, g) < _MOST_DEPENDENCE]


def _by_slot(sample: list[Example], names: set[int]) -> list[list[int]]:
    """A name joins the group whose gaps in sentences it mostly fills. The commonest come first."""
    slots: dict[int, Counter[tuple[int, int]]] = defaultdict(Counter)
    for sentence, count in Counter(tuple(s) for e in sample for s in e.story).items():
        frame = hash(tuple(0 if word in names else word for word in sentence))
        for place, word in enumerate(sentence):
            if word in names:
                slots[word][frame, place] += count

    leaders: dict[tuple[int, int], int] = {}
    groups = defaultdict(list)
    for name, own in sorted(slots.items(), key=lambda item: -item[1].total()):
        votes: Counter[int] = Counter()
        for slot, count in own.items():
            votes[leaders.get(slot, name)] += count
        ((leader, _),) = votes.most_common(1)
        groups[leader].append(name)
        leaders |= {slot: leader for slot in own if slot not in leaders}
    return list(groups.values())


def _dependence(sample: list[Example], group: list[int]) -> float:
    """Says how much other answers depend on which of the names an example has.

    "Hungry" and "tired" fill the same gaps, but only one leads to the kitchen. The measure is χ²
    for each degree of freedom.
    """
    names, members = group[:_COMMONEST], set(group)
    others = [e for e in sample if e.answer and members.isdisjoint(e.answer)]
    answers = [word for word, _ in Counter(e.answer[0] for e in others).most_common(_COMMONEST)]
    counts = np.zeros((len(answers), len(names)))
    for e in others:
        if e.answer[0] in answers:
            counts[answers.index(e.answer[0])] += [name in e.mentions for name in names]
    expected = np.outer(counts.sum(1), counts.sum(0)) / max(counts.sum(), 1)
    chi_squared = np.sum((counts - expected) ** 2 / np.maximum(expected, 1))
    return float(chi_squared / max((len(answers) - 1) * (len(names) - 1), 1))
