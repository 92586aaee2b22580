import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_dmn.text import marked, tokenizer

texts = st.text("aZ9é東 \t\u00a0\u00ad\u0301-'.,!", max_size=12)


@settings(max_examples=30)
@given(st.lists(texts, min_size=1, max_size=3), st.integers(0, 5))
def test_a_tokens_characters_are_that_token_as_typed(sentences, place):
    first = tf.fill([len(sentences)], place)
    starts, ends = marked.characters_of(tf.constant(sentences), first, first)
    rows = marked.tokens(tf.constant(sentences)).to_list()
    for sentence, tokens, start, end in zip(sentences, rows, starts, ends, strict=True):
        expected = tokens[min(place, len(tokens) - 1)].decode() if tokens else ""
        assert sentence[int(start) : int(end)].replace("\u00ad", "") == expected


def test_a_row_of_marks_of_any_length_makes_two_tokens():
    found = marked.tokens(tf.constant(["Well" + "!" * 1000 + "? Go.", "...so"])).to_list()
    assert found == [[b"Well", b"!", b"?", b"Go", b"."], [b".", b".", b"so"]]
    assert len(tokenizer.tokens(tf.constant(["...so"]))[0]) == 4
