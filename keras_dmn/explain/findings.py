from dataclasses import dataclass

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
