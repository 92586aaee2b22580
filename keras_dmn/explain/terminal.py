"""An answer as lines for a terminal."""

from collections.abc import Iterator

from keras_dmn.explain.findings import Findings
from keras_dmn.explain.text import (
    fact_numbers,
    fact_pieces,
    fitting,
    notes,
    printable,
    spoken,
    width_of,
)

_CELL = 5
_BLUES = (17, 18, 19, 20, 27)  # Of the 256 standard colours, from little attention to all of it.


def answer_lines(answer: Findings, width: int = 80, colour: bool = False) -> Iterator[str]:
    """Yields the answer alone on the first line, and then how the model got there."""
    yield printable(spoken(answer))
    yield f"confidence {answer.confidence:.1%}"
    yield ""
    yield from attention_lines(answer, width, colour)


def attention_lines(answer: Findings, width: int, colour: bool) -> Iterator[str]:
    """Yields each fact beside each pass's attention."""
    passes = len(answer.attention)
    yield "".join(f"{number:>{_CELL - 1}} " for number in range(1, passes + 1)) + " <- pass"
    tags = [printable(tag) + "  " for tag in answer.tags or []] or fact_numbers(answer)
    tag_width = max(map(len, tags))
    margin = passes * _CELL + 1 + tag_width
    for weights, pieces, tag in zip(answer.attention.T, fact_pieces(answer), tags, strict=True):
        start = "".join(_cell(weight, colour) for weight in weights) + f" {tag:{tag_width}}"
        for line in _underlined(pieces, max(width - margin, 30)):
            yield start + line
            start = " " * margin
    if lines := list(notes(answer)):
        yield ""
        lines[-1] = "~ " * bool(answer.unknown_spellings) + lines[-1]
        yield from lines


def _underlined(pieces: list[tuple[str, bool]], width: int) -> Iterator[str]:
    """Wraps a fact, and marks its unknown words from below, so that it stays as typed."""
    text = "".join(piece for piece, _ in pieces) or " "
    marks = [" ~"[is_unknown] * width_of(c) for piece, is_unknown in pieces for c in piece]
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
