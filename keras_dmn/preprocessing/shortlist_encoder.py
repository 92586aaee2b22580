"""The encoder of a model of ids that reads stories of any length."""

import dataclasses

import tensorflow as tf

from keras_dmn import limits
from keras_dmn.data.chunks import Chunk
from keras_dmn.preprocessing.batching import Block, EncodedExamples
from keras_dmn.preprocessing.encoder import Encoded, Encoder
from keras_dmn.preprocessing.id_encoders import IdEncoder, Vocabulary
from keras_dmn.text import index, ragged, threads, tokenizer
from keras_dmn.text.words import WORDS, Words

_BUCKETS = 2**20  # Two words that share one only bring a few more sentences.
EVENT_PRIOR = 6.0  # The log-odds that a sentence tells an event, before its words are counted.


class ShortlistEncoder(Encoder):
    """Narrows each story to at most `size` sentences, and has `inner` encode those."""

    def __init__(
        self, inner: IdEncoder, vocabulary: Vocabulary, max_sentences: int | None, size: int
    ) -> None:
        reading = inner.reading._replace(limits=limits.LONG_STORIES)
        super().__init__(reading, max_sentences, inner.question)
        self._inner, self._vocabulary, self._size = inner, vocabulary, size
        self._key_count = vocabulary.vocabulary_size + _BUCKETS
        self.resources = inner.resources
        self._traced_rows = tf.function(self._rows, input_signature=[WORDS], autograph=False)

    def sizes(self, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        lengths, widths = super().sizes(words)
        return tf.minimum(lengths, self._size), widths

    def index(self, words: Words) -> tf.RaggedTensor:
        return words.story.values.with_values(self._keys(words.story.flat_values))

    def _keys(self, typed: tf.Tensor) -> tf.Tensor:
        """A known word's key is its id, and any other's is a hash that lies above those."""
        distinct, places = tf.unique(typed)
        folded = tokenizer.fold(distinct)
        ids = tf.cast(self._vocabulary.table.lookup(folded), tf.int64)
        hashes = tf.strings.to_hash_bucket_fast(folded, _BUCKETS) + self._vocabulary.vocabulary_size
        return tf.gather(tf.where(ids < 0, hashes, ids), places)

    def _is_event(self, keys: tf.RaggedTensor) -> tf.Tensor:
        if not (odds := self._vocabulary.event_odds):
            return tf.ones([keys.nrows()])
        table = tf.constant([0, *odds, 0], tf.float64)
        sums = tf.pad(tf.cumsum(tf.gather(table, tf.minimum(keys.values, len(odds) + 1))), [[1, 0]])
        sums = tf.gather(sums, keys.row_splits)
        return tf.sigmoid(EVENT_PRIOR + tf.cast(sums[1:] - sums[:-1], tf.float32))

    def _rows(self, words: Words, keys: tf.RaggedTensor | None = None) -> tf.RaggedTensor:
        """Numbers the sentences of all the stories, and returns those that are read of each."""

        def choose(all_keys: tf.RaggedTensor, story: tf.Tensor, part: slice) -> tf.Tensor:
            own, asked = all_keys[part], self._keys(words.question[story])
            return threads.shortlist(own, self._key_count, asked, self._is_event(own), self._size)

        window = index.window(words, self.max_sentences)
        return index.narrowed(
            window, self._size, lambda: self.index(words) if keys is None else keys, choose
        )

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        rows = self._traced_rows(words) if keys is None else self._rows(words, keys)
        lengths = words.sentences.row_lengths()
        return self._inner.encode(words.with_sentences(rows))._replace(
            places=index.places(words, rows),
            dropped=lengths - tf.minimum(lengths, self.max_sentences or lengths),
        )

    def block(self, chunk: Chunk) -> Block:
        rows, supporting = self._traced_rows(chunk.words), chunk.columns["supporting"]
        places = ragged.padded(index.places(chunk.words, rows), -1)
        wanted = tf.cast(supporting.values, tf.int64)[:, None]
        is_there = tf.gather(places, ragged.owners(supporting)) == wanted
        moved = tf.where(tf.reduce_any(is_there, 1), tf.argmax(is_there, 1, tf.int32), -1)
        columns = chunk.columns | {"supporting": supporting.with_values(moved)}
        words = chunk.words.with_sentences(rows)
        return self._inner.block(dataclasses.replace(chunk, columns=columns, words=words))

    def join(self, blocks: list[Block], task_names: list[str]) -> EncodedExamples:
        return self._inner.join(blocks, task_names)
