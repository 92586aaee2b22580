"""The built-in stories: people walk between places, and pick things up and put them down."""

import random
from collections.abc import Iterator
from typing import Any

_PEOPLE = ("Ada", "Bruno", "Chen", "Dara", "Emil")
_PLACES = ("barn", "cellar", "library", "orchard", "porch", "workshop")
_THINGS = ("basket", "key", "lamp")
_WALKS = ("walked to", "ran to", "went to")
_TAKES = ("took", "picked up")
_DROPS = ("dropped", "put down")

DEMO_STORY = (
    "Ada went to the cellar. Bruno ran to the porch. Ada picked up the lamp. "
    "Ada walked to the orchard. Bruno went to the barn."
)
DEMO_QUESTION = "Where is the lamp?"


def simulate(count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Returns `count` examples, each with its own story, of the tasks `people` and `things`."""
    rng = random.Random(seed)
    examples: list[dict[str, Any]] = []
    while len(examples) < count:
        world = _World(rng)
        for _ in range(rng.randint(2, 10)):
            world.act()
        task = "things" if len(examples) % 2 else "people"
        if questions := [example for example in world.questions() if example["task"] == task]:
            examples.append(rng.choice(questions))
    return examples


class _World:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.people = rng.sample(_PEOPLE, 3)
        self.story: list[str] = []
        self.holder: dict[str, str] = {}
        self.place: dict[str, str] = {}
        self.last_mention: dict[str, int] = {}  # A person's last walk, a thing's last handling.
        self.arrival: dict[str, int] = {}  # The walk that shows where a thing is.

    def act(self) -> None:
        person = self.rng.choice(self.people)
        here = self.place.get(person)
        within_reach = [
            thing
            for thing in _THINGS
            if self.holder.get(thing, person) == person and self.place.get(thing, here) == here
        ]
        if within_reach and self.rng.random() < 0.4:
            self._handle(person, self.rng.choice(within_reach))
        else:
            self.place[person] = self.rng.choice([place for place in _PLACES if place != here])
            self._tell(person, _WALKS, self.place[person], about=person)
        for thing, holder in self.holder.items():
            if holder in self.place:
                self.place[thing] = self.place[holder]
                self.arrival[thing] = self.last_mention[holder]

    def _handle(self, person: str, thing: str) -> None:
        if self.holder.pop(thing, None):
            self._tell(person, _DROPS, thing, about=thing)
        else:
            self.holder[thing] = person
            self._tell(person, _TAKES, thing, about=thing)

    def _tell(self, person: str, verbs: tuple[str, ...], target: str, about: str) -> None:
        self.last_mention[about] = len(self.story)
        self.story.append(f"{person} {self.rng.choice(verbs)} the {target}.")

    def questions(self) -> Iterator[dict[str, Any]]:
        for subject, place in self.place.items():
            is_thing = subject in _THINGS
            supporting = [self.last_mention[subject]]
            yield {
                "story": self.story,
                "question": f"Where is the {subject}?" if is_thing else f"Where is {subject}?",
                "answer": place,
                "supporting": [*supporting, self.arrival[subject]] if is_thing else supporting,
                "task": "things" if is_thing else "people",
            }
