"""Holds encoded examples without padding, and pads them a batch at a time."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from keras_dmn.data.prefetching import prefetched

Batch = dict[str, np.ndarray]
# Encoded examples as vectors that can be joined end to end. NAME_lengths divides NAME into rows.
Block = dict[str, np.ndarray]

# Stories up to this size may share a batch. Larger ones go with others of their own magnitude.
_ORDINARY_SENTENCES = 256
ORDINARY_WORDS = 16
_LENGTHS = "_lengths"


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


def to_block(rows: Mapping[str, tf.RaggedTensor]) -> Block:
    block: Block = {}
    for name, values in rows.items():
        block |= {name: values.values.numpy(), f"{name}{_LENGTHS}": np.diff(values.row_splits)}
    return block


class EncodedExamples:
    """Examples without padding. A subclass says how they are grouped into batches.

    Args:
        blocks: What an encoder's `block` returns, with `task`, `task_names` and `sample_weight`.
        task_names: The names that batches number tasks by, if there are more than the blocks have.
    """

    def __init__(self, blocks: Sequence[Block], task_names: Sequence[str] = ()) -> None:
        self.rows = {
            name: Rows(joined(blocks, name), joined(blocks, name + _LENGTHS))
            for name in blocks[0]
            if name + _LENGTHS in blocks[0]
        }
        self.task_names = list(task_names) or sorted(
            set(joined(blocks, "task_names").tolist()), key=natural_order
        )
        numbers = {name: number for number, name in enumerate(self.task_names)}
        self.tasks = np.concatenate(
            [np.array([numbers[n] for n in b["task_names"]], "int32")[b["task"]] for b in blocks]
        )
        self.weights = joined(blocks, "sample_weight")
        self.is_weighted = bool(np.any(self.weights != 1))

    def __len__(self) -> int:
        return len(self.tasks)

    def batch(self, rows: np.ndarray) -> Batch:
        padded = {name: values.padded(rows) for name, values in self.rows.items()}
        return padded | {name: values[rows] for name, values in self._per_example().items()}

    def signature(self) -> dict[str, tf.TensorSpec]:
        """Describes every batch."""
        return {name: tf.TensorSpec([None], v.dtype) for name, v in self._per_example().items()} | {
            name: tf.TensorSpec([None, None, *rows.values.shape[1:]], rows.values.dtype)
            for name, rows in self.rows.items()
        }

    def _per_example(self) -> Batch:
        return {"task": self.tasks} | ({"sample_weight": self.weights} if self.is_weighted else {})

    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Divides `rows` into batches that need little padding. With `rng`, they vary."""
        raise NotImplementedError


def joined(blocks: Sequence[Block], name: str) -> np.ndarray:
    return np.concatenate([block[name] for block in blocks])


def group_by_length(
    lengths: np.ndarray,
    widths: np.ndarray,
    batch_size: int,
    rng: np.random.Generator | None = None,
    kinds: np.ndarray | int = 0,
    costs: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Returns the indices of each batch, so that stories of similar length go together.

    Padding is the largest cost of a memory network. With `rng`, the batches' members and order
    vary, and their number does not. Examples of different `kinds` never share a batch. With
    `costs`, it is by those that the examples are sorted.
    """
    costs = lengths if costs is None else costs
    order = np.argsort(costs + (2 * rng.random(len(lengths)) if rng else 0), kind="stable")
    sizes = np.stack([lengths / _ORDINARY_SENTENCES, widths / ORDINARY_WORDS], 1)
    magnitudes = (np.ceil(np.log2(np.maximum(sizes, 1))) @ [64, 1] + 64 * 64 * kinds)[order]
    batches = []
    for magnitude in np.unique(magnitudes):
        members = order[magnitudes == magnitude]
        cells = int(lengths[members].max() * widths[members].max())
        size = int(
            np.clip(batch_size * _ORDINARY_SENTENCES * ORDINARY_WORDS // cells, 1, batch_size)
        )
        batches += np.split(members, range(size, len(members), size))
    return [batches[n] for n in rng.permutation(len(batches))] if rng else batches


def batch_dataset(
    batches: Callable[[], Iterable[Batch]], count: int, like: EncodedExamples
) -> tf.data.Dataset:
    """Wraps a function that yields `count` batches, which have the keys of those of `like`."""
    dataset = tf.data.Dataset.from_generator(batches, output_signature=like.signature())
    return prefetched(dataset.apply(tf.data.experimental.assert_cardinality(count)), 2)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts "qa2" before "qa10"."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part) if n % 2 else 0, part) for n, part in enumerate(parts)]
