"""Finds the events of a long story that can matter for a question, by following its words.

A *thread* is the sentences that mention a word, or two words in a row such as "red kettle". What is
true now stands near the end of a thread. Where a thing was put down stands on its holder's thread,
near that moment.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn.text import index, ragged

_LEADS = 3  # How many of the best sentences have their own words followed up.
_STRICTNESS = 32
_MOST_THREADS = 40
_NEIGHBOURS = [-1, 1, 2]  # Where a pronoun may stand for a lead's words, or the other way round.
# A word that is past both of these says too little to be worth the time that its thread takes.
_MOST_MENTIONS, _MOST_SHARE = 5000, 1 / 12
_ANY_WORD = -1


class _Threads(NamedTuple):
    """Vectors with an entry for each thread."""

    first: tf.Tensor
    second: tf.Tensor
    anchor: tf.Tensor  # The place near which the thread matters most.
    weight: tf.Tensor


class _Scores(NamedTuple):
    """A score for each sentence, by three ways of ranking them."""

    near: tf.Tensor  # Near the anchors of rare threads.
    near_events: tf.Tensor  # The same, passing over sentences that do not read like events.
    shared: tf.Tensor  # On many rare threads, at any distance.


def shortlist(
    keys: tf.RaggedTensor, key_count: int, asked: tf.Tensor, is_event: tf.Tensor, size: int
) -> tf.Tensor:
    """Returns the places, in order, of up to `size` sentences of one story that can matter.

    Args:
        keys: The index, with a key for each word of each sentence.
        key_count: More than any key.
        asked: The keys of the question's words.
        is_event: How much each sentence reads like an event, from 0 to 1.
        size: The most to choose. The story must have more.
    """
    count = tf.size(is_event)
    uses = tf.raw_ops.DenseBincount(
        input=keys.values, size=tf.constant(key_count, tf.int64), weights=tf.zeros([0])
    )
    most = tf.maximum(_MOST_SHARE * tf.cast(count, tf.float32), _MOST_MENTIONS)

    def follow(rows: tf.RaggedTensor, anchors: tf.Tensor, weights: tf.Tensor) -> _Scores:
        is_telling = (tf.gather(uses, rows.values) <= most) & (rows.values > 0)
        threads = _threads_of(rows, is_telling, anchors, weights)
        return _follow(keys, key_count, threads, is_event)

    direct = follow(tf.RaggedTensor.from_tensor(asked[None]), count[None], tf.ones([1]))
    # The leads are the best sentences, and then the best of those that are surely events.
    leads, weights = _leads(direct.near_events + direct.near / 16, tf.zeros([0], tf.int32))
    surest, more_weights = _leads(direct.near_events * is_event**_STRICTNESS, leads)
    leads, weights = tf.concat([leads, surest], 0), tf.concat([weights, more_weights], 0)
    words = tf.gather(keys, tf.tile(leads, [2]))
    is_asked = tf.reduce_any(words.values[:, None] == asked, 1)
    words = words.with_values(tf.where(is_asked, tf.zeros_like(words.values), words.values))
    indirect = follow(words, tf.concat([leads, 0 * leads + count], 0), tf.tile(weights, [2]))

    def beside(scores: tf.Tensor) -> tf.Tensor:
        return tf.add_n([tf.roll(scores, step, 0) / abs(step) for step in _NEIGHBOURS])

    # Each ranking has a share of the list, so that none can crowd another out. What is far behind
    # a ranking's best is left out even so, because every further sentence is a chance to be misled.
    rankings = [
        (direct.near_events, 0.16, 0.01),
        (direct.near, 0.06, 0.12),
        (direct.shared, 0.05, 0.3),
        (indirect.near_events, 0.48, 0.02),
        (indirect.near, 0.05, 0.3),
        (beside(direct.near_events + indirect.near_events / 2) * is_event, 0.08, 0.03),
        (tf.round(is_event), 0.12, 0.5),  # These tie, so the latest are taken.
    ]
    is_chosen = tf.zeros([count], tf.bool)
    for scores, share, least in rankings:
        left = tf.where(is_chosen, 0.0, scores)
        best = index.best(left, max(int(share * size), 1))
        is_worth_it = tf.gather(left, best) > least * tf.reduce_max(scores)
        is_chosen |= tf.scatter_nd(best[:, None], tf.cast(is_worth_it, tf.int32), [count]) > 0
    chosen = tf.where(is_chosen)[-size:, 0]
    return tf.cond(tf.size(chosen) > 0, lambda: chosen, lambda: tf.cast([count - 1], tf.int64))


def _leads(scores: tf.Tensor, taken: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the best places but for those `taken`, and a weight for each."""
    left = tf.tensor_scatter_nd_update(scores, taken[:, None], tf.zeros(tf.shape(taken)))
    best = index.best(left, tf.minimum(_LEADS, tf.size(scores)))
    return best, tf.math.divide_no_nan(tf.gather(left, best), tf.reduce_max(scores)) ** 1.5


