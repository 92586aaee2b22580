"""Tells one story: which events happen, in what order, and how many to a sentence."""

from . import handling as h
from . import moving as m
from . import remarks as r
from .cast import cast
from .clause import Clause
from .grammar import Grammar
from .narrator import Narrator
from .world import Person, World

_MOVES = {m.go: 16, m.go_from: 3, m.be: 4, m.together: 4, m.join: 4, m.not_go: 5, m.stay: 1}
_MOVES |= {m.go_twice: 1, m.go_instead: 1, m.leave: 2, m.either: 1}
_HANDLING = {h.take: 12, h.give: 8, h.drop: 8, h.put: 6, h.carry: 3, h.shift: 4, h.not_handle: 3}
_WEIGHTS = {
    "moves": _MOVES | {r.aside: 5, h.take: 2, r.fact: 1},
    "mixed": _MOVES | _HANDLING | {m.go: 24, h.take: 20, h.drop: 12, r.aside: 8, r.fact: 1},
    "things": _HANDLING | {m.go: 4, r.aside: 4},
    "giving": {h.give: 12, h.take: 3, h.not_handle: 2, h.drop: 1, h.put: 1, m.go: 1, r.aside: 2},
    "carrying": {h.take: 12, h.drop: 4, h.give: 3, h.put: 2, m.go: 2, h.not_handle: 1, r.aside: 1},
    "movers": {m.travel: 8, r.aside: 1},
    "facts": {r.fact: 9, r.aside: 1, m.go: 1},
}
_EVENTS = {
    plot: [event for event, weight in weights.items() for _ in range(weight)]
    for plot, weights in _WEIGHTS.items()
}
_PLOTS = ["moves"] * 5 + ["mixed"] * 7 + ["things"] * 3 + ["giving", "carrying", "facts"] * 2
_PLOTS += ["movers"] * 2
_LENGTHS = [1, 1, *[2, 3, 4] * 5, *[5] * 4, 6, 6, 6, 7, 7, 8, 8, 10, 12, 14]
_ALONE = (m.go_twice, m.go_instead, m.either, r.fact, r.aside)
MAX_WORDS = 26


def _event(g: Grammar, w: World, plot: str, actor: Person, joined: bool) -> Clause:
    while True:
        event = g.pick(_EVENTS[plot])
        if not (joined and event in _ALONE) and (clause := event(g, w, actor)):
            if event in _ALONE and clause.mood == "action":
                clause.mood = "sequence"
            return clause
        if g.chance(0.1):
            actor = g.pick(w.people)
        if g.chance(0.02) and plot != "movers":
            plot = "moves"


def tell(g: Grammar) -> tuple[list[str], Narrator]:
    plot, length = g.pick(_PLOTS), g.pick(_LENGTHS)
    w = cast(g, plot, length)
    narrator, story, actor = Narrator(g, w), [], g.pick(w.people)
    joining = 0 if plot == "facts" else g.pick([0, 0.15, 0.3, 0.5])
    for _ in range(length):
        if g.chance(0.6):
            actor = g.pick(w.people)
        joined = g.chance(joining)
        first = _event(g, w, plot, actor, joined)
        if joined and not first.key.endswith("_whole"):
            if isinstance(first.subject, Person):
                actor = first.subject if g.chance(0.7) else g.pick(w.people)
            second = _event(g, w, plot, actor, True)
            second.key = second.key.removesuffix("_whole")
            text = narrator.two(first, second)
        else:
            text = narrator.one(first)
        if text.count(" ") >= MAX_WORDS:
            return tell(g)
        story.append(narrator.finish(text))
    return story, narrator
