"""Chooses between a name and a pronoun, and remembers what each pronoun refers back to."""

from .cast import indefinite
from .grammar import Grammar
from .world import Entity, Person, Place, Proof, Thing

OBJECT = {"he": "him", "she": "her", "they": "them", "I": "me", "we": "us", "it": "it"}
POSSESSIVE = {"he": "his", "she": "her", "they": "their", "I": "my", "we": "our", "it": "its"}


def as_object(entity: Entity) -> str:
    return OBJECT[entity.pronoun] if entity.kind == "speaker" else entity.phrase


def as_asked(g: Grammar, entity: Entity, subject: bool) -> str:
    """The name in a question, which need not be the one that the story uses."""
    if entity.owned and g.chance(0.5):
        return entity.owned
    if entity.short and g.chance(0.4):
        return entity.short
    return entity.phrase if subject else as_object(entity)


class Mentions:
    def __init__(self, g: Grammar) -> None:
        self.g = g
        self.named: dict[object, int] = {}
        self.stray_noun = -2  # The last sentence with a noun that "it" might be taken for.
        self._share = g.pick([0.0, 0.35, 0.6, 0.85])
        self._sentence = 0
        self._before: list[object] = []
        self._now: list[object] = []
        self._anchors: dict[tuple[int, object], int] = {}

    def end_sentence(self) -> None:
        self._before, self._now = self._now, []
        self._sentence += 1

    def supporting(self, proof: Proof) -> list[int]:
        return sorted(
            {i for cited in proof for i in (cited[0], self._anchors.get(cited, cited[0]))}
        )

    def refer(self, entity: Entity, subject: bool = False, pronoun: bool = True) -> str:
        if entity.kind == "speaker":
            self._note(entity, False)
            return entity.phrase if subject else as_object(entity)
        short = pronoun and entity.kind != "body"
        short = short and self._wanted(entity) and not self._has_rival(entity)
        new = entity not in self.named
        if not (short or new) and entity.short and self.g.chance(0.5):
            self._note(entity, True)
            return entity.short
        related = self._related(entity) if new and entity.relation else ""
        self._note(entity, short)
        if short:
            return entity.pronoun if subject else OBJECT[entity.pronoun]
        if new and (entity.intro or related):
            return entity.intro or related
        if new and isinstance(entity, Thing) and entity.phrase.startswith("the "):
            return self._introduced(entity, subject)
        return entity.phrase

    def recall(self, entity: Entity) -> None:
        """Notes a pronoun that a phrasing insists on."""
        self._note(entity, entity in self.named)

    def pair(self, first: Person, second: Person) -> str:
        recent = {each for each in self._before + self._now if isinstance(each, Entity)}
        others = [
            e for e in recent - {first, second} if isinstance(e, Person) or e.number == "many"
        ]
        speaker = "speaker" in (first.kind, second.kind)
        if {first, second} <= recent and not others and not speaker and self.g.chance(0.8):
            self._note(first, True)
            self._note(second, True)
            return self.g.part("they")
        return f"{self.refer(first, True, False)} and {self.refer(second, True, False)}"

    def place(self, place: Place, text: str, there: bool = False) -> str:
        recent = {each for each in self._before + self._now if isinstance(each, Place)}
        short = there and recent == {place} and self._clean() and self._wanted(place)
        self._note(place, short)
        return "there" if short else text

    def _introduced(self, thing: Thing, subject: bool) -> str:
        if self.g.chance(0.8 if subject else 0.55):
            return thing.phrase
        people = [each for each in self._now if isinstance(each, Person)]
        if not subject and len(people) == 1 and self.g.chance(0.4):
            owner, his = people[0], POSSESSIVE[people[0].pronoun]
            whose = his if owner.kind == "speaker" else f"{owner.phrase}'s"
            thing.owned = f"{whose} {thing.name}"
            return f"{his} {thing.name}"
        if not thing.countable:
            return f"some {thing.name}"
        return indefinite(thing.name)

    def _related(self, person: Entity) -> str:
        people = {each for each in self._before + self._now if isinstance(each, Person)}
        if len(people) == 1:
            return f"{POSSESSIVE[people.pop().pronoun]} {person.relation} {person.name}"
        return f"my {person.relation} {person.name}" if self.g.chance(0.4) else ""

    def _clean(self) -> bool:
        return self.stray_noun < self._sentence - 1

    def _wanted(self, entity: object) -> bool:
        if entity in self._now:
            return self.g.chance(0.9)
        if entity not in self._before or self._sentence - self.named[entity] > 3:
            return False
        return self.g.chance(self._share)

    def _has_rival(self, entity: Entity) -> bool:
        others = [each for each in self._before + self._now if each is not entity]
        if isinstance(entity, Person):
            return any(
                isinstance(each, Person)
                and each.kind != "speaker"
                and (each.pronoun == entity.pronoun or not each.gender_shown & entity.gender_shown)
                for each in others
            )
        if entity.number == "many" and len({e for e in others if isinstance(e, Person)}) > 1:
            return True
        return not self._clean() or any(isinstance(each, Thing) for each in others)

    def _note(self, entity: object, short: bool) -> None:
        if short:
            self._anchors[self._sentence, entity] = self.named[entity]
        else:
            self.named[entity] = self._sentence
        self._now.append(entity)