def _threads_of(
    rows: tf.RaggedTensor, is_telling: tf.Tensor, anchors: tf.Tensor, weights: tf.Tensor
) -> _Threads:
    """Returns a thread for each telling word of `rows`, and for each two of them in a row."""
    words, owners = rows.values, ragged.owners(rows)
    has_next = tf.roll(is_telling & ~index.changes(owners), -1, 0)
    both = _Threads(
        tf.tile(words, [2]),
        tf.concat([0 * words + _ANY_WORD, tf.roll(words, -1, 0)], 0),
        *(tf.tile(tf.gather(values, owners), [2]) for values in (anchors, weights)),
    )
    kept = tf.where(tf.concat([is_telling, is_telling & has_next], 0))[:, 0]
    return _Threads(*(tf.gather(column, kept) for column in both))


def _follow(
    keys: tf.RaggedTensor, key_count: int, threads: _Threads, is_event: tf.Tensor
) -> _Scores:
    """Scores the sentences on the rarest of `threads`."""
    count = tf.size(is_event)
    is_wanted = tf.scatter_nd(threads.first[:, None], tf.ones_like(threads.anchor), [key_count]) > 0
    hits = tf.where(tf.gather(is_wanted, keys.values))[:, 0]
    word, next_word = (
        tf.gather(keys.values, tf.minimum(hits + step, keys.row_splits[-1] - 1)) for step in (0, 1)
    )

    def mentions(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        fits = (second[:, None] == next_word) | (second[:, None] == _ANY_WORD)
        return (first[:, None] == word) & fits

    sizes = tf.math.count_nonzero(mentions(threads.first, threads.second), 1, dtype=tf.float32)
    rarity = tf.nn.relu(tf.math.log(tf.cast(count + 1, tf.float32) / (sizes + 0.5)))
    strengths = tf.square(rarity) * threads.weight * tf.minimum(sizes, 1)
    strengths, rarest = tf.math.top_k(strengths, tf.minimum(tf.size(sizes), _MOST_THREADS))
    threads = _Threads(*(tf.gather(column, rarest) for column in threads))

    is_on = mentions(threads.first, threads.second)
    kept = tf.where(tf.reduce_any(is_on, 0))[:, 0]
    is_on = tf.cast(tf.gather(is_on, kept, axis=1), tf.float32)
    sentences = tf.searchsorted(keys.row_limits(), tf.gather(hits, kept), "right")
    is_before = tf.cast(sentences <= threads.anchor[:, None], tf.float32)

    def by_sentence(scores: tf.Tensor) -> tf.Tensor:
        scores = tf.linalg.matvec(scores, strengths, transpose_a=True)
        return tf.math.unsorted_segment_sum(scores, sentences, count)

    def nearness(steps: tf.Tensor) -> tf.Tensor:
        after = tf.cumsum(steps, 1) - tf.reduce_sum(steps * is_before, 1, keepdims=True)
        # What led up to a moment matters more than what came after it.
        return by_sentence(steps / (1 + tf.maximum(3 * after, -after)))

    events = is_on * tf.gather(is_event, sentences)
    return _Scores(nearness(is_on), nearness(events), by_sentence(events))
