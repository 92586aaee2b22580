"""Holds stories of ids, which have one axis more than other rows do."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_dmn.preprocessing.batching import (
    ORDINARY_WORDS,
    Batch,
    Block,
    EncodedExamples,
    Rows,
    group_by_length,
    joined,
)

TEXTS = ("story", "question", "answer")  # The keys of a batch that hold ids of words.

# Answers up to this length share batches, or a label with a word more would get batches of its own.
_LABEL_WORDS = 4
_ORDINARY_ANSWER, _ORDINARY_QUESTION = 12, 32
_COST_OF_SAYING = 8  # A word, against reading one. Each is scored against the whole vocabulary.


class IdExamples(EncodedExamples):
    """Examples as ids. `sentences` holds every story's, and `stories` numbers them from 1."""

    def __init__(self, blocks: Sequence[Block], task_names: Sequence[str] = ()) -> None:
        super().__init__(blocks, task_names)
        self._by_sentence = {
            name: self.rows.pop(name)
            for name in ("story", "heads", "shapes", "spelling")
            if name in self.rows
        }
        self.sentences = self._by_sentence["story"]
        self.questions, self.answers = self.rows["question"], self.rows["answer"]
        numbers = np.arange(1, len(self.sentences.lengths) + 1)
        self.stories = Rows(numbers, joined(blocks, "sentence_counts"))
        self._widths = np.maximum.reduceat(self.sentences.lengths, self.stories.starts)

    @property
    def shapes(self) -> Rows:
        return self._by_sentence["shapes"]

    def batch(self, rows: np.ndarray) -> Batch:
        batch, sentence_numbers = super().batch(rows), self.stories.padded(rows)
        is_real = sentence_numbers > 0
        for name, values in self._by_sentence.items():
            sentences = values.padded(sentence_numbers[is_real] - 1)
            batch[name] = np.zeros((*is_real.shape, *sentences.shape[1:]), "int32")
            batch[name][is_real] = sentences
        return batch

    def signature(self) -> dict[str, tf.TensorSpec]:
        return super().signature() | {
            name: tf.TensorSpec([None, None, None, *rows.values.shape[1:]], tf.int32)
            for name, rows in self._by_sentence.items()
        }

    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        groups = group_by_length(
            self.stories.lengths[rows], self._widths[rows], batch_size, rng, self._kinds(rows)
        )
        return [rows[group] for group in groups]

    def _kinds(self, rows: np.ndarray, ordinary_answer: int = _ORDINARY_ANSWER) -> np.ndarray:
        """Keeps a long answer or question from padding a whole batch of short ones."""
        sizes = [
            self.answers.lengths[rows] / ordinary_answer,
            self.questions.lengths[rows] / _ORDINARY_QUESTION,
        ]
        return np.array([1, 16]) @ np.ceil(np.log2(np.maximum(sizes, 1)))

    def _answer_costs(self, rows: np.ndarray) -> np.ndarray:
        return _COST_OF_SAYING * np.maximum(self.answers.lengths[rows], _LABEL_WORDS)


class WordFactExamples(IdExamples):
    """Examples for a model whose facts are words, and whose answers may be as long as stories."""

    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        lengths = np.add.reduceat(self.sentences.lengths, self.stories.starts)[rows]
        widths, kinds = np.full(len(rows), ORDINARY_WORDS), self._kinds(rows, _LABEL_WORDS)
        costs = lengths + self._answer_costs(rows)
        groups = group_by_length(lengths, widths, batch_size, rng, kinds, costs)
        return [rows[group] for group in groups]


class MixedExamples(IdExamples):
    """Stories, among single sentences whose answers may be as long as they are."""

    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        lengths, widths = self.stories.lengths[rows], self._widths[rows]
        kinds = 2 * self._kinds(rows, _LABEL_WORDS) + (lengths == 1)
        costs = np.where(lengths == 1, widths, lengths) + self._answer_costs(rows)
        groups = group_by_length(lengths, widths, batch_size, rng, kinds, costs)
        return [rows[group] for group in groups]
