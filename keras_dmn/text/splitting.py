"""The rules by which a text becomes sentences. A model saves the name of its own."""

import tensorflow as tf

from keras_dmn.text import prose, tokenizer
from keras_dmn.text.prose import Outline


def listed(sentences: tf.RaggedTensor) -> Outline:
    """Describes stories of which nothing is known but their sentences."""
    count = tf.shape(sentences.values)
    return Outline(
        sentences,
        sentences.with_values(tf.fill(count, "")),
        sentences.with_values(tf.zeros(count, tf.bool)),
        tf.fill([sentences.nrows()], ""),
    )


RULES = {"plain": lambda texts: listed(tokenizer.sentences(texts)), "prose": prose.outline}
