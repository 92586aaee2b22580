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
_LIKELY_THREADS = 80  # So many are counted exactly, to find the rarest.
# A commoner word says too little to be worth its time, unless its sentence has few rarer ones.
_MOST_MENTIONS, _MOST_SHARE, _ALWAYS_FOLLOWED = 2000, 1 / 20, 3
_ORDINARY_WORDS = 32
_ANY_WORD = -1
_LEAST_LIFT = 2  # How much likelier than chance two words must be in a row to count as a name.
FIRST_KEY = 256  # Each row of the index ends with a lower key: how much it reads like an event.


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


def indexed(keys: tf.RaggedTensor, is_event: tf.Tensor) -> tf.RaggedTensor:
    """Makes the index from the keys of each sentence's words, and its `is_event` from 0 to 1."""
    levels = tf.cast(tf.round((FIRST_KEY - 1) * is_event), tf.int64)
    splits = tf.range(keys.nrows() + 1)
    return ragged.side_by_side(
        keys, tf.RaggedTensor.from_row_splits(levels, splits, validate=False)
    )


def shortlist(keys: tf.RaggedTensor, key_count: int, asked: tf.Tensor, size: int) -> tf.Tensor:
    """Returns the places, in order, of up to `size` sentences of one story that can matter.

    Args:
        keys: What `indexed` returned.
        key_count: More than any key.
        asked: The keys of the question's words.
        size: The most to choose. The story must have more.
    """
    is_event = tf.cast(tf.gather(keys.values, keys.row_limits() - 1), tf.float32) / (FIRST_KEY - 1)
    count = tf.size(is_event)
    uses = tf.raw_ops.DenseBincount(
        input=keys.values, size=tf.constant(key_count, tf.int64), weights=tf.zeros([0])
    )

    def follow(rows: tf.RaggedTensor, anchors: tf.Tensor, weights: tf.Tensor, lift: int) -> _Scores:
        threads = _threads_of(rows, _is_telling(rows, uses, count), anchors, weights)
        return _follow(keys, uses, threads, is_event, lift)

    direct = follow(tf.RaggedTensor.from_tensor(asked[None]), count[None], tf.ones([1]), lift=0)
    # The leads are the best sentences, and then the best of those that are surely events.
    leads, weights = _leads(direct.near_events + direct.near / 16, tf.zeros([0], tf.int32))
    surest, more_weights = _leads(direct.near_events * is_event**_STRICTNESS, leads)
    leads, weights = tf.concat([leads, surest], 0), tf.concat([weights, more_weights], 0)
    words = tf.gather(keys, tf.tile(leads, [2]))
    is_asked = tf.reduce_any(words.values[:, None] == asked, 1)
    words = words.with_values(tf.where(is_asked, tf.zeros_like(words.values), words.values))
    anchors = tf.concat([leads, 0 * leads + count], 0)
    indirect = follow(words, anchors, tf.tile(weights, [2]), _LEAST_LIFT)

    def beside(scores: tf.Tensor) -> tf.Tensor:
        return tf.add_n([tf.roll(scores, step, 0) / abs(step) for step in _NEIGHBOURS])

    # Each ranking has a share of the list, so that none can crowd another out. What is far behind
    # a ranking's best is left out even so, because every further sentence is a chance to be misled.
    rankings = [
        (direct.near_events, 0.16, 0.01),
        (direct.near, 0.06, 0.12),
        (direct.shared, 0.05, 0.3),
        (indirect.near_events, 0.48, 0.003),
        (indirect.near, 0.05, 0.3),
        (beside(direct.near_events + indirect.near_events / 2) * is_event, 0.08, 0.03),
        (tf.round(is_event), 0.12, 0.5),  # These tie, so the latest are taken.
        (indirect.near_events, 0.12, 0.01),  # The room that the others have left.
    ]
    # A long sentence has more words to match by chance, and it pads all the others.
    brevity = tf.minimum(_ORDINARY_WORDS / tf.cast(keys.row_lengths(), tf.float32), 1) ** 2
    is_chosen = tf.zeros([count], tf.bool)
    for scores, share, least in rankings:
        scores *= brevity
        room = size - tf.math.count_nonzero(is_chosen, dtype=tf.int32)
        left = tf.where(is_chosen, 0.0, scores)
        best = index.best(left, tf.minimum(max(int(share * size), 1), room))
        is_worth_it = tf.gather(left, best) > least * tf.reduce_max(scores)
        is_chosen |= tf.scatter_nd(best[:, None], tf.cast(is_worth_it, tf.int32), [count]) > 0
    chosen = tf.where(is_chosen)[:, 0]
    return tf.cond(tf.size(chosen) > 0, lambda: chosen, lambda: tf.cast([count - 1], tf.int64))


