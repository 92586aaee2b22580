"""Every question that a story answers beyond doubt, by task."""

from collections.abc import Iterator
from typing import NamedTuple

from .grammar import PHRASINGS
from .world import Entity, Person, Place, Proof, Stay, World

NUMBERS = ["none", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


class Question(NamedTuple):
    key: str
    roles: dict[str, Entity | Place | str]  # S is the subject, with which verbs agree.
    answer: str | list[str] = ""  # A list holds names to copy from the story.
    proof: Proof = ()
    weight: float = 1.0


def _interest(entity: Entity) -> float:
    return min(len(entity.trail), 3) + bool(entity.teased)


def _names(people: list[Person]) -> list[str]:
    """Empty if the speaker is among them, who has no name to copy."""
    return [] if any(p.kind == "speaker" for p in people) else [p.name for p in people]


def where(w: World) -> Iterator[Question]:
    for a in w.people:
        if a.place:
            stay = a.trail[-1]
            yield Question("where", {"S": a}, [a.place.name], stay.proof, _interest(a))
            if stay.moved and sum(each.moved for each in a.trail) == 1:
                yield Question("where_went", {"S": a}, [a.place.name], stay.proof, 0.4)


def where_thing(w: World) -> Iterator[Question]:
    for t in w.things:
        if t.place:
            answer, proof = [t.place.name], t.trail[-1].proof
            key = "where_thing" if t.kind == "thing" else "where_mover"
            yield Question(key, {"S": t}, answer, proof, _interest(t))
            if t.put_by and sum(holder is t.put_by for holder, _ in t.holders) == 1:
                yield Question("where_put", {"S": t.put_by, "T": t}, answer, proof, 0.7)


def _present(w: World, place: Place) -> list[Person] | None:
    """The people in a place in the order they came, or None if a reader could doubt it."""
    for a in w.people:
        unsure = a.trail and not a.place and place not in a.not_at
        if unsure or (a.place and a.place is not place and not a.place.excludes(place)):
            return None
    inside = [a for a in w.people if a.place is place]
    if any(a.kind == "speaker" for a in inside):
        return None
    if len(inside) > 1 and any(sum(s.place is place for s in a.trail) > 1 for a in inside):
        return None
    return sorted(inside, key=lambda a: a.trail[-1].order)


def _crowds(w: World) -> Iterator[tuple[Place, list[Person], Proof]]:
    for place in w.places:
        visitors = [a for a in w.people if any(stay.place is place for stay in a.trail)]
        if visitors and (inside := _present(w, place)) is not None:
            told = [a.not_at.get(place) or a.trail[-1].proof for a in inside or visitors]
            yield place, inside, sum(told, ())


def _loads(w: World) -> Iterator[tuple[Person, list, Proof]]:
    for a in w.people:
        held = [t for t in dict.fromkeys(a.got) if t.holder is a]
        if held:
            yield a, held, sum((t.proof for t in held), ())
        elif a.got and all(t in a.lacks for t in a.got):
            yield a, held, sum((a.lacks[t] for t in a.got), ())


def _handovers(w: World, *known: str) -> Iterator:
    """Handovers that the parts named in a question single out."""
    for each in w.handovers:
        same = [o for o in w.handovers if all(getattr(o, k) is getattr(each, k) for k in known)]
        if len(same) == 1:
            yield each


def who(w: World) -> Iterator[Question]:
    for d in w.deeds:
        if {holder for holder, _ in d.thing.holders} <= {d.doer, None} and _names([d.doer]):
            yield Question(f"who_did_{d.verb}", {"T": d.thing}, [d.doer.name], d.proof, 0.6)
    for place in w.places:
        stays = [(a, stay) for a in w.people for stay in a.trail if stay.place is place]
        if len(stays) == 1 and stays[0][1].moved and _names([stays[0][0]]):
            yield Question("who_went", {"P": place}, [stays[0][0].name], stays[0][1].proof, 0.3)
    for t in w.things:
        if t.holder and _names([t.holder]):
            yield Question("who_has", {"S": t}, [t.holder.name], t.proof, 1 + len(t.holders))
        elif t.holders and not t.holder and not t.lost:
            yield Question("who_holds", {"S": t}, "nobody", t.proof, 0.5)
        if len(t.holders) == 2 and t.put_by and _names([t.put_by]) and t.place in w.spots:
            yield Question("who_put", {"S": t, "P": t.place}, [t.put_by.name], t.proof, 0.5)
    for place, inside, proof in _crowds(w):
        weight = 0.6 * len(inside) or 0.15
        yield Question("who_in", {"P": place}, _names(inside) or "nobody", proof, weight)
    for h in _handovers(w, "thing", "taker"):
        if _names([h.giver]) and h.verb in ("give", "lend", "sell"):
            roles = {"S": h.taker, "T": h.thing}
            yield Question(f"who_{h.verb}", roles, [h.giver.name], h.proof)
    for h in _handovers(w, "thing", "giver"):
        if _names([h.taker]):
            roles = {"S": h.giver, "T": h.thing}
            yield Question(f"whom_{h.verb}", roles, [h.taker.name], h.proof)


def what(w: World) -> Iterator[Question]:
    for d in w.deeds:
        rivals = {t for t in d.doer.got if d.verb not in ("drop", "lose") or t in d.doer.lacks}
        if rivals == {d.thing}:
            yield Question(f"what_did_{d.verb}", {"S": d.doer}, [d.thing.name], d.proof, 0.6)
    for a, held, proof in _loads(w):
        if len(held) < 2 or all(a.got.count(t) == 1 for t in held):
            answer = [t.name for t in held] or "nothing"
            yield Question("what_has", {"S": a}, answer, proof, len(held) or 0.35)
    for h in _handovers(w, "giver", "taker"):
        roles = {"S": h.giver, "B": h.taker}
        yield Question(f"what_{h.verb}", roles, [h.thing.name], h.proof, 0.8)
    for spot in w.spots:
        ever = [t for t in w.things for stay in t.trail if stay.place is spot]
        inside = sorted((t for t in ever if t.place is spot), key=lambda t: t.trail[-1].order)
        if ever and len(set(ever)) == len(ever):
            proof = sum((t.trail[-1].proof or t.proof for t in inside or ever), ())
            answer = [t.name for t in inside] or "nothing"
            yield Question("what_in", {"P": spot}, answer, proof, len(inside) or 0.2)


def how_many(w: World) -> Iterator[Question]:
    for a, held, proof in _loads(w):
        if all(t.countable for t in held):
            weight = len(held) ** 2 or 0.6
            yield Question("count_things", {"S": a}, NUMBERS[len(held)], proof, weight)
    for place, inside, proof in _crowds(w):
        weight = 0.5 * len(inside) ** 2 or 0.15
        yield Question("count_people", {"P": place}, NUMBERS[len(inside)], proof, weight)


def _steps(e: Entity) -> Iterator[Question]:
    places = [stay.place for stay in e.trail]
    kind = "person" if isinstance(e, Person) else "thing"
    if len({place.kind.endswith("spots") for place in places if place}) > 1:
        return  # A spot lies within a room, so neither comes before the other.

    def single(stay: Stay) -> bool:
        return places.count(stay.place) == 1 and not stay.place.adverb

    for a, b in zip(e.trail, e.trail[1:], strict=False):
        if a.place and b.place:
            proof = a.proof + b.proof
            if single(b):
                yield Question(f"before_{kind}", {"S": e, "P": b.place}, [a.place.name], proof, 1.5)
            if single(a):
                yield Question(f"after_{kind}", {"S": e, "P": a.place}, [b.place.name], proof)
    if len(places) > 1 and places[0]:
        key = "first_went" if e.trail[0].moved and kind == "person" else "first_was"
        yield Question(key, {"S": e}, [places[0].name], e.trail[0].proof, 0.7)
    for stay in e.trail:
        if stay.when and places.count(stay.place) == 1:
            yield Question("when", {"S": e, "P": stay.place}, [stay.when], stay.when_proof, 2.5)


def order(w: World) -> Iterator[Question]:
    for e in (*w.people, *w.things):
        yield from _steps(e)
    for t in w.things:
        had = [(holder, proof) for holder, proof in t.holders if holder]
        people = [holder for holder, _ in had]
        for (a, first), (b, second) in zip(had, had[1:], strict=False):
            if people.count(b) == 1 and _names([a]):
                yield Question("had_before", {"S": t, "B": b}, [a.name], first + second)
        if len(set(people)) > 1 and _names(people[:1]):
            yield Question("had_first", {"S": t}, [people[0].name], had[0][1], 0.5)


def _is_at(w: World, e: Entity) -> Iterator[Question]:
    been = [stay.place for stay in e.trail] + e.teased
    others = [each.place for each in w.people]
    for place in (*w.places, *w.spots):
        roles = {"S": e, "P": place}
        if place is e.place:
            yield Question("is_at", roles, "yes", e.trail[-1].proof, _interest(e))
        elif place in e.maybe_at:
            yield Question("is_at", roles, "maybe", e.maybe_at[place], 3)
        elif place in e.not_at:
            yield Question("is_at", roles, "no", e.not_at[place], 2)
        elif e.place and (e.place.excludes(place) or {e.place, place} <= set(w.spots)):
            weight = 1.2 if place in been else 0.5 if place in others else 0.1
            yield Question("is_at", roles, "no", e.trail[-1].proof, weight)
        elif e.maybe_at and all(each.excludes(place) for each in e.maybe_at):
            yield Question("is_at", roles, "no", next(iter(e.maybe_at.values())), 0.7)


def yes_no(w: World) -> Iterator[Question]:
    for e in (*w.people, *w.things):
        if e.trail or e.not_at:
            yield from _is_at(w, e)
    for t in w.things:
        for a in w.people:
            roles = {"S": a, "T": t}
            if t.holder is a:
                yield Question("has", roles, "yes", t.proof, 1.5 + len(t.holders))
            elif t in a.lacks:
                yield Question("has", roles, "no", t.proof if t.holder else a.lacks[t], 1.3)
            elif t.holder:
                yield Question("has", roles, "no", t.proof, 0.3)


def facts(w: World) -> Iterator[Question]:
    for f in w.facts:
        yield Question(f"{f.topic}_ask", {"S": f.subject}, [f.value], f.proof, 3 if f.old else 1)
        if (key := f"{f.topic}_check") in PHRASINGS:
            yield Question(key, {"S": f.subject, "V": f.value}, "yes", f.proof, 0.15)
            rivals = [o.value for o in w.facts if o.topic == f.topic] + [f.old]
            for value in rivals:
                if value and value not in f.value and f.value not in value:
                    yield Question(key, {"S": f.subject, "V": value}, "no", f.proof, 0.25)
