"""Counts that rise and fall: what somebody has, what a place holds, who is left in a group."""

import re

from .asking import NUMBERS
from .cast import indefinite
from .draft import Draft, Roles

_RESULTS = [*range(11)]
_NOUNS = {"own": "counted", "food": "snacks", "box": "counted", "group": "crowds"}


def _plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "sh", "ch", "x", "ato")) else "s")


def _amount(d: Draft, count: int, noun: str) -> Roles:
    word = NUMBERS[count] if count < 11 else ["eleven", "twelve"][count - 11]
    one = d.g.pick([f"one {noun}", indefinite(noun)])
    return {
        "num": word,
        "amount": one if count == 1 else f"{word} {_plural(noun)}",
        "more": d.g.pick(
            ["one more", "another"] if count == 1 else [f"{word} more"] * 3 + [f"another {word}"]
        ),
        "noun": noun if count == 1 else _plural(noun),
        "were": "was" if count == 1 else "were",
    }


def _changes(d: Draft) -> tuple[int, list[int]]:
    """The result is drawn first, so that every result is as common as the others."""
    count, changes = d.g.pick(_RESULTS), []
    for _ in range(d.g.pick([1, 1, 1, 2, 2])):
        sizes = [1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6]
        change = d.g.pick([c for size in sizes for c in (size, -size) if 1 <= count - c <= 12])
        count -= change
        changes.insert(0, change)
    return count, changes


def _unchanged(d: Draft, kind: str, roles: Roles) -> None:
    """Two counts that stay as they were typed."""
    g = d.g
    other = dict(roles)
    if kind == "group" or g.chance(0.5):
        other |= {"A": d.fresh("person"), "K": d.fresh("spot"), "P": d.fresh("place")}
    else:
        other["nouns"] = _plural(d.fresh(_NOUNS[kind]).name)
    for each in g.random.sample([roles, other], 2):
        number = g.pick([g.part("small_number"), str(g.random.randrange(2, 400))])
        words = {"amount": f"{number} {each['nouns']}", "were": "were"}
        told = d.tell(g.phrasing(f"count_{kind}_start"), each | words)
        d.ask(f"count_{kind}_ask", each, _typed(number), told)
    if g.chance(0.4):
        d.tell(g.phrasing(f"count_{kind}_same"), dict(roles))
    d.ask(f"count_{kind}_ask", roles | {"nouns": _plural(d.fresh(_NOUNS[kind]).name)}, "")


def write(d: Draft) -> None:
    g = d.g
    kind = g.pick(["own", "own", "food", "box", "box", "group"])
    noun = d.fresh(_NOUNS[kind]).name
    roles = {"A": d.lead(), "K": d.fresh("spot"), "P": d.fresh("place"), "nouns": _plural(noun)}
    if g.chance(0.15):
        _unchanged(d, kind, roles)
        return
    count, changes = _changes(d)
    vague = g.chance(0.1)
    start = _amount(d, count, noun)
    if vague:
        start |= {"amount": f"{g.part('vague')} {roles['nouns']}", "were": "were"}
    told = first = d.tell(g.phrasing(f"count_{kind}_start"), roles | start)
    d.ask(f"count_{kind}_first", roles, "" if vague else _typed(start["num"]), first, 0.1)
    # Once a second kind is named, a bare number could count either.
    if named := g.chance(0.2):
        other = _amount(d, g.pick(_RESULTS[2:]), d.fresh(_NOUNS[kind]).name)
        d.tell(g.phrasing(f"count_{kind}_beside"), roles | other)
        d.ask(f"count_{kind}_ask", roles | {"nouns": other["noun"]}, other["num"], (d.at - 1,), 0.3)
    clauses = []
    for change in changes:
        key = "plus" if change > 0 else "minus"
        words = _amount(d, abs(change), noun)
        if named or g.chance(0.3):
            words |= {"num": words["amount"], "more": f"{words['more']} {words['noun']}"}
        if change == -count and count > 1 and not (vague or named) and g.chance(0.6):
            whole = "rest" if clauses else "both" if count == 2 else "all"
            words["num"] = g.part(f"count_{whole}")
        count += change
        clauses.append((g.phrasing(f"count_{kind}_{key}"), roles | words))
    if len(clauses) == 2 and g.chance(0.5):
        texts = [d.fill(*clause) for clause in clauses]
        told += (d.at,)
        d.write(g.say("count_join", {"one": texts[0], "two": texts[1]}))
    else:
        for phrasing, words in clauses:
            told += d.tell("{opener} " * g.chance(0.3) + phrasing, words)
    if g.chance(0.1):
        d.tell(g.phrasing(f"count_{kind}_almost"), roles | _amount(d, g.pick([1, 2, 3]), noun))
    d.aside(0.15)
    d.ask(f"count_{kind}_ask", roles, "" if vague else NUMBERS[count], told, 4)
    d.ask(f"count_{kind}_ask", roles | {"nouns": _plural(d.fresh(_NOUNS[kind]).name)}, "", (), 0.1)


def _typed(number: str) -> str | list[str]:
    return number if number in NUMBERS else [number]
