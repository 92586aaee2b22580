"""An index of a story's words, and the sentences that it says can matter for a question."""

from collections.abc import Callable

import tensorflow as tf

from keras_dmn.text import ragged, tokenizer
from keras_dmn.text.words import Words

_STEM_LETTERS = (6, 4)
# A longer run of sentences is a list or a log, in which neighbours need not belong together.
_LONGEST_PARAGRAPH = 16
_LEADS = 4  # How many of the best sentences have their own words followed up.
_SHARE_OF_DIRECT_MATCHES = 0.7

KEYS = tf.RaggedTensorSpec([None, None], tf.int64)


def stem_keys(typed: tf.Tensor) -> tf.Tensor:
    """Gives each word two keys, as `(words, 2)`: that of its stem and that of its shorter stem.

    A stem is a word's first letters, in any letter case. The shorter lets "last" match "lasted".
    """
    distinct, places = tf.unique(typed)
    folded = tokenizer.fold(distinct)
    stems = tf.stack([tf.strings.substr(folded, 0, n, "UTF8_CHAR") for n in _STEM_LETTERS], 1)
    return tf.gather(tf.strings.to_hash_bucket_fast(stems, 2**62) + [0, 1], places)


def sentence_keys(words: Words) -> tf.RaggedTensor:
    """Returns the index: for each sentence of all the stories, the keys of its words.

    A heading's words count for every sentence under it. No row depends on another, so a story that
    grows only has to add rows.
    """
    rows = ragged.side_by_side(words.story.values, tokenizer.words(words.headings.values))
    keys = tf.reshape(stem_keys(rows.values), [-1])
    return tf.RaggedTensor.from_row_splits(keys, 2 * rows.row_splits, validate=False)


def paragraph_numbers(words: Words) -> tf.Tensor:
    """Numbers the paragraphs of all the stories from 0, and returns each sentence's."""
    opens = changes(ragged.owners(words.sentences))
    opens |= changes(words.paragraphs.values) | changes(words.headings.values)
    numbers = tf.cumsum(tf.cast(opens, tf.int32)) - 1
    is_in_list = tf.gather(tf.math.bincount(numbers), numbers) > _LONGEST_PARAGRAPH
    return tf.cumsum(tf.cast(opens | is_in_list, tf.int32)) - 1


def changes(values: tf.Tensor) -> tf.Tensor:
    """Marks the first value, and each that differs from the one before it."""
    return (values != tf.roll(values, 1, 0)) | (tf.range(tf.size(values)) == 0)


def shortlist(
    keys: tf.RaggedTensor, paragraphs: tf.Tensor, asked: tf.Tensor, size: int
) -> tf.Tensor:
    """Returns the places, in order, of the `size` sentences of one story that can matter most.

    Those are the paragraphs that have the question's rare words, and then the paragraphs that share
    rare words with the very best sentences, which is where a second step would lead.
    """
    paragraphs -= paragraphs[0]

    def by_paragraph(scores: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.segment_max(scores, paragraphs), paragraphs)

    direct = _shared_rarity(keys, asked)
    indirect = _shared_rarity(keys, tf.gather(keys, best(direct, _LEADS)).values)
    chosen = best(by_paragraph(direct), int(_SHARE_OF_DIRECT_MATCHES * size))
    is_chosen = tf.scatter_nd(chosen[:, None], tf.ones_like(chosen), tf.shape(direct)) > 0
    return tf.sort(best(tf.where(is_chosen, float("inf"), by_paragraph(indirect + direct)), size))


def _shared_rarity(keys: tf.RaggedTensor, wanted: tf.Tensor) -> tf.Tensor:
    """Sums, for each sentence, how rare in the story those of the `wanted` keys are that it has."""
    wanted = tf.sort(tf.unique(tf.pad(wanted, [[1, 0]], constant_values=-1)).y)
    numbers = tf.searchsorted(wanted, keys.values, "right", tf.int64) - 1
    hits = tf.where(tf.gather(wanted, numbers) == keys.values)[:, 0]
    sentences = tf.searchsorted(keys.row_limits(), hits, "right", tf.int64)
    count = tf.size(wanted, tf.int64)
    pairs = tf.unique(sentences * count + tf.gather(numbers, hits)).y
    having = tf.math.unsorted_segment_sum(tf.ones_like(pairs, tf.float32), pairs % count, count)
    rarity = tf.math.log(tf.cast(keys.nrows() + 1, tf.float32) / (having + 0.5))
    return tf.math.unsorted_segment_sum(
        tf.gather(rarity, pairs % count), pairs // count, keys.nrows()
    )


def best(scores: tf.Tensor, count: int) -> tf.Tensor:
    """Of sentences that tie, a later one goes first, because it may outdate the others."""
    return tf.size(scores) - 1 - tf.math.top_k(tf.reverse(scores, [0]), count).indices


def window(words: Words, max_sentences: int | None) -> tf.RaggedTensor:
    """Numbers the sentences of all the stories, and returns each story's last."""
    rows = tf.ragged.range(words.sentences.row_starts(), words.sentences.row_limits())
    return ragged.last(rows, max_sentences)


def places(words: Words, rows: tf.RaggedTensor) -> tf.RaggedTensor:
    """Counts each of `rows` from the start of its own story."""
    starts = tf.gather(words.sentences.row_starts(), ragged.owners(rows))
    return rows.with_values(rows.values - starts)


def narrowed(
    rows: tf.RaggedTensor,
    size: int,
    make_keys: Callable[[], tf.RaggedTensor],
    choose: Callable[[tf.RaggedTensor, tf.Tensor, slice], tf.Tensor],
) -> tf.RaggedTensor:
    """Narrows each of a `window`'s rows that has more than `size` sentences.

    Args:
        rows: What `window` returned.
        size: The most sentences that are kept.
        make_keys: Returns the index. It is called only if some story is too long.
        choose: Takes the index, a story's number and its part of the index. It returns up to
            `size` places in that part.
    """

    def all_narrowed() -> tf.RaggedTensor:
        keys = make_keys()

        def one(story: tf.Tensor) -> tf.Tensor:
            own = rows[story]
            chosen = tf.cond(
                tf.size(own) > size,
                lambda: tf.gather(own, choose(keys, story, slice(own[0], own[-1] + 1))),
                lambda: own,
            )
            return tf.pad(chosen, [[0, size - tf.size(chosen)]], constant_values=-1)

        found = tf.map_fn(one, tf.range(rows.nrows()), fn_output_signature=tf.int64)
        return tf.RaggedTensor.from_tensor(tf.reshape(found, [-1, size]), padding=-1)

    return tf.cond(tf.reduce_max(rows.row_lengths()) > size, all_narrowed, lambda: rows)
