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

_BUCKETS = 2**18  # Two words that share one only bring a few more sentences.
EVENT_PRIOR = 6.0  # The log-odds that a sentence tells an event, before its words are counted.


class ShortlistEncoder(Encoder):
    """Narrows each story to at most `size` sentences, and has `inner` encode those."""

    def __init__(
        self, inner: IdEncoder, vocabulary: Vocabulary, max_sentences: int | None, size: int
    ) -> None:
        reading = inner.reading._replace(limits=limits.LONG_STORIES)
        super().__init__(reading, max_sentences, inner.question)
        self._inner, self._vocabulary, self._size = inner, vocabulary, size
        self._key_count = threads.FIRST_KEY + vocabulary.vocabulary_size + _BUCKETS
        self.resources = inner.resources
        self._traced_rows = tf.function(self._rows, input_signature=[WORDS], autograph=False)

    def sizes(self, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        lengths, widths = super().sizes(words)
        return tf.minimum(lengths, self._size), widths

    def index(self, words: Words) -> tf.RaggedTensor:
        sentences = words.story.values
        ids, keys = self._look_up(sentences.values)
        is_event = tf.ones([sentences.nrows()])
        if odds := self._vocabulary.event_odds:
            own = tf.gather(tf.constant([0, *odds], tf.float32), ids)
            sums = tf.math.unsorted_segment_sum(own, ragged.owners(sentences), sentences.nrows())
            is_event = tf.sigmoid(EVENT_PRIOR + sums)
        return threads.indexed(sentences.with_values(keys), is_event)

    def _look_up(self, typed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns each word's id or 0, and its key, which is from its stem or else from a hash."""
        distinct, places = tf.unique(typed)
        folded = tokenizer.fold(distinct)
        ids = stems = tf.maximum(self._vocabulary.table.lookup(folded), 0)
        if self._vocabulary.stems:
            stems = tf.gather(tf.constant([0, *self._vocabulary.stems]), ids)
        hashes = tf.strings.to_hash_bucket_fast(folded, _BUCKETS) + self._vocabulary.vocabulary_size
        keys = threads.FIRST_KEY + tf.where(ids > 0, tf.cast(stems, tf.int64), hashes)
        return tf.gather(ids, places), tf.gather(keys, places)

    def _rows(self, words: Words, keys: tf.RaggedTensor | None = None) -> tf.RaggedTensor:
        """Numbers the sentences of all the stories, and returns those that are read of each."""

        def choose(all_keys: tf.RaggedTensor, story: tf.Tensor, part: slice) -> tf.Tensor:
            _, asked = self._look_up(words.question[story])
            return threads.shortlist(all_keys[part], self._key_count, asked, self._size)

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
        words = chunk.numbered.with_sentences(rows)
        return self._inner.block(dataclasses.replace(chunk, columns=columns, numbered=words))

    def join(self, blocks: list[Block], task_names: list[str]) -> EncodedExamples:
        return self._inner.join(blocks, task_names)
