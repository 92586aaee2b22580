"""Describes how a word is written, which says much about one that has never been seen."""

import tensorflow as tf

from keras_dmn.preprocessing.shapes import SPELLING_IDS
from keras_dmn.text import tokenizer

_AFFIXES = (r"^.*?(.{1,1})$", r"^.*?(.{1,2})$", r"^.*?(.{1,3})$", r"^(.{1,3}).*$")
_SHAPES = {r"[\p{Ll}\p{Lo}\p{M}]+": "a", r"\p{Lu}\p{Lu}+": "AA", r"\p{Lu}": "A", r"\p{N}+": "0"}
# The first that fits is taken. Those from `FIRST_MARK_SHAPE` on are of punctuation.
_WORD_SHAPES = (
    r"[\p{Ll}\p{M}_-]*\p{Ll}[\p{Ll}\p{M}_-]*",
    r"\p{Lu}\PN*\p{Ll}\PN*",
    r"\p{Lu}\PN*",
    r"\pN+",
    r".*\pN.*",
    r"\PP.*",
    *(r"[.…。]", r"[,，、]", r"['’]", r"[:;]", r"[?!]", r"\p{Pd}", r"""["\p{Pi}\p{Pf}]"""),
    *(r"[\p{Ps}\p{Pe}]", r".*"),
)


@tokenizer.once_for_each_distinct
def word_shapes(typed: tf.Tensor) -> tf.Tensor:
    """Numbers, from 1, whether a token is in lower case, has a capital or digits, or is a mark."""
    fits = [tf.strings.regex_full_match(typed, pattern) for pattern in _WORD_SHAPES]
    return 1 + tf.argmax(tf.stack(fits, 1), 1, tf.int32)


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
