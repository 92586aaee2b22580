"""What stands between a model and its text: examples in, and the model's inputs out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk, chunks
from keras_dmn.preprocessing.batching import Block, EncodedExamples
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.text import ragged
from keras_dmn.text.words import Reading, Words, longest_sentence


class Encoded(NamedTuple):
    """Examples as a model takes them, with what it takes to explain the model's outputs."""

    inputs: dict[str, tf.RaggedTensor]  # By the names of the model's inputs, and not yet padded.
    facts: tf.RaggedTensor  # (examples, facts), as typed.
    places: tf.RaggedTensor  # The place of each fact's sentence in the whole story.
    dropped: tf.Tensor  # How many sentences at each story's start are past the window.
    unknown_spellings: tf.Tensor  # The words that the model does not know, as first typed.
    unknown_owners: tf.Tensor  # The example whose story or question has each, or else -1.
    status: tf.Tensor  # Why each example is refused, or an empty string.


class Encoder:
    """Turns examples into a model's inputs, in the same way for training, answering and serving.

    A subclass defines `encode`, `block` and `join`.

    Attributes:
        reading: How text becomes sentences and words.
        max_sentences: How many of a story's last sentences are read, or `None` for all.
        question: The question of an example that has none.
        request_inputs: The names of the SavedModel's inputs.
        runs_in_graph: Whether text needs nothing but TensorFlow ops on its way to the model.
        is_light: Whether text takes only a few small ops, and no branch, on its way to the model.
        resources: The lookup tables that a SavedModel has to hold.
    """

    request_inputs: tuple[str, ...] = ("story", "question")
    runs_in_graph = True
    is_light = False
    resources: object = ()

    def __init__(self, reading: Reading, max_sentences: int | None, question: str | None) -> None:
        self.reading = reading
        self.max_sentences = max_sentences
        self.question = question

    def read(self, examples: object, require_answers: bool = False) -> Iterator[Chunk]:
        """Checks examples, and splits them into the words that the model reads."""
        return chunks(examples, require_answers, self.reading, self.question)

    def completed(self, words: Words) -> Words:
        """Adds what cannot be found inside the graph."""
        return words

    def index(self, words: Words) -> tf.RaggedTensor:
        """Returns each sentence's keys. A model that reads every sentence needs none."""
        splits = tf.zeros_like(words.story.values.row_splits)
        return tf.RaggedTensor.from_row_splits(splits[:0], splits, validate=False)

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        """Makes the model's inputs, inside the graph. `keys` is the index, if it has been made."""
        raise NotImplementedError

    def sizes(self, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the most sentences that are read of each story, and the most words in one."""
        read = ragged.last(words.story, self.max_sentences)
        return read.row_lengths(), tf.maximum(longest_sentence(read), 0)

    def most_facts(self, words: Words) -> tf.Tensor:
        """Returns a number of facts that none of these stories goes past once it is encoded."""
        return tf.reduce_max(self.sizes(words)[0])

    def block(self, chunk: Chunk) -> Block:
        """Encodes labelled examples once, so that an epoch only has to pad them."""
        raise NotImplementedError

    def join(self, blocks: list[Block], task_names: list[str]) -> EncodedExamples:
        raise NotImplementedError

    def pools(self, found: Iterable[Chunk]) -> Pools:
        """Encodes and keeps all the examples that `read` has found."""
        return Pools((self.block(chunk) | _tasks(chunk) for chunk in found), self.join)

    def encode_all(self, examples: object) -> EncodedExamples:
        """Encodes examples, and keeps them all in memory and in order."""
        return self.join([self.block(chunk) | _tasks(chunk) for chunk in self.read(examples)], [])


def _tasks(chunk: Chunk) -> Block:
    distinct, numbers = tf.unique(chunk.columns["task"])
    names = [name.decode(errors="replace") for name in distinct.numpy()]
    weights = chunk.columns["sample_weight"].numpy()
    return {"task": numbers.numpy(), "task_names": np.array(names), "sample_weight": weights}
