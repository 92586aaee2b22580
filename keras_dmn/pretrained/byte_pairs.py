"""RoBERTa's tokenizer: byte-level byte-pair encoding."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from keras_dmn.pretrained.subwords import (
    SubwordTokenizer,
    lookup_table,
    occurrences,
    ranges,
    row_splits,
    true_places,
)

# A longer word is merged in parts of this many bytes, which keeps the time linear.
LONGEST_WORD = 256

_SPACE = r"\t-\r\x{85}\p{Z}"
_WORD = rf"'(?:s|t|re|ve|m|ll|d)| ?\p{{L}}+| ?\p{{N}}+| ?[^{_SPACE}\p{{L}}\p{{N}}]+|[{_SPACE}]+"
_CUT = b"\xff"  # UTF-8 never has this byte, so no text holds it and no pattern matches it.
_NO_MERGE = 2**31 - 1


def byte_symbols() -> list[str]:
    """Returns the printable character that stands for each byte in a vocabulary."""
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    spare = iter(range(256, 512))
    return [chr(byte if byte in printable else next(spare)) for byte in range(256)]


class BytePairTokenizer(SubwordTokenizer):
    """Splits a text into words, and merges each word's bytes in the order that was learnt.

    Args:
        vocabulary: The id of each subword. It must have all 256 bytes, `<s>` and `</s>`.
        merges: The pairs of subwords that merge, the earliest first.
        always_after_space: Whether the reader was trained with a space before every text.

    Example:

    ```python
    from keras_dmn.pretrained.byte_pairs import BytePairTokenizer, byte_symbols

    subwords = ["<s>", "</s>", "hi", *byte_symbols()]
    tokenizer = BytePairTokenizer({word: i for i, word in enumerate(subwords)}, [("h", "i")])
    assert tokenizer(["hi!"]).ends.to_list() == [[2, 3]]
    ```
    """

    def __init__(
        self,
        vocabulary: Mapping[str, int],
        merges: Sequence[Sequence[str]],
        always_after_space: bool = False,
    ) -> None:
        first, last = vocabulary["<s>"], vocabulary["</s>"]
        super().__init__([first], [last, last], [last])
        self._always_after_space = always_after_space
        self._size = max(vocabulary.values()) + 1
        ranks = {
            vocabulary[left] * self._size + vocabulary[right]: rank
            for rank, (left, right) in enumerate(merges)
        }
        with tf.init_scope():
            self._ranks = lookup_table(ranks, tf.int64, _NO_MERGE)
            self._merged = tf.constant([vocabulary[a + b] for a, b in merges] or [0], tf.int32)
            self._byte_ids = tf.constant([vocabulary[symbol] for symbol in byte_symbols()])

    def _tokenize(self, texts: tf.Tensor, after_space: bool) -> tuple[tf.Tensor, ...]:
        after_space = after_space or self._always_after_space
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        words, rows = _split(" " + texts if after_space else texts)
        distinct, which = tf.unique(words)
        distinct_words, ids, starts, ends = self._encode(distinct)
        tokens, word = occurrences(distinct_words, tf.size(distinct), which)

        lengths = tf.strings.length(words, "UTF8_CHAR")
        before = tf.pad(tf.cumsum(lengths), [[1, 0]])
        text_starts = tf.gather(before, row_splits(rows, tf.size(texts)))
        offsets = tf.gather(before[:-1] - tf.gather(text_starts, rows), word) - int(after_space)
        return (
            tf.gather(rows, word),
            tf.gather(ids, tokens),
            tf.gather(starts, tokens) + offsets,
            tf.gather(ends, tokens) + offsets,
        )

    def _encode(self, words: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Returns each token's word, its id, and its start and end in that word."""
        lengths = tf.strings.length(words)
        place_in_word, word = ranges(tf.zeros_like(lengths), lengths)
        codes = tf.cast(tf.io.decode_raw(tf.strings.reduce_join(words), tf.uint8), tf.int32)
        parts = tf.cumsum(tf.cast(tf.equal(place_in_word % LONGEST_WORD, 0), tf.int32)) - 1
        ids, firsts = self._merge(tf.gather(self._byte_ids, codes), parts)

        # A byte of the form 10xxxxxx continues a character.
        characters = tf.cumsum(tf.cast(tf.not_equal(codes // 64, 2), tf.int32))
        characters -= tf.gather(characters, tf.range(tf.size(codes)) - place_in_word)
        lasts = tf.concat([firsts, [tf.size(codes)]], 0)[1:] - 1
        has_space = tf.cast(tf.equal(tf.gather(codes, firsts), ord(" ")), tf.int32)
        starts = tf.gather(characters, firsts) + has_space
        return tf.gather(word, firsts), ids, starts, tf.gather(characters, lasts) + 1

    def _merge(self, ids: tf.Tensor, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the merged tokens' ids, and the place of each one's first byte.

        In each round every word makes its earliest merge, and a word that has none leaves.
        """

        def one_round(active: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            ids, words, places = tf.unstack(active, 3)
            keys = tf.cast(ids, tf.int64)
            ranks = self._ranks.lookup(keys[:-1] * self._size + keys[1:])
            ranks = tf.where(tf.equal(words[:-1], words[1:]), ranks, _NO_MERGE)
            ranks = tf.concat([ranks, [_NO_MERGE]], 0)
            earliest = tf.gather(tf.math.segment_min(ranks, words), words)
            goes_on = earliest < _NO_MERGE
            merges = _every_other(goes_on & tf.equal(ranks, earliest))

            ids = tf.where(merges, tf.gather(self._merged, tf.where(merges, ranks, 0)), ids)
            stays = true_places(goes_on & ~tf.concat([[False], merges[:-1]], 0))
            return (
                tf.gather(tf.stack([ids, words, places]), stays, axis=1),
                tf.concat([done, tf.gather(active, true_places(~goes_on), axis=1)], 1),
            )

        _, done = tf.while_loop(
            lambda active, _: tf.size(active) > 0,
            one_round,
            (tf.stack([ids, words, tf.range(tf.size(ids))]), tf.zeros([3, 0], tf.int32)),
            shape_invariants=(tf.TensorShape([3, None]),) * 2,
        )
        ids_by_byte = tf.scatter_nd(done[2][:, None], done[0] + 1, [tf.size(ids)]) - 1
        firsts = true_places(ids_by_byte >= 0)
        return tf.gather(ids_by_byte, firsts), firsts


def _split(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the words, which cover the texts without a gap, and each word's text."""
    # The last space of a run goes with the next word. GPT-2 looks ahead for that, and RE2 cannot.
    texts = tf.strings.regex_replace(texts, f"[{_SPACE}][^{_SPACE}]", _CUT + rb"\0")
    texts = tf.strings.regex_replace(texts, _WORD, rb"\0" + _CUT)
    places, words, _ = tf.raw_ops.StringSplit(input=texts, delimiter=_CUT, skip_empty=True)
    return words, tf.cast(places[:, 0], tf.int32)


def _every_other(flags: tf.Tensor) -> tf.Tensor:
    """Keeps the first, third and so on of each run, since the pairs in "aaa" overlap."""
    places = tf.range(tf.size(flags))
    runs = tf.cumsum(tf.cast(~flags, tf.int32), exclusive=True)
    return flags & tf.equal((places - tf.gather(tf.math.segment_min(places, runs), runs)) % 2, 0)
