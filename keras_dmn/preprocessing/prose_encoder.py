"""The encoder of a model that finds evidence in prose."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn import limits
from keras_dmn.data.chunks import Chunk
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Block, EncodedExamples, group_by_length, to_block
from keras_dmn.preprocessing.encoder import Encoded, Encoder
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.preprocessing.prose_targets import prose_targets
from keras_dmn.preprocessing.shapes import WORD_BUCKETS
from keras_dmn.preprocessing.terms import find_terms, word_buckets
from keras_dmn.text import index, ragged, tokenizer
from keras_dmn.text.words import Reading, Words

SHORTLIST = 300  # The most sentences that the memory goes over for one question.
_SIMILAR_LENGTHS = 64  # Stories within so many sentences share batches, so that kinds of data mix.


class ProseEncoder(Encoder):
    """Describes a story by the terms that its parts share with each other and with the question.

    Beside what `find_terms` gives, a batch has these for each sentence:

        lengths      its size against the passage's budget
        supporting   `SUPPORTS`, or `MAY_SUPPORT` if it is one of several that hold the answer

    A batch's `answer` has a row for each place where the answer stands, as `keras_dmn.spans` says.
    """

    def __init__(self, splitting: str, max_sentences: int | None, choices: Sequence[str]) -> None:
        super().__init__(Reading(False, splitting, limits.LONG_STORIES), max_sentences, None)
        self._choices = list(choices)

    def sizes(self, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        lengths, widths = super().sizes(words)
        return tf.minimum(lengths, SHORTLIST), widths

    def index(self, words: Words) -> tf.RaggedTensor:
        return index.sentence_keys(words)

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        lengths, paragraphs = words.sentences.row_lengths(), index.paragraph_numbers(words)

        def choose(all_keys: tf.RaggedTensor, story: tf.Tensor, part: slice) -> tf.Tensor:
            asked = tf.reshape(index.stem_keys(words.question[story]), [-1])
            return index.shortlist(all_keys[part], paragraphs[part], asked, SHORTLIST)

        window = index.window(words, self.max_sentences)
        rows = index.narrowed(
            window, SHORTLIST, lambda: self.index(words) if keys is None else keys, choose
        )

        def of_rows(part: tf.RaggedTensor) -> tf.RaggedTensor:
            return rows.with_values(tf.gather(part.values, rows.values))

        story, sentences, headings = map(of_rows, (words.story, words.sentences, words.headings))
        opens = index.changes(tf.gather(paragraphs, rows.values))
        paragraphs = tf.cumsum(tf.cast(opens, tf.int32)) - 1
        inputs = find_terms(story, headings.values, paragraphs, words.question) | {
            "lengths": rows.with_values(tf.cast(story.values.row_lengths(), tf.int32)),
            "supporting": rows.with_values(tf.zeros_like(paragraphs)),
        }
        encoded = Encoded(
            inputs,
            sentences,
            index.places(words, rows),
            lengths - window.row_lengths(),
            unknown_spellings=tf.zeros([0], tf.string),
            unknown_owners=tf.zeros([0], tf.int64),
            status=words.status,
        )
        return self._for_reader(encoded, headings, words)

    def _for_reader(self, encoded: Encoded, headings: tf.RaggedTensor, words: Words) -> Encoded:
        return encoded

    def block(self, chunk: Chunk) -> Block:
        encoded = self.encode(chunk.words)
        for status in filter(None, encoded.status.numpy()):
            chunk.refuse(encoded.status == status, status.decode())
        return to_block(encoded.inputs | prose_targets(chunk, encoded.places, self._choices))

    def join(self, blocks: list[Block], task_names: list[str]) -> EncodedExamples:
        return _ProseExamples(blocks, task_names)

    def pools(self, found: Iterable[Chunk]) -> Pools:
        pools = super().pools(found)
        lacking = sum(self._without_target(pools[number]).sum() for number in range(len(pools)))
        if lacking == pools.example_count:
            raise DataError(
                "no example's answer stands in its story, and this model can only point at what "
                "a story says. For labels, use another model, such as --model dmn."
            )
        if lacking:
            logging.getLogger("keras_dmn").warning(
                f"In {lacking:,} of {pools.example_count:,} examples, the answer stands in no "
                "sentence that is read. Those answers cannot be learned, and count as wrong."
            )
        return pools

    def _without_target(self, pool: EncodedExamples) -> np.ndarray:
        marks = pool.rows["supporting"]
        return np.add.reduceat(marks.values, marks.starts) + pool.rows["answer"].lengths == 0

    def count_words(self, examples: Any) -> tuple[np.ndarray, np.ndarray]:
        """Counts, by bucket, the sentences and the questions that have each word.

        Returns:
            The counts as `(buckets, 2)`, and the numbers of sentences and of questions.
        """
        counts, totals = np.zeros((WORD_BUCKETS, 2)), np.zeros(2)
        for chunk in self.read(examples):
            for column, texts in enumerate([chunk.words.sentences.values, chunk.words.asked]):
                rows = tokenizer.words(tf.unique(texts).y)
                buckets = word_buckets(rows.values).numpy()
                pairs = np.unique(ragged.owners(rows).numpy()[:, None] * WORD_BUCKETS + buckets)
                counts[:, column] += np.bincount(pairs % WORD_BUCKETS, minlength=WORD_BUCKETS)
                totals[column] += int(rows.nrows())
        return counts, totals


class _ProseExamples(EncodedExamples):
    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        lengths = -(-self.rows["facts"].lengths[rows] // _SIMILAR_LENGTHS) * _SIMILAR_LENGTHS
        groups = group_by_length(lengths, np.ones_like(lengths), batch_size, rng)
        return [rows[group] for group in groups]
