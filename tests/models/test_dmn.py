"""The original DMN: supervised gates, and facts that are words."""

import keras
import numpy as np
import pytest
from helpers import served
from numpy.testing import assert_allclose
from release_record import check_signature

from keras_dmn import DMN, DataError, DMNPlus, Preprocessor, load_model
from keras_dmn.data.simulator import simulate
from keras_dmn.runs.evaluation import score_by_task
from keras_dmn.training.gate_loss import gate_loss

NAMES, VERBS = ["Ada", "Bruno", "Chen", "Dara"], ["runs", "sings", "waits"]
TAGGED = [
    {
        "words": [name, verb, *["again"] * count, "."],
        "tags": ["PROPN", "VERB", *["ADV"] * count, "PUNCT"],
        "question": "Which tags?",
    }
    for name in NAMES
    for verb in VERBS
    for count in range(3)
]
NUMBERS = {"one": "un", "two": "deux", "three": "trois"}
PAIRS = [
    {"story": f"{a} {b}", "question": "French?", "answer": f"{x.title()}, {y} !"}
    for a, x in NUMBERS.items()
    for b, y in NUMBERS.items()
]


def fitted(examples, epochs, **options):
    keras.utils.set_random_seed(0)
    model = DMN(Preprocessor.from_data(examples), units=24, dropout=0, **options)
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(examples, epochs=epochs, verbose=0)
    return model


@pytest.fixture(scope="module")
def tagger():
    return fitted(TAGGED * 10, 6, passes=1)


def test_supervised_gates_learn_the_supporting_fact_and_then_stop():
    examples = [e for e in simulate(4000) if e["task"] == "people" and len(e["story"]) < 5]
    model = fitted(examples, 25, passes=1, supervise_gates=True)
    assert score_by_task(model, examples)["supporting_found"] > 0.95
    attention = model.predict(examples[:50])["attention"]
    assert {len(rows) for rows in attention} == {2}
    assert sum(not rows[1].any() for rows in attention) > 45


def test_the_gate_loss_teaches_each_fact_in_turn_and_then_the_end():
    scores = np.random.default_rng(0).normal(size=(4, 3, 5)).astype("float32")
    costs = np.log(np.exp(scores.astype(float)).sum(-1, keepdims=True)) - scores
    supporting = np.array([[4, 2], [3, 0], [0, 0], [-1, 2]])
    expected = costs[0, [0, 1, 2], [4, 2, 0]].sum() + costs[1, [0, 1], [3, 0]].sum()
    assert_allclose(gate_loss(scores, supporting), expected / 4, 1e-5)


@pytest.mark.parametrize(
    "supporting, message",
    [([], 'example 1: .* no "supporting" facts'), ([0], "window of 2 sentences cuts off")],
)
def test_supervision_names_what_the_data_lacks(supporting, message):
    example = {"story": "A. B. C.", "question": "D?", "answer": "A", "supporting": supporting}
    model = DMN(Preprocessor.from_data([example]), 4, 1, supervise_gates=True, max_sentences=2)
    with pytest.raises(DataError, match=message):
        model.fit([example])


def test_a_tagger_answers_for_each_word_with_no_question_given(tagger):
    answer = tagger.answer("Zoë sings again.")
    assert answer.sentences == ["Zoë", "sings", "again", "."]
    assert answer.tags == answer.text.split() == ["PROPN", "VERB", "ADV", "PUNCT"]
    assert answer.attention.shape == (1, 4)
    assert (answer.places, answer.evidence) == ([0] * 4, [])


@pytest.mark.usefixtures("eager")
def test_token_accuracy_counts_words_and_accuracy_sentences(tagger):
    examples = [TAGGED[2], TAGGED[0] | {"tags": ["PROPN", "NEW", "PUNCT"]}]
    for scores in (
        score_by_task(tagger, examples),
        tagger.evaluate(examples, verbose=0, return_dict=True),
    ):
        assert (scores["accuracy"], scores["token_accuracy"]) == pytest.approx((1 / 2, 7 / 8))


def test_a_tagger_is_saved_and_exported(tagger, tmp_path):
    tagger.save(tmp_path / "tagger.keras")
    load_model(tmp_path / "tagger.keras").export(tmp_path / "1")
    check_signature("tagger", tmp_path / "1")
    outputs = served(tmp_path / "1")(story=["Ada runs.", "", "Chen"], question=["Which tags?"] * 3)
    assert outputs["tags"][:2].tolist() == [[b"PROPN", b"VERB", b"PUNCT"], [b""] * 3]
    assert outputs["sentence_count"].tolist() == [3, 0, 1]
    assert outputs["confidence"][2] == pytest.approx(tagger.answer("Chen").confidence, abs=1e-5)


@pytest.mark.usefixtures("eager")
def test_a_tagger_keeps_what_it_knows_as_it_gains_tags(tagger):
    larger = tagger.grown([TAGGED[0] | {"words": ["Oh"], "tags": ["INTJ"]}])
    assert "INTJ" in larger.preprocessor.vocabulary[: larger.preprocessor.answer_words]
    assert larger.answer("Ada runs.").text == "PROPN VERB PUNCT"


def test_tags_need_a_tagger_and_a_tagger_needs_tags(tagger):
    with pytest.raises(ValueError, match="Only DMN"):
        DMNPlus(tagger.preprocessor)
    with pytest.raises(DataError, match='example 1: the example has no "tags"'):
        tagger.evaluate(PAIRS)


@pytest.mark.parametrize(("longer", "facts"), [(0, "words"), (1, "words"), (2, "sentences")])
def test_a_few_longer_entries_leave_a_corpus_of_sentences_its_word_facts(longer, facts):
    examples = PAIRS + [PAIRS[0] | {"story": "One. Two."}] * longer
    config = DMN(Preprocessor.from_data(examples), units=4, passes=1).get_config()
    assert (config["facts"], config["attending_decoder"]) == (facts, facts == "words")


def test_one_decoder_translates_and_tags_as_the_question_says():
    pairs = [pair | {"task": "french"} for pair in PAIRS]
    tagged = [example | {"task": "tags"} for example in TAGGED[:9]]
    model = fitted((pairs + tagged) * 20, 12, passes=1)
    answer = model.answer("two one", "French?")
    assert (answer.text, answer.tags) == ("Deux, un !", None)
    scores = score_by_task(model, pairs + tagged)["tasks"]
    assert scores["tags"]["token_accuracy"] == scores["french"]["accuracy"] == 1
    assert scores["french"]["chrf"] == 100 and "chrf" not in scores["tags"]
    # Answers that repeat are labels, however many words they have.
    assert "chrf" not in score_by_task(model, pairs * 4)
