"""An event that has happened in the world and waits to be put into words."""

from dataclasses import dataclass, field

from .world import Entity, Person, Place, Stay


@dataclass
class Clause:
    """`key` names phrasings of the predicate, or of the whole clause if they hold `{S}`.

    A role's letter is its slot: B and C are people, T and U things, P and Q places.
    """

    subject: Entity
    key: str
    roles: dict[str, Entity | Place] = field(default_factory=dict)
    mood: str = "action"  # Or "state", or "unreal" for what does not happen.
    partner: Person | None = None
    arrivals: list[Stay] = field(default_factory=list)
    words: dict[str, str] = field(default_factory=dict)
