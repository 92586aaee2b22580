"""What every model does with text."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_dmn

STORY, QUESTION = "Ada took the key. Ada ran to the barn.", "Where is the key?"
LONG = {
    "story": ["Zoë went to the " + "very " * 9 + "old cellar."] * 11,
    "question": "Who is it now?",
}


def test_an_answer_has_its_sentences_and_attention(trained):
    answer = trained.answer(STORY, QUESTION)
    assert answer.sentences == ["Ada took the key.", "Ada ran to the barn."]
    assert answer.attention.shape == (2, 2)
    assert (answer.attention >= 0).all() and (answer.attention <= 1).all()
    assert answer.answerable and answer.places == [0, 1] and answer.evidence in ([0], [1], [0, 1])
    assert 0 < answer.confidence <= 1
    assert answer.text
    assert (answer.dropped_sentences, answer.unknown_words) == (0, 0)


def test_an_answer_does_not_depend_on_its_batch(trained):
    alone = trained.answer(STORY, QUESTION)
    together = trained.predict([LONG, {"story": STORY, "question": QUESTION}, LONG])
    assert together["answer"][1] == alone.text
    assert_allclose(together["confidence"][1], alone.confidence, atol=1e-5)
    assert_allclose(together["attention"][1], alone.attention, atol=1e-5)
    assert set(together) == set(alone.to_dict())


def test_case_and_punctuation_change_nothing(with_vocabulary):
    heads = {"heads": [[2, 0, 4, 2], [2, 0, 2, 5, 3]]}  # A parser would see the difference.
    typed = {"story": "ada took the KEY\nAda ran to the barn", "question": "where is the key"}
    examples = [typed | heads, {"story": STORY, "question": QUESTION} | heads]
    assert_allclose(*with_vocabulary.predict(examples)["confidence"], rtol=1e-6)


def test_the_evidence_is_the_sentences_that_led_a_pass(with_vocabulary):
    answer = with_vocabulary.answer([f"Bruno ran to place{n}." for n in range(20)], QUESTION)
    assert answer.evidence == sorted({8 + int(row.argmax()) for row in answer.attention})
    assert answer.unknown_words == 12 and answer.span is None


@pytest.mark.usefixtures("eager")
def test_a_story_that_is_read_once_and_extended_answers_as_the_whole_does(trained):
    story = trained.read("Bruno ran to the porch.")
    for more in ("Ada took the key", [], ["Ada ran to the barn."]):
        story.extend(more)
    whole = ["Bruno ran to the porch.", "Ada took the key", "Ada ran to the barn."]
    with pytest.raises(keras_dmn.DataError, match="limit is 500"):
        story.extend(["a " * 501])
    assert story.sentences == whole
    found, expected = story.answer(QUESTION).to_dict(), trained.answer(whole, QUESTION).to_dict()
    for key in ("confidence", "attention"):
        assert_allclose(found.pop(key), expected.pop(key), atol=1e-6)
    assert found == expected
    with pytest.raises(keras_dmn.DataError, match="story is empty"):
        trained.read("").answer(QUESTION)


def test_a_long_story_is_read_from_its_end_and_says_so(trained):
    story = [f"Ada ran to place{n}." for n in range(30)]
    answer = trained.answer(story, QUESTION)
    assert (answer.sentences, answer.dropped_sentences) == (story[18:], 18)
    assert answer.places == list(range(18, 30))
    assert answer.confidence == trained.answer(story[18:], QUESTION).confidence


@pytest.mark.parametrize("story", ["Ada", "小明去了花园。", "🙂 <b>\x1b[2J"])
def test_one_sentence_of_any_words_is_answered(trained, story):
    answer = trained.answer(story, "何?")
    assert (
        answer.sentences == [story]
        and np.isfinite(answer.confidence)
        and np.isfinite(answer.attention).all()
    )


def test_new_lengths_need_no_new_trace(trained):
    for count in (1, 3, 20):
        trained.answer(STORY * count, "Where " * count)
        trained.answer([STORY] * count, "Where " * count)
    answerer = trained.answerer()
    parts = [getattr(part, "function", part) for part in vars(answerer).values()]
    graphs = [f for f in parts if hasattr(f, "experimental_get_tracing_count")]
    assert max(graph.experimental_get_tracing_count() for graph in graphs) == 1


@pytest.mark.parametrize(
    "story, question, message",
    [
        ("", QUESTION, "story is empty"),
        ([], QUESTION, "story is empty"),
        (STORY, " ", "question is empty"),
        (STORY, None, 'no "question"'),
        (["a " * 501], QUESTION, "limit is 500"),
        (STORY, "a" * 1_000_001, "limit is 1000000"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused(trained, story, question, message):
    with pytest.raises(keras_dmn.DataError, match=message):
        trained.answer(story, question)


def test_a_story_past_the_models_limit_is_refused(trained):
    limit = trained.make_encoder().reading.limits.bytes
    for read in (trained.read, lambda story: trained.answer(story, QUESTION)):
        with pytest.raises(keras_dmn.DataError, match=f"bytes, and the limit is {limit}"):
            read("a" * (limit + 1))


@pytest.mark.usefixtures("eager")
def test_accuracy_counts_every_example_and_agrees_with_the_answers(with_vocabulary, examples):
    trained = with_vocabulary
    unanswerable = [examples[0] | {"answer": answer} for answer in ("Mars", "barn barn barn")]
    tested = examples[:49] + unanswerable
    answers = trained.predict(tested, batch_size=16)["answer"]
    right = sum(
        answer == example["answer"] for answer, example in zip(answers, tested, strict=True)
    )
    whole, in_batches = (trained.evaluate(tested, batch_size=size, verbose=0) for size in (64, 16))
    assert 0 < right < 51
    assert whole[1] == pytest.approx(right / 51)
    assert in_batches == pytest.approx(whole, rel=1e-4)


@pytest.mark.usefixtures("eager")
def test_prepared_batches_are_answered_in_ids(with_vocabulary, examples):
    trained = with_vocabulary
    batches = trained.preprocessor.batches(examples[:20], 20, parser=trained.parser)
    outputs = trained.predict(batches, verbose=0)
    assert set(outputs) == {"answer", "confidence", "attention"}
    texts = [text.decode() for text in trained.preprocessor.decode(outputs["answer"]).numpy()]
    assert texts == trained.predict(examples[:20])["answer"]


def test_summary_counts_every_weight(trained):
    assert isinstance(trained, keras.src.models.Functional)
    assert sum(layer.count_params() for layer in trained.layers) == trained.count_params()