def _leads(scores: tf.Tensor, taken: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the best places but for those `taken`, and a weight for each."""
    left = tf.tensor_scatter_nd_update(scores, taken[:, None], tf.zeros(tf.shape(taken)))
    best = index.best(left, tf.minimum(_LEADS, tf.size(scores)))
    return best, tf.math.divide_no_nan(tf.gather(left, best), tf.reduce_max(scores)) ** 2


def _is_telling(rows: tf.RaggedTensor, uses: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Marks the words of `rows` that are followed."""
    own = rows.with_values(tf.where(rows.values >= FIRST_KEY, tf.gather(uses, rows.values), 0.0))
    ranked = ragged.padded(own)
    ranked = tf.sort(tf.where(ranked > 0, ranked, float("inf")), 1)[:, :_ALWAYS_FOLLOWED]
    count = tf.cast(count, tf.float32)
    most = tf.minimum(tf.gather(ranked[:, -1], ragged.owners(rows)), count / 2)
    most = tf.maximum(most, tf.maximum(_MOST_SHARE * count, _MOST_MENTIONS))
    return (own.values > 0) & (own.values <= most)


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
    keys: tf.RaggedTensor, uses: tf.Tensor, threads: _Threads, is_event: tf.Tensor, lift: int
) -> _Scores:
    """Scores the sentences on the rarest of `threads`, but for pairs of words with less `lift`."""
    count = tf.cast(tf.size(is_event), tf.float32)

    def strength(threads: _Threads, sizes: tf.Tensor) -> tf.Tensor:
        rarity = tf.nn.relu(tf.math.log((count + 1) / (sizes + 0.5)))
        return rarity**4 * threads.weight * tf.cast(sizes > 0, tf.float32)

    first, second = (tf.gather(uses, tf.maximum(word, 0)) for word in threads[:2])
    guessed = tf.where(threads.second == _ANY_WORD, first, tf.minimum(first, second) / 8)
    likely = tf.math.top_k(strength(threads, guessed), tf.minimum(tf.size(first), _LIKELY_THREADS))
    threads = _Threads(*(tf.gather(column, likely.indices) for column in threads))
    places, ones = threads.first[:, None], tf.ones_like(threads.anchor, tf.bool)
    is_wanted = tf.tensor_scatter_nd_update(tf.zeros_like(uses, tf.bool), places, ones)
    hits = tf.where(tf.gather_nd(is_wanted, keys.values[:, None]))[:, 0]  # Quicker than gather.
    word, next_word = (tf.gather(keys.values, hits + step) for step in (0, 1))
    fits = (threads.second[:, None] == next_word) | (threads.second[:, None] == _ANY_WORD)
    # From here on, there is an entry for each mention, thread by thread and in the story's order.
    thread, hit = tf.unstack(tf.where((threads.first[:, None] == word) & fits), 2, 1)

    def by_thread(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, thread, tf.size(threads.first))

    sizes = by_thread(tf.ones_like(thread, tf.float32))
    first, second = (tf.gather(column, likely.indices) for column in (first, second))
    is_chance = (threads.second != _ANY_WORD) & (sizes * count < lift * first * second)
    strengths = tf.where(is_chance, 0.0, strength(threads, sizes))
    kept = tf.where(tf.gather(tf.argsort(tf.argsort(-strengths)) < _MOST_THREADS, thread))[:, 0]
    thread, hit = tf.gather(thread, kept), tf.gather(hit, kept)
    sentences = tf.gather(tf.searchsorted(keys.row_limits(), hits, "right"), hit)
    is_before = tf.cast(sentences <= tf.gather(threads.anchor, thread), tf.float32)

    def by_sentence(scores: tf.Tensor) -> tf.Tensor:
        scores *= tf.gather(strengths, thread)
        return tf.math.unsorted_segment_sum(scores, sentences, tf.size(is_event))

    def nearness(steps: tf.Tensor) -> tf.Tensor:
        exact = tf.cast(steps, tf.float64)  # One running sum goes through all the threads.
        at_anchor = tf.cumsum(by_thread(exact), exclusive=True)
        at_anchor += by_thread(exact * tf.cast(is_before, tf.float64))
        after = tf.cast(tf.cumsum(exact) - tf.gather(at_anchor, thread), tf.float32)
        # What led up to a moment matters more than what came after it.
        return by_sentence(steps / (1 + tf.maximum(3 * after, -after)))

    events = tf.gather(is_event, sentences)
    return _Scores(nearness(tf.ones_like(events)), nearness(events), by_sentence(events))
