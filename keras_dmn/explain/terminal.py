"""An answer as lines for a terminal."""

from collections.abc import Iterator

import numpy as np

from keras_dmn.explain.evidence import quotes
from keras_dmn.explain.findings import Findings
from keras_dmn.explain.text import (
    LONG_STORY,
    Pieces,
    dropped_note,
    fact_name,
    fact_pieces,
    fitting,
    legend,
    on_one_line,
    places_of,
    printable,
    spoken,
    unknown_note,
    width_of,
)

_CELL = 5
_BLUES = (17, 18, 19, 20, 27)  # Of the 256 standard colours, from little attention to all of it.
_ROWS_WHEN_FOLDED = 8


def answer_lines(
    answer: Findings, width: int = 80, colour: bool = False, unfold: bool = False
) -> Iterator[str]:
    """Yields the answer alone on the first line, then its evidence, and then the passes."""
    yield "\t".join(map(printable, spoken(answer).split("\t")))
    yield f"confidence {answer.confidence:.1%}"
    if note := dropped_note(answer):
        yield note
    yield ""
    if found := quotes(answer):
        yield "Evidence"
        digits = len(str(found[-1][0]))
        for place, pieces in found:
            shown = [(on_one_line(piece), is_answer) for piece, is_answer in pieces]
            yield from _beside(f"  {place:>{digits}}  ", digits + 4, shown, "^", width)
        yield ""
    yield from attention_lines(answer, width, colour, unfold)


def attention_lines(
    answer: Findings, width: int, colour: bool, unfold: bool = False
) -> Iterator[str]:
    """Yields each fact beside each pass's attention, and then the legend."""
    passes, count = answer.attention.shape
    yield "".join(f"{number:>{_CELL - 1}} " for number in range(1, passes + 1)) + " <- pass"
    labels, facts = _labels(answer), fact_pieces(answer)
    rows = list(range(count)) if unfold else _main_rows(answer)
    label_width = max(len(labels[row]) for row in rows)
    for row in rows:
        cells = "".join(_cell(weight, colour) for weight in answer.attention[:, row])
        margin = passes * _CELL + 1 + label_width
        yield from _beside(f"{cells} {labels[row]:{label_width}}", margin, facts[row], "~", width)
    yield ""
    if folded := count - len(rows):
        yield f"{folded:,} {fact_name(answer)}s with less attention are folded away. See --unfold."
    yield from legend(answer)
    if note := unknown_note(answer):
        yield f"~ {note}"


def _labels(answer: Findings) -> list[str]:
    if answer.tags:
        return [on_one_line(tag) + "  " for tag in answer.tags]
    if fact_name(answer) == "word":
        return [""] * len(answer.sentences)
    places = places_of(answer)
    digits = len(str(places[-1]))
    return [f"{' *'[place in answer.evidence]}{place:>{digits}}  " for place in places]


def _main_rows(answer: Findings) -> list[int]:
    """Of a long story, keeps the facts with the most attention. A tagger's rows are its answer."""
    peaks = answer.attention.max(0)
    if answer.tags or len(peaks) <= LONG_STORY:
        return list(range(len(peaks)))
    return sorted(np.argsort(-peaks, kind="stable")[:_ROWS_WHEN_FOLDED].tolist())


def _beside(start: str, margin: int, pieces: Pieces, mark: str, width: int) -> Iterator[str]:
    """Yields a text to the right of `start`, which takes up `margin` columns."""
    for line in _underlined(pieces, mark, max(width - margin, 30)):
        yield start + line
        start = " " * margin


def _underlined(pieces: Pieces, mark: str, width: int) -> Iterator[str]:
    """Wraps a text, and marks its pieces from below, so that it stays as typed."""
    text = "".join(piece for piece, _ in pieces) or " "
    marks = [(mark if marked else " ") * width_of(c) for piece, marked in pieces for c in piece]
    start = 0
    while start < len(text):
        end = start + fitting(text[start : start + 4 * width], width)
        if end < len(text) and (space := text.rfind(" ", start, end + 1)) > start:
            end = space + 1
        yield text[start:end].rstrip()
        if underline := "".join(marks[start:end]).rstrip():
            yield underline
        start = end


def _cell(weight: float, colour: bool) -> str:
    text = f"{weight:>{_CELL - 1}.0%} " if weight > 0.005 else ". ".rjust(_CELL)
    if not colour or weight < 0.05:
        return text
    shade = _BLUES[min(int(weight * len(_BLUES)), len(_BLUES) - 1)]
    return f"\x1b[97;48;5;{shade}m{text}\x1b[0m"
