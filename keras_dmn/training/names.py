"""Finds, from training examples alone, the words that act as names.

A name matters only through where else it occurs, so renaming it throughout an example changes
nothing. Renaming a verb or a direction would make the example unanswerable.

A word is a candidate if, whenever it is needed, the story has it: when it is in the question, when
it is in the answer, or when it shares the last sentence about a name that is asked for, in which
case another sentence must have it too. Candidates are names if they stand in for each other between
the same two neighbours, which "the" and "of" do not.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from keras_dmn.preprocessing.id_examples import IdExamples
from keras_dmn.spans import NO_ANSWER

_EXAMPLES_PER_TASK = 2000
_ALWAYS = 0.99
_BEYOND_CHANCE = 1e-3
_OPEN_CLASS = 4  # So many candidates in one place need no further evidence.

_Texts = Iterable[tuple[list[int], Container[int]]]


class Example(NamedTuple):
    story: list[list[int]]
    mentions: Counter[int]
    question: list[int]
    answer: list[int]


def find_names(examples: IdExamples) -> set[int]:
    """Returns the ids that act as names in at least one task."""
    return {name for _, sample in samples(examples) for name in names_of(sample)}


def samples(examples: IdExamples) -> Iterator[tuple[int, list[Example]]]:
    """Yields each task's number, and enough of its examples to judge by."""
    has_answer = examples.answers.values[examples.answers.starts] != NO_ANSWER
    for task in range(len(examples.task_names)):
        if len(rows := np.flatnonzero((examples.tasks == task) & has_answer)):
            yield task, list(_read(examples, rows[:: -(-len(rows) // _EXAMPLES_PER_TASK)]))


def names_of(sample: list[Example], loosely: bool = False) -> set[int]:
    """With `loosely`, it leaves it to the caller to see that the words stand in for each other."""
    stories_with = Counter(word for example in sample for word in example.mentions)
    chance = defaultdict(float, {w: count / len(sample) for w, count in stories_with.items()})

    def names_in(texts: _Texts, open_class: int | None) -> set[int]:
        return _names_in(texts, chance, open_class, loosely)

    asked = names_in(((e.question, e.mentions.keys()) for e in sample), _OPEN_CLASS)
    answers = names_in(((e.answer, e.mentions.keys()) for e in sample), _OPEN_CLASS)
    return asked | answers | names_in(_last_sentences_about(asked, sample), None)


def _read(examples: IdExamples, rows: np.ndarray) -> Iterator[Example]:
    for row in rows:
        story = [examples.sentences[number - 1].tolist() for number in examples.stories[row]]
        mentions = Counter(word for sentence in story for word in set(sentence))
        yield Example(
            story, mentions, examples.questions[row].tolist(), examples.answers[row].tolist()
        )


def _last_sentences_about(
    names: set[int], sample: list[Example]
) -> Iterator[tuple[list[int], set[int]]]:
    for example in sample:
        asked = names.intersection(example.question)
        for sentence in reversed(example.story):
            if asked.intersection(sentence):
                yield sentence, {word for word in sentence if example.mentions[word] > 1}
                break


def _names_in(
    texts: _Texts, chance: dict[int, float], open_class: int | None, loosely: bool
) -> set[int]:
    """Takes pairs of a text and the words that the story has elsewhere."""
    uses: Counter[int] = Counter()
    hits: Counter[int] = Counter()
    places = defaultdict(set)
    for text, elsewhere in texts:
        uses.update(set(text))
        hits.update(word for word in set(text) if word in elsewhere)
        for before, word, after in zip([0, *text], text, [*text[1:], 0], strict=False):
            places[before, after].add(word)

    candidates = {word for word in hits if hits[word] >= _ALWAYS * uses[word]}

    def is_beyond_chance(words: set[int]) -> bool:
        return math.prod(chance[word] ** hits[word] for word in words) < _BEYOND_CHANCE

    certain = {word for word in candidates if is_beyond_chance({word})}
    names = set(certain) if loosely else set()
    for words in places.values():
        if open_class and len(words & candidates) >= open_class:
            names |= words & candidates
        elif loosely and words <= candidates and is_beyond_chance(words):
            names |= words  # Each is in most long stories anyway, but together they prove it.
        elif len(words & certain) > 1:
            names |= words & certain
    return names
