"""Stated facts, and asides that change nothing."""

from .cast import bare
from .clause import Clause
from .grammar import PHRASINGS, Grammar, load
from .world import Entity, Fact, Person, World

# What kind of subject each topic is about.
TOPICS: dict[str, str] = load("topics")
# Either topic of a pair half answers a question about the other.
_RELATED = [{"starts", "date"}, {"age", "birthday"}, {"ordered", "ate"}, {"likes", "plays"}]


def hinted(w: World, about: Entity, topic: str) -> bool:
    return any(f.subject is about and {f.topic, topic} in _RELATED for f in w.facts)


def subject(g: Grammar, w: World, topic: str) -> Entity | None:
    kind = TOPICS[topic]
    if kind == "person":
        named = [each for each in w.people if each.kind == "named"]
        return g.pick(named) if named else None
    known = [fact.subject for fact in w.facts if fact.subject.kind == kind]
    if known and g.chance(0.45):
        return g.pick(known)
    phrase = g.part(f"{kind}_subject")
    last = phrase.split()[-1]
    others = [*w.things, *w.places, *w.spots, *(fact.subject for fact in w.facts)]
    if any(last in each.name or each.name in phrase for each in others):
        return None
    return Entity(bare(phrase), phrase, "they" if kind == "kinds" else "it", kind)


def fact(g: Grammar, w: World, _: Person) -> Clause | None:
    # Facts on one topic make the reader tell their subjects apart.
    topic = g.pick(w.facts).topic if w.facts and g.chance(0.5) else g.pick(list(TOPICS))
    about = subject(g, w, topic)
    if not about or hinted(w, about, topic):
        return None
    value = g.part(f"{topic}_value")
    old = next((f for f in w.facts if f.subject is about and f.topic == topic), None)
    if old and (old.old or old.value == value or f"{topic}_change" not in PHRASINGS):
        return None
    if old:
        w.facts.remove(old)
    w.facts.append(Fact(topic, about, value, w.cite(about), old.value if old else ""))
    words = {"V": value, "aV": f"{'an' if value[0] in 'aeiou' else 'a'} {value}"}
    return Clause(about, f"{topic}_{'change' if old else 'say'}", mood="fact", words=words)


def aside(g: Grammar, w: World, a: Person) -> Clause | None:
    kind = g.pick(["scenery", "scenery", "person", "person", "two", "thing", "place"])
    if kind == "person":
        return Clause(a, "aside_person", mood="aside")
    if kind == "two":
        b = g.pick(w.people)
        return None if b is a else Clause(a, "aside_two", {"B": b}, "aside")
    if kind == "thing":
        thing = g.pick(w.things)
        return Clause(thing, "aside_thing", mood="aside") if thing.kind != "animals" else None
    nothing = Entity("", "", kind="scenery")
    if kind == "place":
        place = g.pick(w.places)
        return None if place.adverb else Clause(nothing, "aside_place", {"P": place}, "aside")
    return Clause(nothing, "aside_scenery", mood="aside")
