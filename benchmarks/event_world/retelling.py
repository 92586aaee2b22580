"""Puts open events into sentences of one to three clauses."""

from collections.abc import Callable
from functools import partial

from .draft import Draft, Roles
from .happenings import FRAMES, Happening, happen
from .verbs import inflect

_PHRASES = {"B": "to {b}", "C": "from {c}", "K": "{atK}", "G": "{toG}", "I": "{atI}"}
_PHRASES |= {"D": "for {d}", "E": "with {e}", "P": "{atP}", "W": "{atW}"}


def phrases(roles: Roles) -> str:
    return " ".join(text for letter, text in _PHRASES.items() if letter in roles)


def verb_form(verb: str, form: str, number: str = "one") -> str:
    """A plus joins a verb to a particle, which may also follow the object."""
    return inflect(f"*{verb}", form, number).replace("+", " ")


class _Teller:
    def __init__(self, d: Draft) -> None:
        self.d, self.g = d, d.g
        self.tense = "present" if d.g.chance(0.07) else "past"

    def noun(self, h: Happening, letter: str, subject: bool, pronoun: bool = True) -> str:
        refer = self.d.mentions.refer
        if letter in h.also:
            first = refer(h.roles[letter], subject, False)
            return f"{first} and {refer(h.also[letter], subject, False)}"
        return refer(h.roles[letter], subject, pronoun)

    def number(self, h: Happening, letter: str) -> str:
        return (
            "many" if letter in h.also else h.roles[letter].number if letter in h.roles else "one"
        )

    def rest(self, h: Happening, without: str = "") -> str:
        text = self.d.fill(phrases({k: 0 for k in h.roles if k not in without}), h.roles)
        if "K" in h.roles or "I" in h.roles:
            self.d.mentions.stray_noun = self.d.at
        return text

    def predicate(self, h: Happening, form: str = "", without: str = "") -> str:
        g, form, number = self.g, form or self.tense, self.number(h, "A")
        verb, _, particle = h.verbs[0].partition("+")
        if "T" not in h.roles or "T" in without:
            body = f"{particle} {self.rest(h, without)}"
        elif "B" in h.roles and FRAMES[h.frame].get("double") and g.chance(0.4):
            taker = self.noun(h, "B", False)
            body = f"{taker} {self.noun(h, 'T', False, False)} {self.rest(h, without + 'B')}"
        else:
            thing = self.noun(h, "T", False)
            late = thing in ("it", "them", "him", "her", "me", "us") or g.chance(0.3)
            body = f"{thing} {particle}" if late else f"{particle} {thing}"
            body += f" {self.rest(h, without)}"
        if h.mode == "real":
            adverb = g.part("manner_adverb") if g.chance(0.04) else ""
            return f"{adverb} {verb_form(verb, form, number)} {body}"
        slots = {name: f"{verb_form(verb, name)} {body}" for name in ("base", "ing", "past")}
        return inflect(g.say(f"open_{h.mode}", slots), "past", number)

    def passive(self, h: Happening) -> str:
        """The participle and what follows it."""
        verb = verb_form(h.verbs[0], "done")
        if "A" not in h.roles:
            return f"{verb} {self.rest(h)}"
        if self.g.chance(0.5):
            return f"{verb} {self.rest(h)} by {self.noun(h, 'A', False, False)}"
        return f"{verb} by {self.noun(h, 'A', False, False)} {self.rest(h)}"

    def be(self, h: Happening, letter: str = "T") -> str:
        form = "perfect" if self.g.chance(0.08) and "W" not in h.roles else self.tense
        return inflect("*be", form, self.number(h, letter))

    def clause(self, h: Happening, front: bool = False) -> str:
        g, agent = self.g, "A" in h.roles
        if not agent and (g.chance(0.3) or not _turns(h)):
            return f"{g.part('somebody')} {self.predicate(h)}"
        if _turns(h) and (not agent or g.chance(0.14)):
            if "B" in h.roles and FRAMES[h.frame].get("double") and g.chance(0.6):
                text = f"{self.noun(h, 'B', True)} {self.be(h, 'B')}"
                text += f" {verb_form(h.verbs[0], 'done')} {self.noun(h, 'T', False, False)}"
                by = f"by {self.noun(h, 'A', False, False)}" if agent else ""
                return f"{text} {by} {self.rest(h, 'B')}"
            return f"{self.noun(h, 'T', True)} {self.be(h)} {self.passive(h)}"
        ahead = [k for k in "WP" if k in h.roles and front and g.chance(0.35)][:1]
        start = h.roles[ahead[0]].at + g.pick(["", ","]) if ahead else ""
        subject = self.noun(h, "A", True)
        if subject == h.roles["A"].name and h.roles["A"].kind == "named" and g.chance(0.07):
            subject += f", {g.pick([g.part('appositive'), 'the ' + g.word('jobs')])},"
        form = "perfect" if h.mode == "real" and "W" not in h.roles and g.chance(0.04) else ""
        return f"{start} {subject} {self.predicate(h, form, ''.join(ahead))}"

    def slots(self, group: list[Happening]) -> dict[str, Callable[[], str]]:
        slots = {}
        for i, h in enumerate(group, 1):
            slots |= {
                f"clause{i}": partial(self.clause, h, len(group) == 1),
                f"agent{i}": partial(self.noun, h, "A", True),
                f"name{i}": partial(self.noun, h, "A", True, False),
                f"thing{i}": partial(self.noun, h, "T", True, False),
                f"object{i}": partial(self.noun, h, "T", False, False),
                f"did{i}": partial(self.predicate, h),
                f"doing{i}": partial(self.predicate, h, "ing"),
                f"done{i}": partial(self.predicate, h, "done"),
                f"gap{i}": partial(self.predicate, h, "", "T"),
                f"rest{i}": partial(self.rest, h),
                f"was{i}": partial(self.be, h),
                f"passive{i}": partial(self.passive, h),
            }
        return slots


