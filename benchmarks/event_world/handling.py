"""Events that change who has a thing or where it lies. None means: not possible now."""

from .clause import Clause
from .grammar import Grammar
from .moving import elsewhere, other
from .world import Deed, Handover, Person, Place, Thing, World

_HANDOVERS = {"give": 10, "get": 3, "given": 2, "lend": 1, "borrow": 1, "sell": 1, "buy_from": 1}
_HANDOVERS |= {"steal": 1, "take_from": 1}
_VERBS = {"get": "give", "given": "give", "borrow": "lend", "buy_from": "sell", "return": "give"}


def _untouched(w: World) -> list[Thing]:
    return [thing for thing in w.things if not thing.holders and not thing.trail]


def _at_hand(g: Grammar, w: World, a: Person) -> Thing | None:
    """Something the person holds, or else one that the story has not placed yet."""
    things = w.held(a) or _untouched(w)
    return g.pick(things) if things else None


def _hold(w: World, a: Person, thing: Thing) -> None:
    if thing.holder is not a:
        w.hand(thing, a, w.cite(a, thing))


def _is_spot(place: Place | None) -> bool:
    return bool(place) and place.kind.endswith("spots")


def _reach(w: World, a: Person, spot: Place, thing: Thing) -> None:
    """Using a spot leaves a person in place, unless the spot seems to be somewhere else."""
    rooms = [s.place for s in thing.trail if s.place and not _is_spot(s.place)]
    used = any(s.place is spot for each in w.things for s in each.trail)
    if spot.kind == "home_spots" or not a.place or (used and rooms[-1:] != [a.place]):
        w.blur(a)


def take(g: Grammar, w: World, a: Person) -> Clause | None:
    free = [thing for thing in w.things if not thing.holder]
    if not free:
        return None
    thing = g.pick(free)
    key, roles, source = "take", {"T": thing}, thing.place
    if thing.lost:
        key = "find"
    elif _is_spot(source):
        _reach(w, a, source, thing)
        if g.chance(0.6):
            key, roles["P"] = "take_out" if source.at.startswith("in ") else "take_off", source
    elif source and source is not a.place:
        if a.place:
            return None
        w.blur(a)
    elif not thing.trail:
        shopping = not a.place or a.place.kind in ("town", "city")
        key = g.pick(
            ["take"] * 6
            + ["find", "have", "have", "taken", "receive", "buy" if shopping else "take"]
        )
        if not a.place and g.chance(0.15):
            key, roles["P"] = "take_at", elsewhere(g, w, a)
            w.move(a, roles["P"], w.cite(a, roles["P"]), False)
        elif len(new := _untouched(w)) > 1 and key in ("take", "have", "buy") and g.chance(0.3):
            key, roles["U"] = f"{key}_two", g.pick([each for each in new if each is not thing])
    elif not source and a.place:
        w.blur(a)
    w.hand(thing, a, w.cite(a, thing))
    if "U" in roles:
        w.hand(roles["U"], a, w.cite(a, roles["U"]))
    elif not key.startswith(("have", "receive")):
        w.deeds.append(Deed(key if key in ("buy", "find") else "take", a, thing, thing.proof))
    if key == "taken":
        return Clause(thing, key, {"B": a})
    return Clause(a, key, roles, "state" if key.startswith("have") else "action")


def give(g: Grammar, w: World, a: Person) -> Clause | None:
    b, thing = other(g, w, a), _at_hand(g, w, a)
    if not b or not thing or (a.place and b.place and a.place is not b.place and g.chance(0.8)):
        return None
    _hold(w, a, thing)
    if a.place is not b.place:
        # They must have met, and a reader may or may not conclude where.
        for each in [each for each in (a, b) if not each.place] or (a, b):
            w.blur(each)
    (key,) = g.random.choices(list(_HANDOVERS), list(_HANDOVERS.values()))
    if len(thing.holders) > 1 and thing.holders[-2][0] is b and g.chance(0.8):
        key = "return"
    proof = w.cite(a, b, thing)
    w.hand(thing, b, proof)
    w.handovers.append(Handover(a, thing, b, _VERBS.get(key, key), proof))
    if key == "given":
        return Clause(thing, key, {"B": b, "C": a})
    if key in ("get", "borrow", "buy_from", "steal", "take_from"):
        return Clause(b, key, {"B": a, "T": thing})
    return Clause(a, key, {"B": b, "T": thing})


