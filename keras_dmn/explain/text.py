"""The words of every view. Users' text is shown, and never obeyed."""

import itertools
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from keras_dmn.explain.findings import Findings

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Tabs, line breaks, and the marks of direction that do not reverse letters.
_LAYOUT = "\t\n\u202a\u202b\u202c\u2066\u2067\u2068\u2069"

LONG_STORY = 20  # With more facts than this, the passes are folded away.
MOST_NAMED_WORDS = 12

Pieces = list[tuple[str, bool]]  # A text in parts, and whether each is marked.


def printable(text: str) -> str:
    """Spells out escape codes and other control characters."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def on_one_line(text: str) -> str:
    """Is `printable`, for a place where a tab has no width of its own."""
    return printable(text.replace("\t", " "))


def with_layout(text: str) -> str:
    """Is `printable`, for a block of HTML, which nothing in `_LAYOUT` can reach out of."""
    return _CONTROL.sub(
        lambda match: match[0] if match[0] in _LAYOUT else printable(match[0]), text
    )


def json_text(value: Any, ensure_ascii: bool = False) -> str:
    """Returns one line of JSON, which is safe to print."""
    text = json.dumps(value, ensure_ascii=ensure_ascii)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def width_of(text: str) -> int:
    """Counts narrow letters. A Chinese character is two, and an accent of its own none."""
    return sum(
        1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
        if unicodedata.category(letter) not in ("Mn", "Me", "Cf")
    )


def fitting(text: str, width: int) -> int:
    """Returns how many of the text's first characters fit in `width`."""
    return sum(end <= width for end in itertools.accumulate(map(width_of, text)))


def spoken(answer: Findings) -> str:
    """Returns the answer, or else says that there is none."""
    return answer.text if answer.answerable else "The story does not say."


def places_of(answer: Findings) -> list[int]:
    """An `Answer` that a program has made itself may have no `places`."""
    first = answer.dropped_sentences
    return answer.places or list(range(first, first + len(answer.sentences)))


def fact_name(answer: Findings) -> str:
    are_words = answer.tags or len(set(answer.places)) < len(answer.places)
    return "word" if are_words else "sentence"


def legend(answer: Findings) -> Iterator[str]:
    """Says how to read the table of passes."""
    name = fact_name(answer)
    yield f"Each column is one pass of the memory, and shows its attention to each {name}."
    if answer.tags:
        yield "A tagger reads once for each word, so this is the mean of all readings."
    elif name == "sentence":
        yield "Sentences count from 0" + (", and * marks the evidence." if answer.evidence else ".")
    places = places_of(answer)
    if places and places[-1] - answer.dropped_sentences >= len(places):
        yield "The model chose these sentences from the story, to read them closely."


def fact_numbers(answer: Findings) -> list[str]:
    """Labels each fact with its place, and marks the evidence, where the model chose sentences."""
    count, first = len(answer.places), answer.dropped_sentences
    skips = bool(count) and answer.places[-1] - first >= count
    if answer.answerable and answer.span is None and not skips:
        return [""] * len(answer.sentences)
    width = len(str(answer.places[-1])) if count else 0
    return [f"{' *'[place in answer.evidence]}{place:>{width}}  " for place in answer.places]


def notes(answer: Findings) -> Iterator[str]:
    """Says what the model did not read or does not know."""
    if any(fact_numbers(answer)):
        yield "These sentences were read closely. They count from 0" + (
            ", and * marks the evidence." if answer.evidence else "."
        )
    yield from filter(None, [dropped_note(answer), unknown_note(answer)])


def dropped_note(answer: Findings) -> str:
    if not (count := answer.dropped_sentences):
        return ""
    subject = f"The first {count:,} sentences were" if count > 1 else "The first sentence was"
    return f"{subject} dropped: the model reads only a story's end."


def unknown_note(answer: Findings) -> str:
    if not (words := answer.unknown_spellings):
        return ""
    more = f" and {len(words) - MOST_NAMED_WORDS:,} more" * (len(words) > MOST_NAMED_WORDS)
    return printable(f"Unknown to the model: {', '.join(words[:MOST_NAMED_WORDS])}{more}")


def fact_pieces(answer: Findings) -> list[Pieces]:
    """Cuts each fact into printable pieces, and says of each whether it is an unknown word."""
    import tensorflow as tf

    from keras_dmn.text import tokenizer

    unknown = set(tokenizer.fold(tf.constant(answer.unknown_spellings, tf.string)).numpy())
    tokens = tokenizer.tokens(tf.constant(answer.sentences))
    keys = tokens.with_values(tokenizer.fold(tokens.values))
    facts = []
    for text, words, folded in zip(answer.sentences, tokens.to_list(), keys.to_list(), strict=True):
        pieces, end = [], 0
        for word, key in zip(map(bytes.decode, words), folded, strict=True):
            if (start := text.find(word, end)) >= 0:
                pieces += [(text[end:start], False), (word, key in unknown)]
                end = start + len(word)
        facts.append([(on_one_line(p), mark) for p, mark in [*pieces, (text[end:], False)] if p])
    return facts
