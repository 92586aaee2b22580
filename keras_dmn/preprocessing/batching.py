"""Holds encoded examples without padding, and pads them a batch at a time."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np
import tensorflow as tf

Batch = dict[str, np.ndarray]

# Stories up to this size may share a batch. Larger ones go with others of their own magnitude.
_ORDINARY_SENTENCES = 256
_ORDINARY_WORDS = 16


class Rows:
    """Rows of ids of different lengths, stored end to end."""

    def __init__(self, values: np.ndarray, lengths: np.ndarray) -> None:
        self.values = values
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths

    @classmethod
    def join(cls, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.starts[row] : self.starts[row] + self.lengths[row]]

    def padded(self, rows: np.ndarray) -> np.ndarray:
        lengths = self.lengths[rows, None]
        offsets = np.arange(max(lengths.max(), 1))
        is_real = offsets < lengths
        result = np.zeros(is_real.shape, self.values.dtype)
        result[is_real] = self.values[(self.starts[rows, None] + offsets)[is_real]]
        return result


class EncodedExamples:
    """Examples as ids. `sentences` holds every story's, and `story_lengths` says whose they are."""

    def __init__(
        self,
        sentences: Rows,
        story_lengths: np.ndarray,
        questions: Rows,
        answers: Rows,
        tasks: Sequence[str],
    ) -> None:
        self.sentences, self.questions, self.answers = sentences, questions, answers
        self.stories = Rows(np.arange(1, len(sentences.lengths) + 1), story_lengths)
        self.widths = np.maximum.reduceat(sentences.lengths, self.stories.starts)
        self.task_names = sorted(set(tasks), key=natural_order)
        numbers = {name: number for number, name in enumerate(self.task_names)}
        self.tasks = np.array([numbers[task] for task in tasks], "int32")

    def __len__(self) -> int:
        return len(self.tasks)

    def batch(self, rows: np.ndarray) -> Batch:
        sentence_numbers = self.stories.padded(rows)
        is_real = sentence_numbers > 0
        sentences = self.sentences.padded(sentence_numbers[is_real] - 1)
        story = np.zeros((*is_real.shape, sentences.shape[1]), "int32")
        story[is_real] = sentences
        return {
            "story": story,
            "question": self.questions.padded(rows),
            "answer": self.answers.padded(rows),
            "task": self.tasks[rows],
        }

    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Divides `rows` into batches as `group_by_length` does."""
        groups = group_by_length(self.stories.lengths[rows], self.widths[rows], batch_size, rng)
        return [rows[group] for group in groups]


def group_by_length(
    lengths: np.ndarray, widths: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Returns the indices of each batch, so that stories of similar length go together.

    Padding is the largest cost of a memory network. With `rng`, the batches' members and order
    vary, and their number does not.
    """
    order = np.argsort(lengths + (2 * rng.random(len(lengths)) if rng else 0), kind="stable")
    sizes = np.stack([lengths / _ORDINARY_SENTENCES, widths / _ORDINARY_WORDS], 1)
    magnitudes = np.ceil(np.log2(np.maximum(sizes, 1)))[order] @ [64, 1]
    batches = []
    for magnitude in np.unique(magnitudes):
        members = order[magnitudes == magnitude]
        cells = int(lengths[members].max() * widths[members].max())
        size = int(
            np.clip(batch_size * _ORDINARY_SENTENCES * _ORDINARY_WORDS // cells, 1, batch_size)
        )
        batches += np.split(members, range(size, len(members), size))
    return [batches[n] for n in rng.permutation(len(batches))] if rng else batches


def batch_dataset(batches: Callable[[], Iterable[Batch]], count: int) -> tf.data.Dataset:
    """Wraps a function that yields `count` batches."""
    ranks = {"story": 3, "question": 2, "answer": 2, "task": 1}
    signature = {name: tf.TensorSpec([None] * rank, tf.int32) for name, rank in ranks.items()}
    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(count)).prefetch(2)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts "qa2" before "qa10"."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part) if n % 2 else 0, part) for n, part in enumerate(parts)]
