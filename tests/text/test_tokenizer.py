import unicodedata

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_dmn.text import tokenizer


def run(function, text):
    return [piece.decode() for piece in function(tf.constant([text])).to_list()[0]]


def fold(text):
    return tokenizer.fold(tf.constant([text])).numpy()[0].decode()


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Ada left. Bo stayed.", ["Ada left.", "Bo stayed."]),
        ("It costs 3.5 euros. Why? Ask!", ["It costs 3.5 euros.", "Why?", "Ask!"]),
        ("It is 3. 5 is more.", ["It is 3.", "5 is more."]),
        ("one\r\ntwo\n\n three\u2028four", ["one", "two", "three", "four"]),
        ("小明去了花园。他在哪里？好", ["小明去了花园。", "他在哪里？", "好"]),
        ("「行く。」と言った。", ["「行く。」", "と言った。"]),
        ('"Go." Ada went...\u00a0Really?! Yes', ['"Go."', "Ada went...", "Really?!", "Yes"]),
        ("Ada left.Bo saw example.com", ["Ada left.", "Bo saw example.com"]),
        ("राम घर गया। वह सोया।", ["राम घर गया।", "वह सोया।"]),
        (" \n ", []),
    ],
)
def test_sentences(text, expected):
    assert run(tokenizer.sentences, text) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Zoë's café, 3.5 km.", ["Zoë", "s", "café", "3.5", "km"]),
        ("Zoe\u0308 left", ["Zoe\u0308", "left"]),
        ("小明用iPhone打电话。", ["小", "明", "用", "iPhone", "打", "电", "话"]),
        ("コーヒーを2杯", ["コ", "ー", "ヒ", "ー", "を", "2", "杯"]),
        ("\ufeffa\u00a0b\u3000c\td", ["a", "b", "c", "d"]),
        ("Jean-Luc - new_york $5", ["Jean-Luc", "new_york", "$", "5"]),
        ("किताब कहाँ", ["किताब", "कहाँ"]),
    ],
)
def test_words(text, expected):
    assert run(tokenizer.words, text) == expected


def test_tokens_keep_punctuation():
    assert run(tokenizer.tokens, "key,lamp") == ["key", ",", "lamp"]


@pytest.mark.parametrize(
    "a, b", [("ZOË", "zoe\u0308"), ("STRASSE", "straße"), ("ΟΔΌΣ", "οδός"), ("Ａ１", "a1")]
)
def test_folding_joins_cases_and_encodings(a, b):
    assert fold(a) == fold(b)


def test_folding_keeps_accents_apart():
    assert fold("où") != fold("ou")


@given(st.text(st.characters(categories=["L", "N"], max_codepoint=0xFFFF), min_size=1))
def test_composed_and_decomposed_text_fold_alike(text):
    assert fold(unicodedata.normalize("NFC", text)) == fold(unicodedata.normalize("NFD", text))


@given(
    st.text(st.characters(categories=["L", "N", "P", "S", "M", "Zs"]) | st.sampled_from(".? \n"))
)
def test_splitting_loses_nothing_but_space(text):
    visible = "".join(text.split())
    assert "".join(run(tokenizer.tokens, text)) == visible
    assert "".join("".join(run(tokenizer.sentences, text)).split()) == visible
