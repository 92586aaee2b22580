"""Draws names, places and phrasings, and keeps those for validation apart from training's."""

import json
import random
from pathlib import Path
from typing import Any, NamedTuple

STORY_LENGTHS = (1, 2, 3, 4, 5, 6, 6, 7, 7, 8, 8, 8)
_HELD_OUT_EVERY = 5
# Too few of these exist to spare any.
_SHARED_WORDS = ("day", "months")


def load(name: str) -> dict[str, Any]:
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))


_WORDS, _EVENTS = load("words"), load("events")


class Question(NamedTuple):
    """A question about a story. It has no answer where the story does not give one."""

    text: str
    answer: str = ""
    supporting: tuple[int, ...] = ()
    weight: float = 1


class Person(NamedTuple):
    name: str
    pronoun: str


def place_slots(at: str) -> dict[str, str]:
    """Turns "on the porch" into the forms that the phrasings need."""
    place = at.split(" ", 1)[1]
    return {"at": at, "place": place, "to": "home" if place == "home" else f"to {place}"}


class Writer:
    """Makes all the random choices of one run of examples."""

    def __init__(self, seed: int, held_out: bool) -> None:
        self.random = random.Random(f"{seed} {held_out}")
        self._held_out = held_out

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def words(self, kind: str, count: int) -> list[str]:
        """Returns different words of one kind."""
        options = _WORDS[kind]
        if kind not in _SHARED_WORDS:
            options = _part(options, self._held_out)
        return self.random.sample(options, count)

    def word(self, kind: str) -> str:
        return self.words(kind, 1)[0]

    def phrasing(self, options: list[str]) -> str:
        part = _part(options, self._held_out and self.chance(0.5))
        return self.random.choice(part or options)

    def say(self, event: str, **slots: str) -> str:
        """Words an event, or a question about one."""
        chosen = self.phrasing(_EVENTS[event])
        if slots.get("place") == "home" and "{place}" in chosen:
            chosen = _EVENTS[event][0]
        return chosen.format(**slots)

    def people(self, count: int) -> list[Person]:
        """Returns up to four people, who sometimes differ only in their titles."""
        if self.chance(0.12):
            surname, other = self.words("surnames", 2)
            people = [
                Person(f"Mr. {surname}", "he"),
                Person(f"{self.random.choice(['Mrs.', 'Ms.'])} {surname}", "she"),
                Person(f"Dr. {surname}", self.random.choice(["he", "she"])),
                Person(f"Prof. {other}", self.random.choice(["he", "she"])),
            ]
        else:
            people = [Person(name, "she") for name in self.words("women", count)]
            people += [Person(name, "he") for name in self.words("men", count)]
            if self.chance(0.2):
                people = [Person(f"{name} {self.word('surnames')}", it) for name, it in people]
        return self.random.sample(people, count)


def _part(options: list[str], held_out: bool) -> list[str]:
    numbered = enumerate(options, 1)
    return [option for number, option in numbered if (number % _HELD_OUT_EVERY == 0) == held_out]
