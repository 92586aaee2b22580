"""Finds where a labelled answer stands in its story."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MOST_PLACES = 16


class Place(NamedTuple):
    sentence: int
    start: int
    end: int


def find_answers(
    sentences: Sequence[str],
    answers: Sequence[str],
    supporting: Sequence[int],
    words_before: str | None,
) -> list[Place]:
    """Returns the places at which one of `answers` can be what the question is about.

    Args:
        sentences: The story.
        answers: The right answers.
        supporting: The supporting sentences. If they hold an answer, no other sentence counts.
        words_before: The story's text up to the answer, if its offset is known. Offsets are often a
            little wrong, so the place that is nearest to it counts, with any that overlap it.
    """
    places = [place for answer in answers for place in _places(sentences, answer)]
    places = [place for place in places if place.sentence in supporting] or places
    if words_before is not None and places:
        starts = [0, *itertools.accumulate(map(_letters, sentences))]
        offset = _letters(words_before)

        def distance(place: Place) -> int:
            before = starts[place.sentence] + _letters(sentences[place.sentence][: place.start])
            return abs(before - offset)

        nearest = min(places, key=distance)
        places = [
            place
            for place in places
            if place.sentence == nearest.sentence
            and place.start < nearest.end
            and nearest.start < place.end
        ]
    return places[:_MOST_PLACES]


def _places(sentences: Sequence[str], answer: str) -> Iterator[Place]:
    """Looks for whole words as typed, then in any letter case, and then for parts of words too."""
    text = r"\s+".join(map(re.escape, answer.split()))
    for pattern in (rf"(?<!\w){text}(?!\w)", rf"(?i)(?<!\w){text}(?!\w)", rf"(?i){text}"):
        found = [
            Place(number, *match.span())
            for number, sentence in enumerate(sentences if text else [])
            for match in re.finditer(pattern, sentence)
        ]
        # Only a script without spaces has words inside runs of letters.
        if found and (pattern.endswith(r"(?!\w)") or not answer.isascii()):
            yield from found
            return


def _letters(text: str) -> int:
    """Splitting changes a text's spaces and markup, but not its letters."""
    return sum(map(str.isalnum, text))
