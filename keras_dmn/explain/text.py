"""The words of every view. Users' text is shown, and never obeyed."""

import itertools
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from keras_dmn.explain.findings import Findings

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spells out escape codes and other control characters."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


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
    if count := answer.dropped_sentences:
        subject = f"The first {count:,} sentences were" if count > 1 else "The first sentence was"
        yield f"{subject} dropped: the model reads only a story's end."
    if answer.unknown_spellings:
        yield printable(f"Unknown to the model: {', '.join(answer.unknown_spellings)}")


def fact_pieces(answer: Findings) -> list[list[tuple[str, bool]]]:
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
        facts.append([(printable(p), mark) for p, mark in [*pieces, (text[end:], False)] if p])
    return facts
