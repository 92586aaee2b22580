"""Inflects the verbs that a phrasing marks with `*`."""

import re
from functools import cache

from .grammar import load

_VERBS = load("verbs")
_MARKED = re.compile(r"\*(\w+)")


@cache
def _inflected(verb: str, form: str, number: str) -> str:
    if form == "base":
        return verb
    if verb == "be":
        present, past = {"one": ("is", "was"), "I": ("am", "was"), "many": ("are", "were")}[number]
        return {"present": present, "past": past, "done": "been", "ing": "being"}[form]
    ends_in_y = re.search(r"[^aeiou]y$", verb)
    if form == "present":
        if number != "one":
            return verb
        if verb == "have":
            return "has"
        if ends_in_y:
            return verb[:-1] + "ies"
        return verb + ("es" if verb.endswith(("s", "sh", "ch", "o", "x")) else "s")
    stem = verb + verb[-1] if verb in _VERBS["doubling"] else verb
    if form == "ing":
        return "lying" if verb == "lie" else re.sub(r"(?<!e)e$", "", stem) + "ing"
    if verb in _VERBS["irregular"]:
        return _VERBS["irregular"][verb].split()[0 if form == "past" else -1]
    return verb[:-1] + "ied" if ends_in_y else stem.removesuffix("e") + "ed"


def inflect(text: str, form: str, number: str = "one") -> str:
    """`form` is base, present, past, perfect, done or ing; `number` is one, many or I."""
    if form == "perfect":
        text = text.replace("*", "has *" if number == "one" else "have *", 1)
        form = "done"
    return _MARKED.sub(lambda match: _inflected(match[1], form, number), text)
