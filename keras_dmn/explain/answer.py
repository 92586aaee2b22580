import os
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's answer to one question, and how it got there.

    Attributes:
        text: The answer.
        confidence: The probability of the whole answer.
        sentences: The facts that the model read, as typed. They are words where its facts are.
        attention: A row for each pass and a column for each of `sentences`.
        dropped_sentences: How many sentences at the story's start were past `max_sentences`.
        unknown_words: How many distinct words of `sentences` and the question the model does not
            know.
        tags: From a model that tags, the tag of each of `sentences`.
        question: What was asked.
        unknown_spellings: Each unknown word, as it was first typed.
    """

    text: str
    confidence: float
    sentences: list[str]
    attention: np.ndarray
    dropped_sentences: int
    unknown_words: int
    tags: list[str] | None = None
    question: str = ""
    unknown_spellings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        from keras_dmn.explain.html_table import answer_html

        return answer_html(self)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draws passes against facts, and returns the matplotlib `Figure`. Needs the extra `plot`.

        Args:
            path: A file to save the picture in, such as `"attention.png"`.
        """
        from keras_dmn.explain.attention_plot import plot_attention

        return plot_attention(self, path)

    def to_dict(self) -> dict[str, Any]:
        """Returns plain values for JSON, with `text` under the key `answer`."""
        return {
            "answer": self.text,
            "confidence": self.confidence,
            "sentences": self.sentences,
            "attention": self.attention.tolist(),
            "dropped_sentences": self.dropped_sentences,
            "unknown_words": self.unknown_words,
            **({} if self.tags is None else {"tags": self.tags}),
        }
