"""Follows a thing from hand to hand and from place to place, in whole-sentence phrasings.

A key of `custody.json` reads "state>path". The state is new, at (place Q) or held (by H, who had
it from G). The path lists the people and places that the thing passes through: "?" is somewhere
untold, "-" is gone for good, and "!" ends the story. Any other role is named but never reached.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import clock
from .draft import Draft
from .grammar import load
from .world import Person, Place, Thing

_STEPS: dict[str, list[str]] = {"new": [], "at": [], "held": []}
for _key, _phrasings in load("custody").items():
    _STEPS[_key.split(">")[0]] += [_key] * len(_phrasings)


class Stop(NamedTuple):
    at: Any  # A person, a place, "?" or "-".
    sentences: tuple[int, ...]
    when: str = ""


@dataclass
class Trail:
    thing: Thing
    stops: list[Stop] = field(default_factory=list)
    teased: list[Any] = field(default_factory=list)
    ended: bool = False


def _step(d: Draft, trail: Trail, kind: str, times: Iterator[tuple[str, str]], last: bool) -> None:
    g, stops = d.g, trail.stops
    now, before = [None, None, *(stop.at for stop in stops)][:-3:-1]
    state = "new" if not now else "at" if isinstance(now, Place) else "held"
    while True:
        key = g.pick(_STEPS[state])
        path = key.split(">")[1]
        if ("G" not in path or isinstance(before, Person)) and (last or not set(path) & set("?-!")):
            break
    roles = {"T": trail.thing, "H": now, "Q": now, "G": before}
    phrasing = g.phrasing(key)
    roles |= {letter: d.fresh(kind) for letter in "PRZ" if f"{letter}}}" in phrasing}
    dated = path and not set(path) & set("?-!GQ") and " / " not in phrasing and len(path) < 3
    phrase, when = next(times, ("", "")) if dated else ("", "")
    if phrase:
        phrasing = f"{phrase}[,] {phrasing}"
    elif stops and path.isalpha() and g.chance(0.3):
        phrasing = "{opener} " + phrasing
    sentences = d.tell(phrasing + d.tail(0.08), roles)
    for letter in path.rstrip("!"):
        stops.append(Stop(roles.get(letter, letter), sentences, when * (letter == path[-1])))
    trail.teased += [roles[k] for k in "ABPR" if k in roles and k not in path]
    trail.ended = bool(set(path) & set("?-!")) or getattr(stops[-1].at, "kind", "") == "body"


def _ask_now(d: Draft, trail: Trail) -> None:
    t, (now, told, _) = trail.thing, trail.stops[-1]
    passed = [stop.at for stop in trail.stops if not isinstance(stop.at, str)]
    if isinstance(now, Place):
        d.ask("now_where", {"T": t}, [now], told, 7)
        d.ask("now_at", {"T": t, "P": now}, "yes", told, 0.8)
        d.ask("now_inside", {"P": now}, [t], told, 0.8 * ("spots" in now.kind))
    elif isinstance(now, Person):
        d.ask("now_who", {"T": t}, [now], told, 6)
        d.ask("now_has", {"T": t, "A": now}, "yes", told, 1.4)
        d.ask("now_what", {"A": now}, [t], told, 0.5)
        if not any(isinstance(each, Place) for each in passed + trail.teased):
            d.ask("now_where", {"T": t}, "", weight=0.5)
            d.ask("now_whereabouts", {"A": now}, "")
    elif now == "?":
        d.ask("now_where", {"T": t}, "", weight=12)
    for each in dict.fromkeys(passed + trail.teased):
        if each is now or (now == "?" and each is not passed[-1]):
            continue
        if (
            isinstance(each, Person)
            and now != "?"
            and (each in passed or not isinstance(now, Place))
        ):
            d.ask("now_has", {"T": t, "A": each}, "no", told, 0.6)
        elif isinstance(each, Place):
            apart = not isinstance(now, Place) or "spots" in now.kind or now.excludes(each)
            if apart and (isinstance(now, Place) or "spots" in each.kind):
                d.ask("now_at", {"T": t, "P": each}, "no", told, 0.7)


def _ask_earlier(d: Draft, trail: Trail) -> None:
    t, stops = trail.thing, trail.stops
    passed = [stop.at for stop in stops]
    for kind, name in ((Place, "where"), (Person, "who")):
        own = [stop for stop in stops if isinstance(stop.at, kind)]
        if own and own[0] is stops[0] and passed.count(own[0].at) == 1:
            d.ask(f"earlier_{name}_before", {"T": t, "X": own[0].at}, "", weight=0.6)
        if len(own) > 1 and own[0] is stops[0]:
            d.ask(f"earlier_{name}_first", {"T": t}, [own[0].at], own[0].sentences, 0.6)
        for a, b in zip(own, own[1:], strict=False):
            told = a.sentences + b.sentences
            if passed.count(a.at) == passed.count(b.at) == 1:
                d.ask(f"earlier_{name}_before", {"T": t, "X": b.at}, [a.at], told, 0.8)
                d.ask(f"earlier_{name}_after", {"T": t, "X": a.at}, [b.at], told, 0.4)
                x, y, answer = d.g.pick([(a, b, "yes"), (b, a, "no")])
                d.ask(f"earlier_{name}_whether", {"T": t, "X": x.at, "Y": y.at}, answer, told, 0.2)
        for stop in own:
            if stop.when and stop is not stops[-1]:
                roles = {"T": t, "when": stop.when}
                d.ask(f"earlier_{name}_dated", roles, [stop.at], stop.sentences, 2.5)
            if stop.at is not passed[-1]:
                d.ask(f"earlier_{name}_ever", {"T": t, "X": stop.at}, "yes", stop.sentences, 0.2)
    for a, b in zip(stops, stops[1:], strict=False):
        if isinstance(b.at, Place) and passed.count(b.at) == passed.count(a.at) == 1:
            if isinstance(a.at, Person) and not trail.teased:
                d.ask("earlier_put_where", {"T": t, "A": a.at}, [b.at], b.sentences, 0.8)
                d.ask("earlier_put_who", {"T": t, "P": b.at}, [a.at], b.sentences, 0.6)
            elif not any(isinstance(each, Person) for each in passed + trail.teased):
                d.ask("earlier_put_who", {"T": t, "P": b.at}, "", weight=2)


def write(d: Draft) -> None:
    g = d.g
    kind = g.pick(["spot", "spot", "place"])
    trails = [Trail(d.fresh("thing")) for _ in range(g.pick([1, 1, 1, 2]))]
    dated = clock.times(g, g.pick(["day", "day", "year", "date"])) if g.chance(0.15) else ()
    times = ((phrase, phrase) for phrase, _ in dated)
    turns = [trail for trail in trails for _ in range(g.pick([1, 2, 2, 2, 3]))]
    g.random.shuffle(turns)
    for i, trail in enumerate(turns):
        if not trail.ended:
            _step(d, trail, kind, times, trail not in turns[i + 1 :])
            d.aside(0.12)
    for trail in trails:
        _ask_now(d, trail)
        _ask_earlier(d, trail)
    d.ask(g.pick(["now_where", "now_who"]), {"T": d.fresh("thing")}, "", weight=0.5)
    thing = trails[0].thing
    if thing.near_miss not in ("", thing.phrase):
        d.ask("now_where", {"T": Thing(thing.near_miss, thing.near_miss, thing.pronoun)}, "")
