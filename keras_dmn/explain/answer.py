import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_dmn.explain.attention_plot import plot_attention
from keras_dmn.explain.findings import Findings
from keras_dmn.explain.html_table import answer_html
from keras_dmn.explain.text import spoken


@dataclass(frozen=True, eq=False)
class Answer(Findings):
    """A model's answer to one question, with what the model looked at on its way there.

    In a notebook, an answer shows itself with its evidence, and a table of the attention.

    Args:
        text: The answer.
        confidence: The probability, as the model judges it, that the answer is right.
        sentences: The facts that the model read, as they were typed. For a model whose facts are
            words, these are the words. Where a model looks closely at only part of a story, they
            are that part.
        attention: An array with a row for each pass and a column for each of `sentences`.
        dropped_sentences: How many sentences at the story's start were not read, because the
            story was longer than the model's `max_sentences`.
        unknown_words: How many distinct words of `sentences` and of the question the model does
            not know.
        tags: The tag of each of `sentences`, from a model that tags. Otherwise it is `None`.
        question: The question that was asked.
        unknown_spellings: Each unknown word, as it was first typed.
        answerable: Whether the story gives the answer. If it does not, `text` is empty. This is
            always true from a model that has not been trained to decline.
        evidence: The places, from 0 and in order, of the story's sentences that the answer rests
            on. It is empty if there is no answer.
        span: For an answer that was cut from the story, the place of its sentence, and its first
            and past-the-last character there. Otherwise it is `None`.
        places: The place in the whole story of each of `sentences`, or of a word's sentence.

    Example:

    ```python
    import keras_dmn

    model = keras_dmn.from_preset("babi-en")
    answer = model.answer("Zoë took the kettle. Zoë went to the attic.", "Where is the kettle?")
    print(answer.text, f"{answer.confidence:.0%}")
    for sentence, weights in zip(answer.sentences, answer.attention.T):
        print(weights.round(2), sentence)
    ```
    """

    def __str__(self) -> str:
        return spoken(self)

    def _repr_html_(self) -> str:
        return answer_html(self)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draws how much each pass looked at each fact. This needs the extra `plot`.

        Args:
            path: A file to save the picture in, such as `"attention.png"`.

        Returns:
            The matplotlib `Figure`.
        """
        return plot_attention(self, path)

    def to_dict(self) -> dict[str, Any]:
        """Gives the answer as plain values, which can be written as JSON.

        Returns:
            A dict of the fields, with `text` under the key `"answer"`.
        """
        return {
            "answer": self.text,
            "answerable": self.answerable,
            "confidence": self.confidence,
            "evidence": self.evidence,
            "span": self.span and list(self.span),
            "sentences": self.sentences,
            "places": self.places,
            "attention": self.attention.tolist(),
            "dropped_sentences": self.dropped_sentences,
            "unknown_words": self.unknown_words,
            **({} if self.tags is None else {"tags": self.tags}),
        }


def as_columns(answers: list[Answer]) -> dict[str, Any]:
    """Gathers answers under the keys of `to_dict`. Single numbers become one array."""
    rows = [answer.to_dict() | {"attention": answer.attention} for answer in answers]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return {
        key: np.array(values) if isinstance(values[0], int | float) else values
        for key, values in columns.items()
    }
