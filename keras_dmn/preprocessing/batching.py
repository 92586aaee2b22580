"""Holds encoded examples without padding, and pads them a batch at a time."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import tensorflow as tf

from keras_dmn.data.prefetching import prefetched

Batch = dict[str, np.ndarray]
# Encoded examples as vectors that can be joined end to end. NAME_lengths divides NAME into rows.
Block = dict[str, np.ndarray]

# Stories up to this size may share a batch. Larger ones go with others of their own magnitude.
_ORDINARY_SENTENCES = 256
_ORDINARY_WORDS = 16
# Answers up to this length share batches, or a label with a word more would get batches of its own.
_LABEL_WORDS = 4


class Rows:
    """Rows of ids of different lengths, stored end to end."""

    def __init__(self, values: np.ndarray, lengths: np.ndarray) -> None:
        self.values = values
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.starts[row] : self.starts[row] + self.lengths[row]]

    def padded(self, rows: np.ndarray) -> np.ndarray:
        lengths = self.lengths[rows, None]
        offsets = np.arange(max(lengths.max(), 1))
        is_real = offsets < lengths
        result = np.zeros((*is_real.shape, *self.values.shape[1:]), self.values.dtype)
        result[is_real] = self.values[(self.starts[rows, None] + offsets)[is_real]]
        return result


class EncodedExamples:
    """Examples as ids. `sentences` holds every story's, and `stories` numbers them from 1.

    Args:
        blocks: What `Preprocessor.encode_blocks` yields.
        task_names: The names that batches number tasks by, if there are more than the blocks have.
    """

    def __init__(self, blocks: Sequence[Block], task_names: Sequence[str] = ()) -> None:
        def joined(name: str) -> np.ndarray:
            return np.concatenate([block[name] for block in blocks])

        self.questions, self.answers, self._supporting, self.sentences = (
            Rows(joined(name), joined(f"{name}_lengths"))
            for name in ("question", "answer", "supporting", "story")
        )
        self._by_word = {"story": self.sentences} | {
            name: Rows(joined(name), self.sentences.lengths)
            for name in ("heads", "spelling")
            if name in blocks[0]
        }
        self.stories = Rows(
            np.arange(1, len(self.sentences.lengths) + 1), joined("sentence_counts")
        )
        self.widths = np.maximum.reduceat(self.sentences.lengths, self.stories.starts)

        self.task_names = list(task_names) or sorted(
            set(joined("task_names").tolist()), key=natural_order
        )
        numbers = {name: number for number, name in enumerate(self.task_names)}
        self.tasks = np.concatenate(
            [np.array([numbers[n] for n in b["task_names"]], "int32")[b["task"]] for b in blocks]
        )

    def __len__(self) -> int:
        return len(self.tasks)

    def batch(self, rows: np.ndarray) -> Batch:
        sentence_numbers = self.stories.padded(rows)
        is_real = sentence_numbers > 0
        batch = {
            "question": self.questions.padded(rows),
            "answer": self.answers.padded(rows),
            "supporting": self._supporting.padded(rows),
            "task": self.tasks[rows],
        }
        for name, values in self._by_word.items():
            sentences = values.padded(sentence_numbers[is_real] - 1)
            batch[name] = np.zeros((*is_real.shape, *sentences.shape[1:]), "int32")
            batch[name][is_real] = sentences
        return batch

    def group(
        self,
        rows: np.ndarray,
        batch_size: int,
        rng: np.random.Generator | None = None,
        by_words: bool = False,
    ) -> list[np.ndarray]:
        """Divides `rows` into batches as `group_by_length` does.

        `by_words` is for a model whose facts are words. Its answers may be as long as its stories,
        so those of different magnitudes are kept apart too.
        """
        if not by_words:
            groups = group_by_length(self.stories.lengths[rows], self.widths[rows], batch_size, rng)
            return [rows[group] for group in groups]
        lengths = np.add.reduceat(self.sentences.lengths, self.stories.starts)[rows]
        kinds = np.ceil(np.log2(np.maximum(self.answers.lengths[rows], _LABEL_WORDS)))
        groups = group_by_length(
            lengths, np.full(len(rows), _ORDINARY_WORDS), batch_size, rng, kinds
        )
        return [rows[group] for group in groups]


def group_by_length(
    lengths: np.ndarray,
    widths: np.ndarray,
    batch_size: int,
    rng: np.random.Generator | None = None,
    kinds: np.ndarray | int = 0,
) -> list[np.ndarray]:
    """Returns the indices of each batch, so that stories of similar length go together.

    Padding is the largest cost of a memory network. With `rng`, the batches' members and order
    vary, and their number does not. Examples of different `kinds` never share a batch.
    """
    order = np.argsort(lengths + (2 * rng.random(len(lengths)) if rng else 0), kind="stable")
    sizes = np.stack([lengths / _ORDINARY_SENTENCES, widths / _ORDINARY_WORDS], 1)
    magnitudes = (np.ceil(np.log2(np.maximum(sizes, 1))) @ [64, 1] + 64 * 64 * kinds)[order]
    batches = []
    for magnitude in np.unique(magnitudes):
        members = order[magnitudes == magnitude]
        cells = int(lengths[members].max() * widths[members].max())
        size = int(
            np.clip(batch_size * _ORDINARY_SENTENCES * _ORDINARY_WORDS // cells, 1, batch_size)
        )
        batches += np.split(members, range(size, len(members), size))
    return [batches[n] for n in rng.permutation(len(batches))] if rng else batches


def batch_dataset(
    batches: Callable[[], Iterable[Batch]], count: int, like: EncodedExamples
) -> tf.data.Dataset:
    """Wraps a function that yields `count` batches, which have the keys of those of `like`."""
    signature = {
        name: tf.TensorSpec([None] * min(ids.ndim, 3) + list(ids.shape[3:]), tf.int32)
        for name, ids in like.batch(np.arange(1)).items()
    }
    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return prefetched(dataset.apply(tf.data.experimental.assert_cardinality(count)), 2)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts "qa2" before "qa10"."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part) if n % 2 else 0, part) for n, part in enumerate(parts)]
