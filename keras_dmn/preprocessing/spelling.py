"""Describes how a word is written, which says much about one that has never been seen."""

import tensorflow as tf

from keras_dmn.preprocessing.shapes import SPELLING_IDS
from keras_dmn.text import tokenizer

_AFFIXES = (r"^.*?(.{1,1})$", r"^.*?(.{1,2})$", r"^.*?(.{1,3})$", r"^(.{1,3}).*$")
_SHAPES = {r"[\p{Ll}\p{Lo}\p{M}]+": "a", r"\p{Lu}\p{Lu}+": "AA", r"\p{Lu}": "A", r"\p{N}+": "0"}


def spelling_ids(typed: tf.Tensor) -> tf.Tensor:
    """Hashes each word's last 1, 2 and 3 characters, its first 3, and its shape, such as "Aa-0"."""
    distinct, places = tf.unique(typed)
    folded, shape = tokenizer.fold(distinct), distinct
    for pattern, symbol in _SHAPES.items():
        shape = tf.strings.regex_replace(shape, pattern, symbol)
    features = [*(tf.strings.regex_replace(folded, affix, r"\1") for affix in _AFFIXES), shape]
    named = tf.stack([f"{number} " + feature for number, feature in enumerate(features)], 1)
    ids = 1 + tf.strings.to_hash_bucket_fast(named, SPELLING_IDS - 1)
    return tf.gather(tf.cast(ids, tf.int32), places)
