"""What a careful reader knows about people, things and places, and which sentences say so."""

from dataclasses import dataclass, field

# A sentence, and an entity in it whose pronoun may lead to another sentence.
Proof = tuple[tuple[int, object], ...]


@dataclass(eq=False)
class Place:
    name: str
    phrase: str  # "the porch"
    at: str  # "on the porch"
    to: str  # "to the porch"
    kind: str
    loose: bool = False  # It may contain or overlap another place, as "upstairs" does.

    @property
    def adverb(self) -> bool:
        return self.to == self.name

    def excludes(self, other: "Place") -> bool:
        """Whether being here surely means not being there."""
        nested = self.name in other.name or other.name in self.name
        return self.kind == other.kind and not (nested or self.loose or other.loose)


@dataclass
class Stay:
    place: Place | None  # None where a reader could only guess.
    proof: Proof
    order: int = 0
    moved: bool = False
    when: str = ""
    when_proof: Proof = ()


@dataclass(eq=False)
class Entity:
    name: str
    phrase: str
    pronoun: str = "it"
    kind: str = "thing"
    near_miss: str = ""
    intro: str = ""  # How it is named the first time: "a dealer named Frank".
    relation: str = ""  # The "friend" of "her friend Peg".
    short: str = ""  # How it may be named later: "the bottle", "Frank".
    owned: str = ""  # "Noreen's coat", once the story has said "her coat".
    trail: list[Stay] = field(default_factory=list)
    not_at: dict[Place, Proof] = field(default_factory=dict)
    maybe_at: dict[Place, Proof] = field(default_factory=dict)
    teased: list[Place] = field(default_factory=list)  # Named with it, but never reached.

    @property
    def place(self) -> Place | None:
        return self.trail[-1].place if self.trail else None

    @property
    def number(self) -> str:
        return {"I": "I", "we": "many", "they": "many"}.get(self.pronoun, "one")


@dataclass(eq=False)
class Person(Entity):
    gender_shown: bool = True
    got: list["Thing"] = field(default_factory=list)
    lacks: dict["Thing", Proof] = field(default_factory=dict)


@dataclass(eq=False)
class Thing(Entity):
    countable: bool = True
    holder: Person | None = None
    holders: list[tuple[Person | None, Proof]] = field(default_factory=list)
    put_by: Person | None = None
    lost: bool = False

    @property
    def proof(self) -> Proof:
        return self.holders[-1][1] if self.holders else ()


@dataclass
class Handover:
    giver: Person
    thing: Thing
    taker: Person
    verb: str
    proof: Proof


@dataclass
class Deed:
    verb: str
    doer: Person
    thing: Thing
    proof: Proof


@dataclass
class Fact:
    topic: str
    subject: Entity
    value: str
    proof: Proof
    old: str = ""


class World:
    def __init__(self, people: list[Person], things: list[Thing], places: list[Place]) -> None:
        self.people, self.things, self.places = people, things, places
        self.spots: list[Place] = []
        self.handovers: list[Handover] = []
        self.deeds: list[Deed] = []
        self.facts: list[Fact] = []
        self.sentence = 0
        self._order = 0

    def cite(self, *entities: object) -> Proof:
        return tuple((self.sentence, entity) for entity in entities)

    def held(self, person: Entity) -> list[Thing]:
        return [thing for thing in self.things if thing.holder is person]

    def move(self, who: Entity, place: Place | None, proof: Proof, moved: bool = True) -> None:
        self._order += 1
        who.not_at, who.maybe_at = {}, {}
        if place and who.place is place:
            who.trail[-1].proof = proof
        else:
            who.trail.append(Stay(place, proof, self._order, moved))
        for thing in self.held(who):
            self.move(thing, place, proof + thing.proof, moved)

    def blur(self, who: Entity) -> None:
        """Stops questions about where somebody is, once an event hints at another place."""
        self.move(who, None, ())

    def hand(self, thing: Thing, holder: Person | None, proof: Proof) -> None:
        if thing.holder:
            thing.holder.lacks[thing] = proof
        thing.holder, thing.put_by, thing.lost = holder, None, False
        thing.holders.append((holder, proof))
        if holder:
            holder.got.append(thing)
            holder.lacks.pop(thing, None)
            if holder.place:
                self.move(thing, holder.place, proof + holder.trail[-1].proof, False)
            else:
                self.blur(thing)