def _turns(h: Happening) -> bool:
    """Whether it can be told in the passive."""
    return "T" in h.roles and h.mode == "real" and not FRAMES[h.frame].get("active")


def _joining(group: list[Happening]) -> str:
    first, last = group[0], group[-1]
    agents = {(h.roles.get("A"), h.also.get("A")) for h in group}
    one_agent = len(agents) == 1 and "A" in first.roles
    if len(group) != 2:
        return "one" if len(group) == 1 else "three_agent" if one_agent else "three"
    if last.relation == "instead":
        return "instead"
    if first.mode != "real" or last.mode != "real":
        return "but" if one_agent else "loose"
    if one_agent and last.relation == "parallel":
        # Without its verb, the second clause needs the shape of the first.
        alike = set(first.roles) == set(last.roles) and len(last.roles) > 2
        return "gapped" if alike and " " not in last.verbs[0] else "agent"
    if one_agent:
        return "agent"
    things = FRAMES[first.frame].get("T") != "person"
    if (
        last.relation == "object"
        and _turns(first)
        and _turns(last)
        and "A" in first.roles
        and things
    ):
        return "object" if "A" in last.roles and len(first.roles) == 2 else "passives"
    if last.relation == "chain" and "A" in first.roles and not FRAMES[first.frame].get("double"):
        ending = [k for k in ("T", *_PHRASES) if k in first.roles][-1]
        if first.roles[ending] is last.roles["A"] and "+" not in first.verbs[0]:
            return "chain"
    return "loose"


def tell(d: Draft) -> list[Happening]:
    g, teller, told = d.g, _Teller(d), []
    for _ in range(g.pick([1, 1, 1, 2, 2, 2, 2, 3, 4])):
        size = g.pick([1, 1, 2, 2, 2, 2, 3] if len(told) < 3 else [1])
        for _ in range(size):
            told.append(happen(d, told))
            told[-1].sentence = d.at
        group = told[-size:]
        text = g.say(f"open_join_{_joining(group)}", teller.slots(group))
        if d.at and g.chance(0.15):
            text = f"{g.part('opener')} {text}"
        d.write(text + d.tail(0.1 if size < 3 else 0))
        d.aside(0.15 if d.at < 4 else 0)
    return told
