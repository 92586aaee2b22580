"""Questions that look like the others, and that the story does not answer."""

from collections.abc import Iterator

from . import cast, remarks
from .asking import Question
from .grammar import Grammar
from .narrator import Narrator
from .world import Entity, Person


def _stranger(g: Grammar, known: list, fresh: Entity, text: str) -> Entity | None:
    alike = [e for e in known if e.near_miss]
    if alike and g.chance(0.7):
        phrase = g.pick(alike).near_miss
        # "Mr Lee" and "Mr. Lee", or "Ms. Lee" and "Mrs. Lee", may be one person.
        shared = sum(e.name.split()[-1] == phrase.split()[-1] for e in known) > 1
        if shared or cast.bare(phrase).lower() in text:
            return None
        return Entity(cast.bare(phrase), phrase)
    return None if fresh.name.split()[-1].lower() in text or fresh.kind == "role" else fresh


def _untold(narrator: Narrator, people: list[Person], things: list) -> Iterator[tuple]:
    w = narrator.w
    for a in people:
        if not a.trail:
            yield "where", Question("where", {"S": a}, weight=6 if a.teased else 3)
            if not a.teased:
                yield "yes-no", Question("is_at", {"S": a, "P": narrator.g.pick(w.places)})
        start = a.trail[0].place if a.trail else None
        if start and not start.adverb and sum(stay.place is start for stay in a.trail) == 1:
            yield "order", Question("before_person", {"S": a, "P": start}, weight=0.5)
        if not a.got and not a.lacks and not narrator.has_tails:
            yield "what", Question("what_has", {"S": a}, weight=0.3)
            yield "how-many", Question("count_things", {"S": a}, weight=0.15)
        if a.kind == "named" and not w.facts:
            yield "facts", Question("off_person", {"S": a}, weight=0.3)
    nowhere = not any(stay.place for e in (*people, *things) for stay in e.trail)
    for t in things:
        if not t.trail or (nowhere and not t.holder):
            yield "where-thing", Question("where_thing", {"S": t}, weight=3)
        if not t.trail and not t.holders and t.kind == "thing" and "'" not in t.phrase + t.owned:
            yield "who", Question("who_has", {"S": t}, weight=1.5)
        if t.kind == "thing":
            key = "off_thing" if " " in t.name else "off_plain_thing"
            yield "facts", Question(key, {"S": t}, weight=0.3)


def questions(narrator: Narrator, text: str) -> Iterator[tuple[str, Question]]:
    """Yields tasks and questions. `text` is the whole story in lower case."""
    g, w, named = narrator.g, narrator.w, narrator.mentions.named
    people = [each for each in w.people if each in named]
    things = [each for each in w.things if each in named]
    yield from _untold(narrator, people, things)
    yield "facts", Question("off_world", {}, weight=0.25)
    place = g.pick([each for each in w.places if each in named] or w.places)
    if a := _stranger(g, people, cast.person(g), text):
        yield "where", Question("where", {"S": a}, weight=1.6)
        yield "yes-no", Question("is_at", {"S": a, "P": place}, weight=0.4)
        if things:
            yield "what", Question("what_has", {"S": a}, weight=0.5)
            yield "how-many", Question("count_things", {"S": a}, weight=0.2)
        if not place.adverb:
            yield "order", Question("before_person", {"S": a, "P": place}, weight=0.2)
        if w.facts and remarks.TOPICS[topic := g.pick(w.facts).topic] == "person":
            yield "facts", Question(f"{topic}_ask", {"S": a}, weight=3)
    if things and (t := _stranger(g, things, cast.thing(g), text)):
        yield "where-thing", Question("where_thing", {"S": t}, weight=1.6)
        yield "who", Question("who_has", {"S": t}, weight=1.3)
        if people:
            roles = {"S": g.pick(people), "T": t}
            yield "who", Question(g.pick(["who_give", "whom_give"]), roles, weight=0.3)
    for fact in w.facts:
        kind = remarks.TOPICS[fact.topic]
        topic = g.pick([fact.topic, g.pick([t for t, k in remarks.TOPICS.items() if k == kind])])
        about = fact.subject if topic != fact.topic else remarks.subject(g, w, topic)
        told = any(f.subject is about and f.topic == topic for f in w.facts)
        if about and not told and not remarks.hinted(w, about, topic):
            yield "facts", Question(f"{topic}_ask", {"S": about}, weight=3)
