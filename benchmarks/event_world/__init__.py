"""Simulated stories and logs about people, things and places, with answers known by construction.

Events change a small world (`moving`, `handling`, `remarks`), `narrator` puts them into words,
and `asking` reads the answers off the world, leaving out any that a reader could dispute.
About half of the examples come instead from a `draft`, which is written from whole sentences:
open events (`happenings`, `retelling`, `open_questions`), `custody`, `counting`, `sequences`
and `vignettes`.
The phrasings and word lists in the JSON files are model-written; `grammar` gives their notation.
"""

from typing import Any

from .examples import examples
from .grammar import Grammar
from .logs import Log

_LOG_STYLES = ("people", "parcels")


def stories(count: int, seed: int, held_out: bool = False) -> list[dict[str, Any]]:
    """Returns examples with `story`, `question`, `answer`, `answerable`, `supporting` and `task`.

    Up to three examples in a row share a story. With `held_out`, the names, places and things
    are ones that training never draws, and so are about half of the phrasings.
    """
    g = Grammar(seed, held_out)
    found: list[dict[str, Any]] = []
    while len(found) < count:
        found.extend(examples(g))
    return found[:count]


def log(
    events: int,
    things: int,
    questions: int,
    seed: int,
    held_out: bool = False,
    *,
    style: str | None = None,
) -> tuple[list[str], list[dict[str, Any]]]:
    """Returns the sentences of one log, and questions about its final state.

    `style` is "people" or "parcels". Without it, even seeds give people and odd ones parcels.
    """
    style = style or _LOG_STYLES[seed % 2]
    if style not in _LOG_STYLES:
        raise ValueError(f"style must be one of {_LOG_STYLES}, not {style!r}.")
    if things < 1:
        raise ValueError(f"A log needs at least one thing, not {things}.")
    writer = Log(Grammar(seed, held_out), things, style)
    while len(writer.sentences) < events:
        writer.step()
    return writer.sentences, writer.questions(questions)
