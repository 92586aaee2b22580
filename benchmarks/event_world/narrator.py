"""Puts clauses into words: tense, adverbs, times, tails and the joining of two clauses."""

import re
from functools import partial

from . import clock
from .clause import Clause
from .grammar import Grammar, Slots
from .mentions import OBJECT, POSSESSIVE, Mentions
from .verbs import inflect
from .world import Entity, Person, Place, World

_NEGATION = re.compile(r"\b(did|does|do|is|was|are|were|has|have|had|could|would) not\b")


def capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


def contracted(g: Grammar, text: str) -> str:
    return _NEGATION.sub(r"\1n't", text) if " not" in text and g.chance(0.55) else text


class Narrator:
    def __init__(self, g: Grammar, w: World) -> None:
        self.g, self.w = g, w
        self.mentions = Mentions(g)
        self.has_tails = False
        self._tense = g.pick(["past"] * 5 + ["present"])
        self._style = g.pick(clock.STYLES) if g.chance(0.2) else ""
        self._times = clock.times(g, self._style) if self._style else iter(())
        self._nouns = [x.name.split()[-1] for x in (*w.things, *w.places, *w.spots, *w.people)]

    def one(self, clause: Clause) -> str:
        g, form = self.g, self._form(clause)
        text = self._clause(clause, form)
        if clause.mood != "action" or form == "perfect":
            if clause.mood in ("state", "unreal") and self.w.sentence and g.chance(0.08):
                text = f"{g.part('meanwhile')} {text}"
            return self._stamped(text)
        if clause.key.startswith(("go", "carry", "escort")) and g.chance(0.25):
            travelled = clause.roles["P"].kind in ("town", "city") and clause.key != "go_road"
            text += self._tail(clause, "road_tail" if travelled and g.chance(0.3) else "go_tail")
        elif isinstance(clause.subject, Person) and g.chance(0.1):
            text += self._tail(clause, "manner_tail")
        elif not self._style and g.chance(0.06):
            return self._opened(text) + self._tail(clause, "aside_tail")
        if self._style == "stamp":
            return self._stamped(text)
        phrase, when = next(self._times, ("", "")) if g.chance(0.85) else ("", "")
        if not phrase:
            return self._opened(text)
        for stay in clause.arrivals:
            stay.when, stay.when_proof = when, stay.proof
        return f"{phrase}{g.pick([',', ''])} {text}" if g.chance(0.6) else f"{text} {phrase}"

    def two(self, first: Clause, second: Clause) -> str:
        g, tense = self.g, self._tense
        actions = first.mood == second.mood == "action"
        if first.subject is not second.subject or first.partner or second.partner:
            shared = {first.subject, first.partner, *first.roles.values()} & {
                second.subject,
                second.partner,
                *second.roles.values(),
            }
            key = "join_apart" if not shared - {None} else "join_in_turn"
            slots = {"one": partial(self._clause, first, tense)}
            slots["two"] = partial(self._clause, second, tense)
            return self._stamped(g.say(key, slots))
        slots = {"S": partial(self._subject, first)}
        for name, clause in (("one", first), ("two", second)):
            slots[name] = partial(self._predicate, clause, tense)
            slots[f"{name}_ing"] = partial(self._predicate, clause, "ing")
            slots[f"{name}_done"] = partial(self._predicate, clause, "done")
        slots["name"] = partial(self.mentions.refer, first.subject, True, False)
        key = "join_plain" if first.mood != "unreal" else "join_but"
        if actions and isinstance(first.subject, Person):
            key = "join_actions"
            if second.key == "go" and first.key in ("go", "take") and g.chance(0.15):
                key = "join_reversed"
        elif first.key == "be" and first.subject.kind != "speaker" and g.chance(0.6):
            key = "join_relative"
        text = g.say(key, slots)
        plain = actions and not text.startswith(("after", "having", "before", "once", "as soon"))
        return self._opened(text) if plain and self._style != "stamp" else self._stamped(text)

    def finish(self, text: str) -> str:
        text = contracted(self.g, text)
        self.mentions.end_sentence()
        self.w.sentence += 1
        return capitalized(text)

    def _form(self, clause: Clause) -> str:
        g, first = self.g, self.w.sentence == 0
        if clause.mood == "fact":
            return "present"
        if clause.mood == "state" and not self._style and g.chance(0.45):
            # A past event after a present state might be read as the earlier of the two.
            self._tense = self._tense if first else "present"
            return "present"
        untimed = clause.mood == "action" and not self._style
        if untimed and g.chance(0.25 if self._tense == "present" else 0.02):
            return "perfect"
        return self._tense

    def _clause(self, clause: Clause, form: str) -> str:
        if clause.key.endswith(("_whole", "_say", "_change", "_place", "_scenery")):
            return self._predicate(clause, form)
        subject = self._subject(clause)
        named = clause.subject.kind == "named" and subject == clause.subject.phrase
        if named and self.g.chance(0.025):
            subject += f", {self.g.part('appositive')},"
        predicate = self._predicate(clause, form)
        active = clause.mood == "action" and form != "perfect" and " and " not in subject
        active = active and not predicate.startswith(("was ", "is ", "were ", "am ", "are "))
        if active and isinstance(clause.subject, Person) and self.g.chance(0.09):
            subject += " " + self.g.part("adverb" if self.w.sentence else "manner_adverb")
        return f"{subject} {predicate}"

    def _subject(self, clause: Clause) -> str:
        if clause.partner:
            return self.mentions.pair(clause.subject, clause.partner)
        return self.mentions.refer(clause.subject, True)

    def _predicate(self, clause: Clause, form: str) -> str:
        phrasing, slots = self.g.phrasing(clause.key), self._slots(clause)
        if clause.mood == "aside":
            self.mentions.stray_noun = self.w.sentence
        text = self.g.expand(phrasing, slots)
        if clause.mood == "aside" and "{" not in phrasing and self._clashes(text):
            return self._predicate(clause, form)
        return inflect(text, form, "many" if clause.partner else clause.subject.number)

    def _slots(self, clause: Clause) -> Slots:
        m, subject = self.mentions, clause.subject
        slots = {"his": "their" if clause.partner else POSSESSIVE[subject.pronoun], **clause.words}
        slots["him"] = OBJECT[subject.pronoun]
        slots["S"] = partial(m.refer, subject, True, isinstance(subject, Person))
        slots["s"] = partial(m.refer, subject, False, False)
        for letter, role in clause.roles.items():
            if isinstance(role, Place):
                slots[letter] = partial(m.place, role, role.phrase)
                there = letter == "P" and "Q" not in clause.roles and clause.mood != "aside"
                slots[f"to{letter}"] = partial(m.place, role, role.to, there)
                slots[f"at{letter}"] = partial(m.place, role, role.at, there)
            elif isinstance(role, Entity):
                slots[letter] = partial(m.refer, role)
                slots[letter.lower()] = partial(m.refer, role, False, False)
        return slots

    def _clashes(self, text: str) -> bool:
        return any(noun in text for noun in self._nouns if len(noun) > 2)

    def _tail(self, clause: Clause, key: str) -> str:
        tail = self.g.say(key, self._slots(clause))
        if self._clashes(tail):
            return ""
        self.has_tails, self.mentions.stray_noun = True, self.w.sentence
        return tail if tail[0] == "," else f" {tail}"

    def _opened(self, text: str) -> str:
        if self._style or not self.g.chance(0.27):
            return text
        if self.w.sentence and self.g.chance(0.2):
            return f"{text} {self.g.part('closer')}"
        if self.w.sentence:
            return f"{self.g.part('opener')} {text}"
        return f"{self.g.part('first_opener')} {text}" if self._tense == "past" else text

    def _stamped(self, text: str) -> str:
        stamp = next(self._times, ("", ""))[0] if self._style == "stamp" else ""
        return f"{stamp} {capitalized(text)}" if stamp else text
