"""A tagger splits typed text as its corpus was split."""

import pytest

import keras_dmn

CORPUS = [
    "I do n't know Mr. Lee 's well - known e-mail ...",
    "Write to bo@example.org by 12:30 , in the U.S. !!",
    "It 's no. 1 , a top - level plan .",
    "No . He said no . She said no .",
] * 2


def tagged(sentences):
    return [
        {"words": s.split(), "tags": ["X"] * len(s.split()), "question": "Tags?"} for s in sentences
    ]


@pytest.fixture(scope="module")
def encoder():
    preprocessor = keras_dmn.Preprocessor.from_data(tagged(CORPUS))
    stored = keras_dmn.Preprocessor.from_config(preprocessor.get_config())
    return keras_dmn.DMN(stored, units=4, passes=1).make_encoder()


@pytest.mark.parametrize(
    "typed, words",
    [
        ("We DON’T know Ann's e-mail.", "We DO N’T know Ann 's e-mail ."),
        ("A one-off at 9:45, or 3.5!!!", "A one - off at 9:45 , or 3.5 !!!"),
        (
            "Ask mr. Ito (a.b@c.net) in the U.S. casino.",
            "Ask mr. Ito ( a.b@c.net ) in the U.S. casino .",
        ),
        ("I said no.", "I said no ."),
    ],
)
def test_typed_text_gets_the_corpus_words(encoder, typed, words):
    (chunk,) = encoder.read([{"story": typed}])
    assert b" ".join(chunk.words.story.flat_values.numpy()).decode() == words


def test_a_model_that_also_answers_other_questions_keeps_the_usual_tokens():
    other = {"story": "I don't know.", "question": "Mood?", "answer": "low"}
    assert not keras_dmn.Preprocessor.from_data([*tagged(CORPUS), other]).whole_words
