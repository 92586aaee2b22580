from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Findings:
    """The fields of an `Answer`, which are all that its pictures need. `Answer` describes them."""

    text: str
    confidence: float
    sentences: list[str]
    attention: np.ndarray
    dropped_sentences: int
    unknown_words: int
    tags: list[str] | None = None
    question: str = ""
    unknown_spellings: tuple[str, ...] = ()
    answerable: bool = True
    evidence: list[int] = field(default_factory=list)
    span: tuple[int, int, int] | None = None
    places: list[int] = field(default_factory=list)
