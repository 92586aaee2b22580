import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_dmn.text import numbered, ragged, tokenizer

TEXTS = st.lists(st.text("aBé東1.,-_' \t\n\u00a0\u00ad\u200b\u0301", max_size=12), max_size=6)


@given(TEXTS)
def test_numbers_stand_for_the_tokenizers_own_tokens(texts):
    texts = tf.constant(texts * 2, tf.string)
    found = numbered.tokens(numbered.of(ragged.one_row(texts)))
    assert found.typed().to_list() == tokenizer.tokens(texts).to_list()
    assert found.without_punctuation().typed().to_list() == tokenizer.words(texts).to_list()
    backwards = np.arange(len(texts))[::-1]
    assert found.take(backwards).typed().to_list() == found.typed().to_list()[::-1]
