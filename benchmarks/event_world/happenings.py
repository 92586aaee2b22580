"""Open events: any everyday verb with the roles that its frame allows, and how they relate."""

from dataclasses import dataclass, field
from typing import Any

from .draft import Draft, Roles
from .grammar import load

FRAMES: dict[str, dict[str, Any]] = load("frames")
_DRAWS = [name for name, frame in FRAMES.items() for _ in range(frame["weight"])]
# A agent, T object, B recipient, C source, D beneficiary, E companion, K spot, G goal,
# I instrument, P place, W time.
_KINDS = dict.fromkeys("BCDE", "person") | {"K": "spot", "G": "place", "P": "place", "W": "time"}
_MODES = ["real"] * 17 + ["denied", "denied", "open"]
_RELATIONS = ["agent"] * 6 + ["object"] * 3 + ["both"] * 4 + ["verb"] * 3 + ["parallel"] * 2
_RELATIONS += ["chain"] * 4 + ["apart"] * 3


@dataclass(eq=False)
class Happening:
    frame: str
    verbs: list[str]  # Near synonyms, of which the story uses the first.
    roles: Roles
    mode: str = "real"  # Or "denied", or "open" if it may happen later.
    relation: str = ""  # What it shares with the happening before it.
    also: Roles = field(default_factory=dict)  # The second of a coordinated pair.
    sentence: int = -1

    @property
    def meaning(self) -> str:
        return min(self.verbs)


def verbs_of(d: Draft, frame: str) -> list[str]:
    verbs = d.g.pick(FRAMES[frame]["verbs"]).split("/")
    d.g.random.shuffle(verbs)
    return verbs


def drawn(d: Draft, frame: str, letter: str) -> Any:
    if letter == "A":
        return d.lead()
    if letter in "BC" and d.g.chance(0.1):
        return d.fresh("body")
    return d.fresh(FRAMES[frame].get(letter) or _KINDS[letter])


def _frame(d: Draft, told: list[Happening], objects: list | None = None) -> str:
    """A frame whose verbs are close in meaning is used once, so that they cannot be confused."""
    used = {h.frame for h in told if FRAMES[h.frame].get("close")}
    for _ in range(60):
        frame = d.g.pick(_DRAWS)
        if frame not in used and (objects is None or FRAMES[frame].get("T") in objects):
            return frame
    return ""


def _shared(d: Draft, told: list[Happening], relation: str) -> Happening | None:
    last = told[-1]
    roles, frame = last.roles, last.frame
    if relation == "instead":
        kept = {letter: roles[letter] for letter in d.g.pick("TTA") if letter in roles}
        return Happening(frame, last.verbs, kept) if "T" in roles else None
    if relation in ("verb", "parallel"):
        if relation == "parallel" and not ("A" in roles and "T" in roles):
            return None
        return Happening(frame, last.verbs, {"A": roles["A"]} if relation == "parallel" else {})
    letters = {"agent": "A", "object": "T", "both": "AT"}.get(relation, "")
    if not all(letter in roles and letter not in last.also for letter in letters):
        return None
    kept = {letter: roles[letter] for letter in letters}
    if relation == "chain":
        others = [roles[k] for k in "BCDE" if k in roles]
        if FRAMES[frame].get("T") == "person" and "T" not in last.also:
            others.append(roles["T"])
        if not others or others[0].kind == "body":
            return None
        kept = {"A": others[0]}
    objects = None
    if "T" in kept:
        kind = FRAMES[frame]["T"]
        objects = [kind, "thing"] if kind in ("foods", "texts", "clothes") else [kind]
    if not (frame := _frame(d, told, objects)):
        return None
    verbs = verbs_of(d, frame)
    return None if any(set(verbs) & set(h.verbs) for h in told) else Happening(frame, verbs, kept)


def happen(d: Draft, told: list[Happening]) -> Happening:
    g, new, relation = d.g, None, ""
    if not told:
        frame = _frame(d, told)
        new = Happening(frame, verbs_of(d, frame), {})
    while not new:
        instead = told[-1].mode == "denied" and g.chance(0.6)
        relation = "instead" if instead else g.pick(_RELATIONS)
        new = _shared(d, told, relation)
    new.relation, frame = relation, FRAMES[new.frame]
    new.mode = "real" if relation in ("instead", "parallel") else g.pick(_MODES)
    letters = ["T"] * ("T" in frame)
    letters += [letter for letter, share in frame["roles"].items() if g.chance(share)]
    if relation == "parallel":
        letters = [letter for letter in told[-1].roles if letter != "A"]
    agentless = "T" in frame and new.mode == "real" and relation != "instead" and g.chance(0.13)
    for letter in ["A"] * (not agentless) + letters[:3]:
        if letter not in new.roles:
            new.roles[letter] = drawn(d, new.frame, letter)
            paired = letter in "AT" and new.mode == "real" and not new.also and g.chance(0.06)
            if paired and new.roles[letter].kind != "speaker":
                new.also[letter] = d.fresh("person") if letter == "A" else drawn(d, new.frame, "T")
    return new
