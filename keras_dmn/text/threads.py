"""Finds the events of a long story that can matter for a question, by following its words.

A word's *thread* is the sentences that mention it, in order. What is true now stands near the end
of a thread. Where a thing was put down stands on its holder's thread, near that moment.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn.text import index

_LEADS = 3  # How many of the best sentences have their own words followed up.
_MOST_THREADS = 16
_NEIGHBOURS = [-1, 1, 2]  # Where a pronoun may stand for a lead's words, or the other way round.


class _Scores(NamedTuple):
    """A score for each sentence, by three ways of ranking them."""

    near: tf.Tensor  # Near the anchors of rare threads.
    near_events: tf.Tensor  # The same, passing over sentences that do not read like events.
    shared: tf.Tensor  # On many rare threads, at any distance.


def shortlist(keys: tf.RaggedTensor, asked: tf.Tensor, is_event: tf.Tensor, size: int) -> tf.Tensor:
    """Returns the places, in order, of the `size` sentences of one story that can matter most.

    Args:
        keys: The index, with a key for each word of each sentence.
        asked: The keys of the question's words.
        is_event: How much each sentence reads like an event, from 0 to 1.
        size: How many to choose. The story must have more.
    """
    count = tf.size(is_event)
    asked = tf.unique(asked).y
    direct = _follow(keys, asked, tf.fill(tf.shape(asked), count), is_event)

    leads = index.best(direct.near_events + direct.near / 16, _LEADS)
    mentioned = tf.gather(keys, leads)
    moments = tf.repeat(leads, mentioned.row_lengths())
    is_new = ~tf.reduce_any(mentioned.values[:, None] == asked, 1)
    words, moments = (tf.boolean_mask(x, is_new) for x in (mentioned.values, moments))
    distinct = tf.unique(words).y
    anchors = tf.concat([moments, tf.fill(tf.shape(distinct), count)], 0)
    indirect = _follow(keys, tf.concat([words, distinct], 0), anchors, is_event)

    def beside(scores: tf.Tensor) -> tf.Tensor:
        return tf.add_n([tf.roll(scores, step, 0) / abs(step) for step in _NEIGHBOURS])

    # Each ranking has a share of the list, so that none can crowd another out.
    shares = [
        (direct.near_events, 0.2),
        (direct.near, 0.06),
        (direct.shared, 0.08),
        (indirect.near_events, 0.32),
        (indirect.near, 0.06),
        (beside(direct.near_events + indirect.near_events / 2), 0.1),
    ]
    is_chosen = tf.zeros([count], tf.bool)
    for scores, share in shares:
        scores = tf.where(is_chosen, 0.0, scores)
        best = index.best(scores, max(int(share * size), 1))
        is_worth_it = tf.cast(tf.gather(scores, best) > 0.01, tf.int32)
        is_chosen |= tf.scatter_nd(best[:, None], is_worth_it, [count]) > 0
    # The rest goes to the latest events, and rounding lets those tie.
    return tf.sort(index.best(tf.where(is_chosen, 100.0, tf.round(10 * is_event)), size))


def _follow(
    keys: tf.RaggedTensor, words: tf.Tensor, anchors: tf.Tensor, is_event: tf.Tensor
) -> _Scores:
    """Scores the sentences on the threads of the rarest `words`, each of which has an anchor."""
    found = index.mentions(keys, words)
    numbers = tf.searchsorted(found.keys, words, out_type=tf.int64)
    strengths = tf.square(tf.gather(found.rarity * tf.minimum(found.counts, 1), numbers))
    strengths, rarest = tf.math.top_k(strengths, tf.minimum(tf.size(words), _MOST_THREADS))
    numbers, anchors = tf.gather(numbers, rarest), tf.gather(anchors, rarest)

    is_on = numbers[:, None] == found.numbers
    kept = tf.where(tf.reduce_any(is_on, 0))[:, 0]
    is_on = tf.cast(tf.gather(is_on, kept, axis=1), tf.float32)
    sentences = tf.cast(tf.gather(found.sentences, kept), tf.int32)
    is_before = tf.cast(sentences <= anchors[:, None], tf.float32)

    def by_sentence(scores: tf.Tensor) -> tf.Tensor:
        scores = tf.linalg.matvec(scores, strengths, transpose_a=True)
        return tf.math.unsorted_segment_sum(scores, sentences, tf.size(is_event))

    def nearness(steps: tf.Tensor) -> tf.Tensor:
        at_anchor = tf.reduce_sum(steps * is_before, 1, keepdims=True)
        return by_sentence(steps / (1 + tf.abs(tf.cumsum(steps, 1) - at_anchor)))

    events = is_on * tf.gather(is_event, sentences)
    return _Scores(nearness(is_on), nearness(events), by_sentence(events))
