"""BERT's tokenizer: WordPiece."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_dmn.pretrained import characters
from keras_dmn.pretrained.subwords import (
    SubwordTokenizer,
    lookup_table,
    occurrences,
    owners,
    ranges,
    true_places,
)

# BERT reads a word of more characters as unknown.
LONGEST_WORD = 100


class WordPieceTokenizer(SubwordTokenizer):
    """Splits a text into words, and each word into the longest pieces of the vocabulary.

    Args:
        vocabulary: The id of each piece. It must have `[CLS]`, `[SEP]` and `[UNK]`.
        lower_case: Whether to lower the case.
        strip_accents: Whether to drop accents. `None` follows `lower_case`.
        split_chinese: Whether each Chinese character is a word.

    Example:

    ```python
    from keras_dmn.pretrained.word_pieces import WordPieceTokenizer

    tokenizer = WordPieceTokenizer({"[CLS]": 0, "[SEP]": 1, "[UNK]": 2, "cafe": 3, "##s": 4})
    assert tokenizer(["Cafés!"]).ids.to_list() == [[3, 4, 2]]
    ```
    """

    def __init__(
        self,
        vocabulary: Mapping[str, int],
        lower_case: bool = True,
        strip_accents: bool | None = None,
        split_chinese: bool = True,
    ) -> None:
        super().__init__([vocabulary["[CLS]"]], [vocabulary["[SEP]"]], [vocabulary["[SEP]"]])
        self._unknown = vocabulary["[UNK]"]
        self._longest_piece = max(map(len, vocabulary))
        strip_accents = lower_case if strip_accents is None else strip_accents
        changes, kinds = characters.kinds(strip_accents, split_chinese)
        rewrites = characters.rewrites(lower_case, strip_accents)
        slots = {point: slot for slot, point in enumerate(rewrites, start=1)}
        spellings = ["\0", *rewrites.values()]  # The first stands for any unchanged character.
        with tf.init_scope():
            self._ids = lookup_table(vocabulary, tf.string, -1)
            self._changes, self._kinds = tf.constant(changes), tf.constant(kinds)
            self._slots = lookup_table(slots, tf.int32, 0)
            self._spellings = tf.constant([ord(letter) for letter in "".join(spellings)])
            self._spelling_splits = tf.constant(np.cumsum([0, *map(len, spellings)]), tf.int32)

    def _tokenize(self, texts: tf.Tensor, after_space: bool) -> tuple[tf.Tensor, ...]:
        points, kinds, rows, places = self._normalize(texts)
        is_letter = tf.equal(kinds, characters.LETTER)
        # A letter's run is its text, and no other character continues a run.
        runs = tf.where(is_letter, rows, -1)
        continues = is_letter & tf.equal(runs, tf.concat([[-1], runs], 0)[:-1])
        kept = true_places(tf.not_equal(kinds, characters.SPACE))
        points, rows, places = (tf.gather(column, kept) for column in (points, rows, places))
        firsts = true_places(~tf.gather(continues, kept))
        words = tf.raw_ops.UnicodeEncode(
            input_values=points,
            input_splits=tf.concat([firsts, [tf.size(points)]], 0),
            output_encoding="UTF-8",
        )

        distinct, which = tf.unique(words)
        distinct_words, ids, starts, ends = self._encode(distinct)
        tokens, word = occurrences(distinct_words, tf.size(distinct), which)
        first = tf.gather(firsts, word)
        return (
            tf.gather(rows, first),
            tf.gather(ids, tokens),
            tf.gather(places, first + tf.gather(starts, tokens)),
            tf.gather(places, first + tf.gather(ends, tokens) - 1) + 1,
        )

    def _normalize(self, texts: tf.Tensor) -> list[tf.Tensor]:
        """Returns each rewritten character, its kind, its text, and its place as typed."""
        splits, typed = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8")
        splits = tf.cast(splits, tf.int32)
        slots = self._slots.lookup(typed)
        letters, sources = ranges(
            tf.gather(self._spelling_splits, slots), tf.gather(self._spelling_splits, slots + 1)
        )
        points = tf.where(
            letters > 0, tf.gather(self._spellings, letters), tf.gather(typed, sources)
        )
        kinds = tf.gather(self._kinds, tf.searchsorted(self._changes, points, "right") - 1)
        rows = tf.gather(owners(splits), sources)
        places = sources - tf.gather(splits, rows)
        kept = true_places(tf.not_equal(kinds, characters.DROPPED))
        return [tf.gather(column, kept) for column in (points, kinds, rows, places)]

    def _encode(self, words: tf.Tensor) -> list[tf.Tensor]:
        """Returns each piece's word, its id, and its start and end in that word."""
        lengths = tf.strings.length(words, "UTF8_CHAR")

        def one_round(word: tf.Tensor, start: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, ...]:
            length = tf.gather(lengths, word)
            most = tf.minimum(length - start, self._longest_piece)
            sizes, owner = ranges(tf.ones_like(most), most + 1)
            begins = tf.gather(start, owner)
            spelt = tf.gather(words, tf.gather(word, owner))
            pieces = tf.strings.substr(spelt, begins, sizes, unit="UTF8_CHAR")
            ids = self._ids.lookup(tf.where(begins > 0, "##", "") + pieces)
            size = tf.math.segment_max(tf.where(ids >= 0, sizes, 0), owner)
            # Where nothing fits, this takes the first candidate, whose id is -1.
            chosen = tf.cumsum(most, exclusive=True) + tf.maximum(size - 1, 0)
            end = start + size
            found = tf.concat([found, tf.stack([word, tf.gather(ids, chosen), start, end])], 1)
            goes_on = true_places((size > 0) & (end < length))
            return tf.gather(word, goes_on), tf.gather(end, goes_on), found

        short = true_places(lengths <= LONGEST_WORD)
        _, _, found = tf.while_loop(
            lambda word, *_: tf.size(word) > 0,
            one_round,
            (short, tf.zeros_like(short), tf.zeros([4, 0], tf.int32)),
            shape_invariants=tuple(map(tf.TensorShape, ([None], [None], [4, None]))),
        )

        # One piece that is missing makes its whole word unknown.
        is_known = tf.math.unsorted_segment_min(found[1], found[0], tf.size(words)) >= 0
        is_known &= lengths <= LONGEST_WORD
        unknown = true_places(~is_known)
        zeros = tf.zeros_like(unknown)
        whole = tf.stack([unknown, zeros + self._unknown, zeros, tf.gather(lengths, unknown)])
        known = tf.gather(found, true_places(tf.gather(is_known, found[0])), axis=1)
        found = tf.concat([known, whole], 1)
        order = tf.argsort(tf.cast(found[0], tf.int64) * LONGEST_WORD + tf.cast(found[2], tf.int64))
        return tf.unstack(tf.gather(found, order, axis=1), 4)
