"""Events that move people, and things that move by themselves. None means: not possible now."""

from .clause import Clause
from .grammar import Grammar
from .world import Entity, Person, Place, World

_REACH = {"house": "near", "workplace": "near", "site": "near", "city": "far"}


def elsewhere(g: Grammar, w: World, *who: Entity, plain: bool = False) -> Place | None:
    taken = [each.place for each in who]
    free = [place for place in w.places if place not in taken and not (plain and place.adverb)]
    return g.pick(free) if free else None


def other(g: Grammar, w: World, a: Person) -> Person | None:
    others = [each for each in w.people if each is not a and each.pronoun != "we"]
    return g.pick(others) if others and a.pronoun != "we" else None


def go(g: Grammar, w: World, a: Person) -> Clause | None:
    place = elsewhere(g, w, a)
    reach = _REACH.get(place.kind, "road")
    key = "go" if place.adverb else g.pick(["go", "go", "go_named", f"go_{reach}"])
    if any(stay.place is place for stay in a.trail) and g.chance(0.7):
        key = "go_back"
    w.move(a, place, w.cite(a, place))
    return Clause(a, key, {"P": place}, arrivals=a.trail[-1:])


def go_from(g: Grammar, w: World, a: Entity, key: str = "go_from") -> Clause | None:
    start = a.place or elsewhere(g, w, a)
    ends = [place for place in w.places if place is not start and not place.adverb]
    if start.adverb or not ends or a.not_at or a.maybe_at:
        return None
    end = g.pick(ends)
    w.move(a, start, w.cite(a), False)
    w.move(a, end, w.cite(a))
    return Clause(a, key, {"P": end, "Q": start}, arrivals=a.trail[-1:])


def go_twice(g: Grammar, w: World, a: Person) -> Clause | None:
    first = elsewhere(g, w, a)
    w.move(a, first, w.cite(a))
    second = elsewhere(g, w, a)
    w.move(a, second, w.cite(a))
    return Clause(a, "go_twice", {"Q": first, "P": second})


def go_instead(g: Grammar, w: World, a: Person) -> Clause | None:
    meant, real = g.random.sample([place for place in w.places if place is not a.place], 2)
    w.move(a, real, w.cite(a))
    a.not_at[meant] = w.cite(a)
    a.teased.append(meant)
    return Clause(a, "go_instead", {"P": real, "Q": meant}, "unreal")


def be(g: Grammar, w: World, a: Person) -> Clause | None:
    place = elsewhere(g, w, a)
    key = "be_now" if a.trail else g.pick(["be"] * 8 + ["be_whole", "be_not"])
    roles = {"P": place}
    w.move(a, place, w.cite(a, place), False)
    if key == "be_not":
        roles["Q"] = elsewhere(g, w, a)
        a.not_at[roles["Q"]] = w.cite(a)
    return Clause(a, key, roles, "state")


def stay(g: Grammar, w: World, a: Person) -> Clause | None:
    if a.trail and not a.place:
        return None
    place = a.place or elsewhere(g, w, a)
    w.move(a, place, w.cite(a, place), False)
    return Clause(a, "stay", {"P": place}, "state")


def together(g: Grammar, w: World, a: Person) -> Clause | None:
    if not (b := other(g, w, a)):
        return None
    place = elsewhere(g, w, a, b)
    key = g.pick(["go", "go", "go_together", "escort", "be_now" if a.trail or b.trail else "be"])
    if a.kind == "speaker" and key != "escort":
        a, b = b, a
    state = key.startswith("be")
    for each in (a, b):
        w.move(each, place, w.cite(each, place), not state)
    if key == "escort":
        return Clause(a, key, {"P": place, "B": b}, arrivals=[a.trail[-1], b.trail[-1]])
    return Clause(a, key, {"P": place}, "state" if state else "action", partner=b)


def join(g: Grammar, w: World, a: Person) -> Clause | None:
    b = other(g, w, a)
    if not b or not b.place or b.place is a.place:
        return None
    key = g.pick(["join", "join_at"])
    fresh = b.trail[-1].moved and b.trail[-1].proof[0][0] >= w.sentence - 1
    if fresh and g.chance(0.5):
        key = "follow"
    told = w.cite(a, b.place) if key == "join_at" else w.cite(a, b) + b.trail[-1].proof
    w.move(a, b.place, told)
    return Clause(a, key, {"B": b, "P": b.place})


def leave(g: Grammar, w: World, a: Person) -> Clause | None:
    place = a.place or elsewhere(g, w, a)
    if place.adverb or a.not_at or a.maybe_at:
        return None
    gone = bool(a.place) and g.chance(0.4)
    if not a.place:
        w.move(a, place, w.cite(a), False)
    w.blur(a)
    a.not_at[place] = w.cite(a, place)
    return Clause(a, "gone" if gone else "leave", {"P": place}, "state" if gone else "action")


def either(g: Grammar, w: World, a: Person) -> Clause | None:
    first, second = g.random.sample([place for place in w.places if place is not a.place], 2)
    w.blur(a)
    a.maybe_at = dict.fromkeys((first, second), w.cite(a))
    return Clause(a, "either", {"P": first, "Q": second}, "state")


def not_go(g: Grammar, w: World, a: Entity) -> Clause | None:
    place = elsewhere(g, w, a)
    if a.maybe_at or any(stay.place is place for stay in a.trail):
        return None
    key = g.pick(["not_go", "not_go", "plan_go", "plan_go", "plan_go", "talk_of"])
    if not isinstance(a, Person):
        key = "plan_mover"
    elif key == "talk_of" and place.adverb:
        return None
    if key == "not_go":
        a.not_at[place] = w.cite(a, place)
    a.teased.append(place)
    return Clause(a, key, {"P": place}, "unreal")


def travel(g: Grammar, w: World, _: Person) -> Clause | None:
    mover = g.pick(w.things)
    if g.chance(0.12):
        return not_go(g, w, mover)
    if g.chance(0.2):
        return go_from(g, w, mover, f"{mover.kind}_from")
    place = elsewhere(g, w, mover, plain=mover.kind != "animals")
    if not place:
        return None
    still = not mover.trail and g.chance(0.3)
    w.move(mover, place, w.cite(mover, place), not still)
    if still:
        return Clause(mover, f"{mover.kind}_be", {"P": place}, "state")
    return Clause(mover, f"{mover.kind}_go", {"P": place}, arrivals=mover.trail[-1:])
