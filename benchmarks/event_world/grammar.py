"""Expands phrasings: `(either|or)`, `[optional]`, `{slot}`, and `*verb` for a verb to inflect."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, TypeVar

Item = TypeVar("Item")
Slots = Mapping[str, str | Callable[[], str]]


def load(name: str) -> dict[str, Any]:
    return json.loads((Path(__file__).parent / f"{name}.json").read_text(encoding="utf-8"))


WORDS = load("words") | load("nouns")
PARTS = load("parts")
PHRASINGS = load("events") | load("asides") | load("questions") | load("facts")
PHRASINGS |= load("custody") | load("counts") | load("scenes")


@cache
def words(key: str, held_out: bool) -> list[str]:
    return [word for i, word in enumerate(WORDS[key]) if (i % 5 == 4) == held_out]


@cache
def phrasings(key: str, held_out: bool) -> list[str]:
    """Holds out the fourth phrasing and every eighth after it, so short lists give one too."""
    texts = PHRASINGS[key]
    # A phrasing is repeated to make it commoner, and then belongs to training.
    held = {text for text in texts[3::8] if texts.count(text) == 1}
    return [text for text in texts if (text in held) == held_out]


def _options(tokens: Iterator[str]) -> list[list[Any]]:
    options: list[list[Any]] = [[]]
    for token in tokens:
        if token in ")]":
            break
        if token == "|":
            options.append([])
        elif token == "(":
            options[-1].append(_options(tokens))
        elif token == "[":
            inner = _options(tokens)
            options[-1].append(inner + [[]] * len(inner))
        else:
            options[-1].append((token[1:-1],) if token[0] == "{" else token)
    return options


@cache
def _parsed(text: str) -> list[list[Any]]:
    return _options(iter(re.findall(r"\{\w+\}|[][()|]|[^][()|{]+", text)))


class Grammar:
    """Seeded choices of words and phrasings, from the training or the held-out side."""

    def __init__(self, seed: int, held_out: bool) -> None:
        self.random = Random(seed)
        self.held_out = held_out
        self._unit = self.random.random

    def chance(self, share: float) -> bool:
        return self._unit() < share

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._unit() * len(items))]

    def word(self, key: str) -> str:
        return self.pick(words(key, self.held_out))

    def phrasing(self, key: str) -> str:
        if self.held_out and self.chance(0.5) and phrasings(key, True):
            return self.pick(phrasings(key, True))
        known = phrasings(key, False)
        # A list starts with its plainest wording, which people type most.
        return known[0] if self.chance(0.15) else self.pick(known)

    def say(self, key: str, slots: Slots) -> str:
        return self.expand(self.phrasing(key), slots)

    def expand(self, text: str, slots: Slots) -> str:
        """Fills slots from left to right, so that a pronoun knows what came before it."""
        return (
            " ".join(self._fill(_parsed(text), slots).split()).replace(" ,", ",").replace(" ;", ";")
        )

    def part(self, key: str) -> str:
        return self.expand(self.pick(PARTS[key]), {})

    def _fill(self, options: list[list[Any]], slots: Slots) -> str:
        text = ""
        for node in options[int(self._unit() * len(options))]:
            if type(node) is str:
                text += node
            elif type(node) is list:
                text += self._fill(node, slots)
            elif (value := slots.get(node[0])) is not None:
                text += value if isinstance(value, str) else value()
            elif node[0] in PARTS:
                text += self._fill(_parsed(self.pick(PARTS[node[0]])), slots)
            else:
                text += self.word(node[0])
        return text
