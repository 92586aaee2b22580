"""Matches the words, heads and tags that a corpus gives with each other, inside the graph."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_dmn import trees
from keras_dmn.text import ragged, tokenizer

NO_HEAD = -1


class Annotations(NamedTuple):
    """Each has a row for each sentence, which is empty where nothing is given."""

    words: tf.RaggedTensor
    heads: tf.RaggedTensor
    tags: tf.RaggedTensor


def annotate(
    sentences: tf.Tensor, given: Annotations, keep_punctuation: bool
) -> tuple[Annotations, tf.Tensor]:
    """Gives every word a head or `NO_HEAD`, and a tag or "". Also returns each sentence's fault."""
    words = _words(sentences, given)
    heads, misfit_heads = _aligned(given.heads, words, "heads", NO_HEAD)
    tags, misfit_tags = _aligned(given.tags, words, "tags", "")
    owners, starts = (tf.cast(x, tf.int32) for x in (ragged.owners(words), words.row_starts()))
    forest = trees.read_forest(heads, heads != NO_HEAD, owners, starts)
    faults = tf.gather(trees.FAULTS, forest.faults)
    for misfit in (misfit_heads, misfit_tags):
        faults = tf.where(misfit == "", faults, misfit)
    if keep_punctuation:
        return Annotations(words, words.with_values(heads), words.with_values(tags)), faults

    is_word = ~tokenizer.is_punctuation(words.values)
    has_word = tf.reduce_any(words.with_values(is_word), 1)
    is_given = sum(rows.row_lengths() for rows in given) > 0
    is_kept = is_word | (heads == 0) | tf.gather(is_given & ~has_word, owners)
    # The children of a mark that is left out go to its nearest ancestor that is not.
    above, _ = trees.climb(tf.where(is_kept, trees.positions(heads), forest.parents))
    numbers = tf.pad(tf.cumsum(tf.cast(is_kept, tf.int32)), [[1, 0]])
    new_heads = tf.gather(numbers, tf.gather(above, forest.parents) + 1)
    heads = tf.where(heads > 0, new_heads - tf.gather(numbers, tf.gather(starts, owners)), heads)
    kept = (ragged.keep(words.with_values(x), is_kept) for x in (words.values, heads, tags))
    return Annotations(*kept), faults


def _words(sentences: tf.Tensor, given: Annotations) -> tf.RaggedTensor:
    """Heads and tags without words are of our tokens, with or without the punctuation."""
    tokens, words = tokenizer.tokens(sentences), tokenizer.words(sentences)
    expected = tf.maximum(given.heads.row_lengths(), given.tags.row_lengths())
    choice = tf.where((expected > 0) & (expected == words.row_lengths()), 2, 1)
    choice = tf.where(given.words.row_lengths() > 0, 0, choice)
    count = tf.size(sentences)
    return tf.gather(tf.concat([given.words, tokens, words], 0), choice * count + tf.range(count))


def _aligned(
    given: tf.RaggedTensor, words: tf.RaggedTensor, name: str, blank: Any
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns an entry for each word, and for each sentence why `given` does not fit it."""
    entries, lengths = given.row_lengths(), words.row_lengths()
    owners = ragged.owners(words)
    shift = tf.gather(given.row_starts() - words.row_starts(), owners)
    places = tf.range(tf.size(owners, tf.int64)) + shift + 1
    places = tf.where(tf.gather(entries == lengths, owners), places, 0)
    counts = [tf.as_string(lengths), f' words, and "{name}" has ', tf.as_string(entries)]
    misfit = tf.strings.join(["a sentence has ", *counts, " entries for it."])
    return (
        tf.gather(tf.concat([[blank], given.values], 0), places),
        tf.where((entries > 0) & (entries != lengths), misfit, ""),
    )
