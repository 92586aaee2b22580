from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's answer to one question, and how it got there.

    Attributes:
        text: The answer.
        confidence: The probability of the whole answer.
        sentences: The sentences that the model read, as typed.
        attention: A row for each pass and a column for each of `sentences`.
        dropped_sentences: How many sentences at the story's start were past `max_sentences`.
        unknown_words: How many distinct words of `sentences` and the question the model does not
            know.
    """

    text: str
    confidence: float
    sentences: list[str]
    attention: np.ndarray
    dropped_sentences: int
    unknown_words: int

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """Returns plain values for JSON, with `text` under the key `answer`."""
        return {
            "answer": self.text,
            "confidence": self.confidence,
            "sentences": self.sentences,
            "attention": self.attention.tolist(),
            "dropped_sentences": self.dropped_sentences,
            "unknown_words": self.unknown_words,
        }
