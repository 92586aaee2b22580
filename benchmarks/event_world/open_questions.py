"""Questions on any role of an open event, including roles that the story leaves out."""

from . import retelling
from .draft import Ask, Draft, Roles
from .happenings import FRAMES, Happening, drawn, verbs_of
from .retelling import phrases, verb_form


def _matches(told: list[Happening], h: Happening, known: Roles) -> list[Happening]:
    return [
        each
        for each in told
        if each.meaning == h.meaning and all(each.roles.get(k) is v for k, v in known.items())
    ]


def _phrasing(d: Draft, h: Happening, asked: str, known: Roles) -> str:
    """`asked` is a role's letter, or "whether"."""
    g, frame = d.g, FRAMES[h.frame]
    verb = h.verbs[0] if g.chance(0.65) else g.pick(h.verbs)
    slots = {form: verb_form(verb, form) for form in ("base", "past", "done", "ing")}
    slots |= {"more": phrases(known), "object": "{t}" * ("T" in known), "agent": "{A}"}
    slots |= {"what": "who" if frame.get("T") == "person" else "what", "has": "{A_has}"}
    slots |= {"subject": "{T}", "was": "{T_was}", "taker": "{B}", "taker_was": "{B_was}"}
    key = f"open_ask_{asked}"
    if asked != "A" and "A" not in known:
        if frame.get("active") or "T" not in frame:
            return ""
        key += "_passive"
    got = h.mode == "real" and frame.get("received") and g.chance(0.4)
    if got and asked == "T" and set(known) == {"B"}:
        key = "open_ask_received"
    elif got and asked == "B" and set(known) == {"T"}:
        key = "open_ask_receiver"
    return g.say(key, slots)


def _known(d: Draft, h: Happening, asked: str) -> Roles:
    share = {"T": 1, "A": 0.8 if asked != "whether" else 0.92, "G": 1, "K": 0.7, "B": 0.7, "C": 0.6}
    if h.mode != "real":
        return {k: v for k, v in h.roles.items() if k != asked}
    return {k: v for k, v in h.roles.items() if k != asked and d.g.chance(share.get(k, 0.25))}


def _add(d: Draft, h: Happening, asked: str, known: Roles, answer: object, weight: float) -> None:
    if phrasing := _phrasing(d, h, asked, known):
        known = {k: h.also[k] if k in h.also and d.g.chance(0.5) else v for k, v in known.items()}
        d.asks.append(Ask(phrasing, known, answer, (h.sentence,), weight))


def _told(d: Draft, told: list[Happening], h: Happening) -> None:
    for asked, role in h.roles.items() if h.mode == "real" else ():
        known = _known(d, h, asked)
        if [each for each in _matches(told, h, known) if each.mode == "real"] == [h]:
            answer = [role, *([h.also[asked]] if asked in h.also else [])]
            _add(d, h, asked, known, answer, 1.3 if asked in "AT" else 1)
    known = _known(d, h, "whether")
    if _matches(told, h, known) == [h]:
        answer, weight = {"real": ("yes", 0.35), "denied": ("no", 2.5), "open": ("", 2)}[h.mode]
        _add(d, h, "whether", known, answer, weight)


def _untold(d: Draft, told: list[Happening], h: Happening) -> None:
    g, frame = d.g, FRAMES[h.frame]
    near = [
        e for e in told if e.sentence == h.sentence or {*e.roles.values()} & {*h.roles.values()}
    ]
    present = {k for each in near for k in each.roles}
    # A place or a time that is told of a neighbouring event may hold for this one too.
    present |= {"P", "K", "G"} if present & {"P", "K", "G"} else set()
    for asked in ("A", *frame["roles"]):
        if asked not in (h.roles if asked in "ABC" else present) and asked not in "DE":
            known = _known(d, h, asked)
            if _matches(told, h, known) == [h]:
                _add(d, h, asked, known, "", {"A": 5, "P": 1, "W": 0.4}.get(asked, 2.5))
    # The same verb, but of somebody or something that it is not told of.
    letter = g.pick([k for k in h.roles if k in "ATB"])
    asked = g.pick([k for k in h.roles if k != letter] or ["P"])
    same = [each for each in told if each.meaning == h.meaning]
    involved = {role for each in same for role in (*each.roles.values(), *each.also.values())}
    pool = [e.roles[letter] for e in told if letter in e.roles and e.roles[letter] not in involved]
    pool = [each for each in pool if type(each) is type(h.roles[letter])]
    other = g.pick(pool) if pool and g.chance(0.8) else drawn(d, h.frame, letter)
    known = _known(d, h, asked) | {letter: other}
    if not h.also:
        _add(d, h, asked, known, "", 2 if other in pool else 0.3)
    if "A" in h.roles and "T" in h.roles and not frame.get("close"):
        unheard = Happening(h.frame, verbs_of(d, h.frame), {})
        if not any(set(unheard.verbs) & set(each.verbs) for each in told):
            known = {"A": h.roles["A"], "T": drawn(d, h.frame, "T")}
            _add(d, unheard, "whether", known, "", 0.4)


def write(d: Draft) -> None:
    told = retelling.tell(d)
    for h in d.g.random.sample(told, min(len(told), 3)):
        _told(d, told, h)
    real = [h for h in told if h.mode == "real"]
    for h in [h for h in real if "A" not in h.roles][:1] or d.g.random.sample(real, bool(real)):
        _untold(d, told, h)
