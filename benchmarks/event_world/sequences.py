"""Two to four events of one kind, told in any order, and questions on which came when."""

from functools import partial
from itertools import islice

from . import clock
from .draft import Ask, Draft, Roles
from .grammar import PARTS, load

_THEMES: list[dict] = load("sequences")


def _times(d: Draft, styles: list[str], count: int) -> list[tuple[str, str]]:
    style = d.g.pick(styles)
    if style == "month":
        months = sorted(d.g.random.sample(range(12), count))
        return [(f"in {PARTS['month'][i]}", PARTS["month"][i]) for i in months]
    return list(islice(clock.times(d.g, style), count))


def write(d: Draft) -> None:
    g, theme = d.g, d.g.pick(_THEMES)
    count = g.pick([2, 2, 3, 3, 3, 4])
    items = [d.fresh(theme["item"]) for _ in range(count)]
    shared: Roles = {"A": d.lead(), "T": d.fresh("thing"), "P": d.fresh("place")}
    shared["V"] = d.fresh("vehicles")
    times = _times(d, theme["times"], count) if g.chance(0.35) else []
    times = times if len(times) == count else []
    where: dict[int, int] = {}

    def said(i: int, phrasing: str) -> str:
        where[i] = d.at
        return d.fill(phrasing, shared | {"X": items[i]})

    slots: Roles = {}
    for i in range(count):
        slots |= {f"{k}{i + 1}": partial(said, i, theme[k]) for k in ("clause", "short")}
        slots[f"item{i + 1}"] = partial(said, i, "{xx}")
        slots[f"time{i + 1}"] = times[i][0] if times else ""
    phrasing = g.phrasing(f"order_{'dated' if times else 'told'}_{count}")
    d.tell(phrasing, slots)
    d.aside(0.2)

    def ask(key: str, answer: object, about: list[int], weight: float = 1, **roles: object) -> None:
        told = tuple(where[i] for i in about)
        d.asks.append(Ask(theme[key], shared | roles, answer, told, weight))

    everything = [*range(count)]
    ask("end", [items[0]], everything if times else [0], end="first")
    ask("end", [items[-1]], everything if times else [count - 1], 0.7, end="last")
    for i in range(count - 1):
        # With more than two, "before" alone could mean any of the earlier ones.
        just = g.pick(["just ", "right ", "immediately ", "directly "])
        before = (just if i or g.chance(0.3) else "") + "before"
        after = (just if i < count - 2 and g.chance(0.5) or g.chance(0.2) else "") + "after"
        ask("next", [items[i]], [i, i + 1], X=items[i + 1], side=before)
        ask("next", [items[i + 1]], [i, i + 1], X=items[i], side=after)
    if "first" not in phrasing and "{clause1}" in phrasing[:10]:
        ask("next", "", [], X=items[0], side="before")
    if "last" not in phrasing and "final" not in phrasing:
        ask("next", "", [], X=items[-1], side="after")
    i, j = g.random.sample(everything, 2)
    side, end = g.pick(["before", "after"]), g.pick(["first", "first", "last"])
    pair = {"X": items[i], "Y": items[j]}
    ask("whether", "yes" if (i < j) == (side == "before") else "no", [i, j], side=side, **pair)
    ask("either", [items[(min if end == "first" else max)(i, j)]], [i, j], end=end, **pair)
    if times:
        ask("when", [times[i][1]], [i], X=items[i])
        ask("end", [items[j]], [j], 1.5, end=times[j][0])