def drop(g: Grammar, w: World, a: Person) -> Clause | None:
    if not w.held(a):
        return None
    thing = g.pick(w.held(a))
    proof = w.cite(a, thing)
    w.hand(thing, None, proof)
    if g.chance(0.12):
        thing.lost = True
        w.blur(thing)
        w.deeds.append(Deed("lose", a, thing, proof))
        return Clause(a, "lose", {"T": thing})
    if a.place:
        thing.put_by = a
        w.move(thing, a.place, proof + a.trail[-1].proof)
    w.deeds.append(Deed("drop", a, thing, proof))
    return Clause(a, "drop", {"T": thing})


def put(g: Grammar, w: World, a: Person) -> Clause | None:
    thing = _at_hand(g, w, a)
    if not thing:
        return None
    if w.spots and g.chance(0.7):
        place = g.pick(w.spots)
        key = "put_in" if place.at.startswith("in ") and g.chance(0.3) else "put"
        _reach(w, a, place, thing)
    else:
        key, place = "leave_at", a.place or elsewhere(g, w, a)
        if not a.place:
            w.blur(a)
    if thing.holder is not a:
        a.got.append(thing)
        thing.holders.append((a, w.cite(a, thing)))
        thing.holder = a
    proof = w.cite(a, thing, place)
    w.hand(thing, None, proof)
    w.move(thing, place, proof)
    thing.put_by = a
    if key == "put" and g.chance(0.1):
        return Clause(thing, "put_by", {"B": a, "P": place})
    return Clause(a, key, {"T": thing, "P": place})


def carry(g: Grammar, w: World, a: Person) -> Clause | None:
    thing, place = _at_hand(g, w, a), elsewhere(g, w, a)
    if not thing:
        return None
    if thing.holder is not a:
        w.hand(thing, a, w.cite(a, thing))
        thing.trail.clear()
        if a.place:
            w.blur(thing)
    w.move(a, place, w.cite(a, place))
    thing.trail[-1].proof = w.cite(thing, place)
    return Clause(a, "carry", {"T": thing, "P": place}, arrivals=a.trail[-1:])


def shift(g: Grammar, w: World, a: Person) -> Clause | None:
    lying = [thing for thing in w.things if not thing.holder and not thing.lost]
    if not lying:
        return None
    thing = g.pick(lying)
    start = thing.place
    pool = w.spots if _is_spot(start) or (not start and g.chance(0.5)) else w.places
    ends = [p for p in pool if p is not start and (p in w.places or p.at[:3] in ("in ", "on "))]
    if not ends:
        return None
    end, proof = g.pick(ends), w.cite(thing)
    if not thing.trail and not thing.holders and g.chance(0.85):
        end = g.pick(pool)
        w.move(thing, end, w.cite(thing, end), False)
        return Clause(thing, g.pick(["lie", "lie", "lie_whole"]), {"P": end}, "state")
    w.move(thing, end, proof + w.cite(end))
    thing.put_by = None
    if g.chance(0.4):
        return Clause(thing, "shifted", {"P": end})
    w.blur(a)
    thing.holders += [(a, w.cite(a, thing)), (None, w.cite(a, thing))]
    a.got.append(thing)
    thing.put_by = a
    if start and not start.adverb and g.chance(0.5):
        return Clause(a, "shift_from", {"T": thing, "P": end, "Q": start})
    return Clause(a, "shift", {"T": thing, "P": end})


def not_handle(g: Grammar, w: World, a: Person) -> Clause | None:
    thing, b = g.pick(w.things), other(g, w, a)
    if thing.holder is not a:
        key = g.pick(["not_take", "plan_take"])
        if key == "not_take":
            a.lacks[thing] = w.cite(a, thing)
        return Clause(a, key, {"T": thing}, "unreal")
    if b and g.chance(0.6):
        return Clause(a, "plan_give", {"T": thing, "B": b}, "unreal")
    if w.spots and g.chance(0.5):
        return Clause(a, "plan_put", {"T": thing, "P": g.pick(w.spots)}, "unreal")
    return Clause(a, "keep", {"T": thing}, "unreal")
