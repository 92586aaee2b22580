"""A story being written from whole-sentence phrasings, and the questions that it allows.

A role is a letter. `{A}` is it as a subject and `{a}` as an object, and either may become a
pronoun; `{AA}` and `{aa}` never do. `{A_he}`, `{A_him}` and `{A_his}` always do, `{A_s}` is the
genitive, and `{A_is}`, `{A_was}`, `{A_has}` and `{A_does}` agree with it. A place has `{P}`,
`{atP}`, `{toP}` and `{inP}`. A letter that is not bound yet is drawn as `_KINDS` says.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from . import cast, nouns
from .grammar import Grammar
from .mentions import OBJECT, POSSESSIVE, Mentions, as_asked
from .narrator import capitalized, contracted
from .verbs import inflect
from .world import Entity, Person, Place, Thing

Roles = dict[str, Any]

_KINDS = dict.fromkeys("ABCD", "person") | dict.fromkeys("TUS", "thing")
_KINDS |= dict.fromkeys("KLM", "spot") | dict.fromkeys("PQR", "place")
_KINDS |= dict.fromkeys("XYZ", "city") | dict.fromkeys("FG", "foods")
_KINDS |= {"E": "role", "O": "body", "V": "vehicles", "W": "animals"}
_AGREEING = {"is": ("be", "present"), "was": ("be", "past")}
_AGREEING |= {"has": ("have", "present"), "does": ("do", "present")}
_PRONOUNS = {"he": {}, "him": OBJECT, "his": POSSESSIVE}


class Ask(NamedTuple):
    phrasing: str
    roles: Roles
    answer: str | list[Entity | Place | str]  # A list holds what is copied from the story.
    sentences: tuple[int, ...] = ()
    weight: float = 1.0


@cache
def _slot(key: str) -> tuple[str, str] | None:
    """The letter and the form that a slot names, or None if it is no role."""
    if match := re.fullmatch(r"(at|to|in)([A-Z])", key):
        return match[2], match[1]
    if match := re.fullmatch(r"([A-Z])_([a-z]+)", key):
        return match[1], match[2]
    if re.fullmatch(r"([A-Za-z])\1?", key):
        return key[0].upper(), ("subject" if key.isupper() else "object") + "!" * (len(key) - 1)
    return None


def _placed(place: Place, form: str) -> str:
    preposition = place.at[:3]
    if form == "to" and (preposition in ("in ", "on ", "at ") or "spots" not in place.kind):
        return place.to
    if form == "in" and preposition in ("in ", "on "):
        return place.at.replace(" ", "to ", 1)
    return place.at if form in ("at", "to", "in") else place.phrase


class _Slots:
    def __init__(self, draft: "Draft", roles: Roles, asking: bool) -> None:
        self.draft, self.roles, self.asking = draft, roles, asking

    def get(self, key: str) -> Any:
        role = self.roles.get(key)
        if isinstance(role, str) or callable(role):
            return role
        if not (slot := _slot(key)):
            return None
        letter, form = slot
        role = self.draft.role(self.roles, letter)
        if isinstance(role, Place):
            return _placed(role, form)
        if form in _AGREEING:
            verb, tense = _AGREEING[form]
            return inflect(f"*{verb}", tense, role.number)
        if form in _PRONOUNS:
            if not self.asking:
                self.draft.mentions.recall(role)
            return _PRONOUNS[form].get(role.pronoun, role.pronoun)
        if form == "s" and role.kind == "speaker":
            return POSSESSIVE[role.pronoun]
        subject, ending = form.startswith("subject"), "'s" * (form == "s")
        if self.asking:
            text, agent = as_asked(self.draft.g, role, subject), self.roles.get("A")
            if agent and text == f"{agent.phrase}'s {role.name}" and not subject:
                text = f"{POSSESSIVE[agent.pronoun]} {role.name}"
            return text + ending
        return self.draft.mentions.refer(role, subject, form in ("subject", "object")) + ending


class Draft:
    def __init__(self, g: Grammar) -> None:
        self.g, self.mentions = g, Mentions(g)
        self.sentences: list[str] = []
        self.asks: list[Ask] = []
        self.setting = g.pick(["house", "house", "town", "town", "workplace", "site", "country"])
        self._words: set[str] = set()
        self._speaker = g.pick(["I", "I", "I", "we"]) if g.chance(0.14) else ""

    @property
    def at(self) -> int:
        """The index of the sentence being written."""
        return len(self.sentences)

    def fresh(self, kind: str) -> Any:
        """Draws somebody or something that shares no word with those drawn before."""
        for _ in range(200):
            drawn = nouns.draw(self.g, self.setting if kind == "place" else kind)
            words = set(drawn.name.lower().split()) - {"of"}
            if not words & self._words:
                break
        self._words |= words
        return drawn

    def lead(self) -> Person:
        """A new person, who may be the narrator."""
        word, self._speaker = self._speaker, ""
        return cast.speaker(word) if word else self.fresh("person")

    def role(self, roles: Roles, letter: str) -> Any:
        if letter not in roles:
            roles[letter] = self.lead() if letter == "A" else self.fresh(_KINDS[letter])
        return roles[letter]

    def fill(self, phrasing: str, roles: Roles, asking: bool = False) -> str:
        return self.g.expand(phrasing, _Slots(self, roles, asking))

    def say(self, key: str, roles: Roles) -> str:
        return self.fill(self.g.phrasing(key), roles)

    def write(self, text: str) -> None:
        self.sentences.append(capitalized(contracted(self.g, text.rstrip(","))))
        self.mentions.end_sentence()

    def tell(self, phrasing: str, roles: Roles) -> tuple[int, ...]:
        """Writes sentences that are separated by slashes, and returns their indices."""
        start = self.at
        for each in phrasing.split(" / "):
            self.write(self.fill(each, roles))
        return tuple(range(start, self.at))

    def ask(
        self, key: str, roles: Roles, answer: Any, sentences: tuple = (), weight: float = 1
    ) -> None:
        self.asks.append(Ask(self.g.phrasing(key), roles, answer, sentences, weight))

    def tail(self, share: float) -> str:
        """Sometimes a last clause that changes nothing."""
        return self._harmless(self.g.say("aside_tail", {})) if self.g.chance(share) else ""

    def aside(self, share: float) -> None:
        """Sometimes writes a sentence that changes nothing, mostly about what has been named."""
        g = self.g
        if not g.chance(share):
            return
        named = [e for e in self.mentions.named if e.kind in ("named", "role", "speaker", "thing")]
        if not named or g.chance(0.25):
            if text := self._harmless(inflect(g.say("aside_scenery", {}), "past")):
                self.write(text)
            return
        about = g.pick(named)
        slots = {"his": POSSESSIVE[about.pronoun], "him": OBJECT[about.pronoun]}
        text = g.say("aside_thing" if isinstance(about, Thing) else "aside_person", slots)
        if not set(text.split()) & self._words:
            subject = self.mentions.refer(about, True)
            self.write(f"{subject} {inflect(self._harmless(text), 'past', about.number)}")

    def _harmless(self, text: str) -> str:
        words = set(text.lower().replace(",", "").split())
        if words & self._words:
            return ""
        self._words |= {word for word in words if len(word) > 3}
        self.mentions.stray_noun = self.at
        return text
