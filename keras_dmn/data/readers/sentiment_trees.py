"""The Stanford Sentiment Treebank's format: a tree on each line, as in (3 (2 A) (4 gem))."""

import dataclasses
import functools
import re
from collections.abc import Iterator

from keras_dmn import limits
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

QUESTION = "What is the sentiment?"
ANSWERS = {
    2: ("negative", "negative", None, "positive", "positive"),
    5: ("very-negative", "negative", "neutral", "positive", "very-positive"),
}
_PIECE = re.compile(r"\( *[0-4] |[()]|[^() \t]+")  # A word may hold a no-break space.
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*"}
# The treebank cuts a word at or just before its apostrophe, which nobody types.
_CUT = re.compile(r"(?<=\w) (?=\w?'\w)")


def read_sentiment_trees(source: Source) -> Iterator[Record]:
    """Yields each sentence and then, as its parts, those of its phrases that are new."""
    classes = source.options.classes or 5
    answers, seen, left_out = ANSWERS[classes], set(), 0

    def record(text: str, label: int, number: int) -> Record:
        example = {"story": [text], "answer": answers[label], "sentiment_classes": classes}
        return source.record(example, number, QUESTION)

    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        *phrases, (label, sentence) = _phrases(line, source.place(number))
        if answers[label]:
            yield record(sentence, label, number)
        else:
            left_out += 1
        for label, phrase in phrases if source.with_parts else []:
            if answers[label] and hash(phrase) not in seen and any(map(str.isalnum, phrase)):
                seen.add(hash(phrase))
                yield dataclasses.replace(record(phrase, label, number), is_part=True)
    if left_out:
        source.note(f"two classes leave out its {left_out:,} neutral sentences.")


def _phrases(line: str, place: str) -> list[tuple[int, str]]:
    """Returns the label and text of each node, with the root's last."""
    words: list[str] = []
    open_nodes: list[tuple[int, int]] = []
    phrases: list[tuple[int, str]] = []
    for piece in _PIECE.findall(line.strip()):
        is_opening = piece.startswith("(")
        if piece == "(" or not (open_nodes or (is_opening and not phrases)):
            raise DataError(
                f"{place}: a line must be one tree, each of whose brackets opens with a label from "
                "0 to 4, as in (3 (2 A) (4 gem))."
            )
        if is_opening:
            open_nodes.append((int(piece[-2]), len(words)))
        elif piece == ")":
            label, start = open_nodes.pop()
            phrases.append((label, _CUT.sub("", " ".join(words[start:]))))
        else:
            words.append(
                functools.reduce(lambda w, pair: w.replace(*pair), _ESCAPES.items(), piece)
            )
        if max(len(words), len(phrases) // 2) > limits.MAX_SENTENCE_WORDS:
            raise DataError(
                f"{place}: the tree is past the limit of {limits.MAX_SENTENCE_WORDS} words."
            )
    if open_nodes:
        raise DataError(f"{place}: the tree is cut off, with a bracket still open.")
    return phrases
