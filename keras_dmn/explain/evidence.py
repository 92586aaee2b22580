"""The sentences that an answer rests on, with the answer marked in them."""

import re

from keras_dmn.explain.findings import Findings
from keras_dmn.explain.text import Pieces, places_of

# These are verdicts. The "no" of "no longer" is not where one came from.
_VERDICTS = ("yes", "no", "maybe")


def quotes(answer: Findings) -> list[tuple[int, Pieces]]:
    """Returns the place of each sentence of the evidence, and its pieces as they were typed."""
    facts: dict[int, list[str]] = {}
    for place, fact in zip(places_of(answer), answer.sentences, strict=True):
        facts.setdefault(place, []).append(fact)  # Facts that are words share a place.
    texts = {place: " ".join(facts[place]) for place in answer.evidence if place in facts}
    return [(place, _cut(text, _stretches(answer, place, text))) for place, text in texts.items()]


def _stretches(answer: Findings, place: int, text: str) -> list[tuple[int, int]]:
    """An answer without a span, such as a list, is marked wherever its items stand as words."""
    if answer.span:
        return [answer.span[1:]] if answer.span[0] == place else []
    items = [item for item in map(str.strip, re.split(r",(?!\d)", answer.text)) if item]
    if not items or answer.text.lower() in _VERDICTS:
        return []
    either = "|".join(map(re.escape, sorted(items, key=len, reverse=True)))
    return [found.span() for found in re.finditer(rf"(?<!\w)(?:{either})(?!\w)", text, re.I)]


def _cut(text: str, stretches: list[tuple[int, int]]) -> Pieces:
    pieces, done = [], 0
    for start, end in stretches:
        pieces += [(text[done:start], False), (text[start:end], True)]
        done = end
    return [(piece, is_marked) for piece, is_marked in [*pieces, (text[done:], False)] if piece]
