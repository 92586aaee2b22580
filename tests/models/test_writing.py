"""Models that write long answers: copied names, many answer words, and several kinds of task."""

import itertools
import random

import keras
import keras_tuner
import numpy as np
import pytest
from helpers import served
from numpy.testing import assert_allclose

from keras_dmn import DMN, DMNPlus, HyperModel, LinkedDMN, Preprocessor, layers, load_model
from keras_dmn.data.simulator import simulate
from keras_dmn.runs.evaluation import score_by_task

NAMES = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah"]
VERBS = {"sees": "voit", "likes": "aime", "calls": "appelle"}
PAIRS = [
    {"story": f"{a} {verb} {b}", "question": "French?", "answer": f"{a} {said} {b} !", "task": "fr"}
    for a, b in itertools.permutations(NAMES, 2)
    for verb, said in VERBS.items()
]
TAGGED = [
    {
        "words": [name, verb, *["again"] * count],
        "tags": ["PROPN", "VERB", *["ADV"] * count],
        "question": "Which tags?",
        "task": "tags",
    }
    for name, verb, count in itertools.product(NAMES, VERBS, range(3))
]
STORIES = [e for e in simulate(3000) if e["task"] == "people" and len(e["story"]) < 5]


@pytest.fixture(scope="module")
def translator():
    keras.utils.set_random_seed(0)
    model = DMN.for_data(PAIRS, {}, units=24, passes=1, dropout=0)
    model.fit(PAIRS * 4, epochs=25, verbose=0)
    return model


@pytest.fixture(scope="module")
def joint():
    keras.utils.set_random_seed(0)
    examples = PAIRS * 4 + TAGGED * 4 + STORIES
    model = LinkedDMN(Preprocessor.from_data(examples), 16, 1, attending_decoder=True)
    model.fit(examples, batch_size=32, epochs=10, verbose=0)
    return model


@pytest.mark.parametrize("name", ["translator", "joint"])
def test_a_translation_has_the_names_that_the_model_does_not_know(name, request, tmp_path):
    request.getfixturevalue(name).save(tmp_path / "model.keras")
    model = load_model(tmp_path / "model.keras")
    assert model.answer("Zoë calls Ngozi", "French?").text == "Zoë appelle Ngozi !"
    model.export(tmp_path / "1")
    outputs = served(tmp_path / "1")(story=["Ada sees Oyelaran"], question=["French?"])
    assert outputs["answer"].tolist() == [b"Ada voit Oyelaran !"]


def test_one_model_answers_about_stories_and_tags_and_translates(joint):
    scores = score_by_task(joint, PAIRS + TAGGED + STORIES[:100])["tasks"]
    assert scores["fr"]["accuracy"] == scores["tags"]["token_accuracy"] == 1
    assert scores["people"]["accuracy"] > 0.9


@pytest.mark.usefixtures("eager")
def test_a_translator_keeps_what_it_knows_as_it_gains_words(translator):
    larger = translator.grown([PAIRS[0] | {"story": "Ada helps", "answer": "Ada aide !"}])
    assert larger.answer("Ada sees Zoë").text == "Ada voit Zoë !"


def test_a_copied_word_that_has_no_spelling_is_decoded_as_unknown(translator):
    words = translator.preprocessor
    batches = words.batches([PAIRS[0] | {"story": "Ada sees Zoë"}])
    ids = translator.predict(batches, verbose=0)["answer"]
    assert words.decode(ids).numpy().tolist() == [b"Ada voit [unknown] !"]


def test_a_program_that_does_not_ask_for_copying_keeps_its_decoder(translator):
    assert type(DMN(translator.preprocessor, 4, 1).decoder) is layers.AnswerDecoder


def test_copying_needs_no_answer_of_several_words():
    words = Preprocessor.from_data([PAIRS[0] | {"answer": "Ada"}])
    assert type(DMN(words, 4, 1, copying=True).decoder) is layers.AttendingDecoder


def test_a_model_that_has_seen_only_tags_learns_other_answers_whole():
    model = LinkedDMN(Preprocessor.from_data(TAGGED), 4, 1, attending_decoder=True).grown(PAIRS)
    (batch,) = model.batches(PAIRS[:1])
    assert model.preprocessor.decode(batch["answer"]).numpy().tolist() == [b"Ada voit Bruno !"]


def test_an_attending_model_is_tuned():
    space = HyperModel(LinkedDMN, Preprocessor.from_data(PAIRS), attending_decoder=True, passes=1)
    assert type(space.build(keras_tuner.HyperParameters()).decoder) is layers.AttendingDecoder


@pytest.mark.parametrize(
    "build",
    [
        lambda words: DMN(words, 4, 1, facts="sentences", copying=True),
        lambda words: LinkedDMN(words, 4, 1, whole_names=True, attending_decoder=True),
    ],
)
def test_decoders_that_do_not_fit_the_model_are_refused(build):
    with pytest.raises(ValueError, match="attending"):
        build(Preprocessor.from_data(PAIRS))


def with_many_answer_words(examples):
    used = Preprocessor.from_data(examples).vocabulary
    return Preprocessor([*used, *(f"word{n}" for n in range(5000))], max_answer_words=2)


@pytest.mark.parametrize("copying", [False, True])
def test_thousands_of_unused_answer_words_do_not_stop_learning(copying):
    rng = random.Random(0)
    places = [(rng.choice(NAMES), rng.choice(["barn", "porch", "attic"])) for _ in range(640)]
    examples = [
        {"story": f"{a} is in the {b}", "question": "Where?", "answer": b} for a, b in places
    ]
    options = {"facts": "words", "copying": copying, "dropout": 0}
    model = DMN(with_many_answer_words(examples), 32, 1, **options)
    assert model.fit(examples, epochs=5, verbose=0).history["accuracy"][-1] > 0.95


@pytest.mark.usefixtures("eager")
def test_only_an_untrained_classifier_of_many_words_starts_from_their_frequencies():
    examples = [PAIRS[0] | {"answer": answer} for answer in ["Ada"] * 3 + ["Bruno"]]
    many, few = (
        DMNPlus(words(examples), 4, 1) for words in (with_many_answer_words, Preprocessor.from_data)
    )
    for model in (many, few):
        model.batches(examples, training=True)
    many.batches(examples[-1:], training=True)
    assert not few.decoder.classifier.bias.numpy().any()
    counts = np.exp(many.decoder.classifier.bias.numpy()) * 4.1 - 0.1
    assert_allclose(counts[[0, 1, 2, 3, -1]], [4, 3, 1, 0, 0], atol=1e-5)


def test_a_trained_classifier_expects_the_words_that_new_data_keeps_saying():
    examples = [PAIRS[0] | {"answer": answer} for answer in ["Ada"] * 30 + ["Bruno"]]
    model = DMNPlus(with_many_answer_words(examples), 4, 1, dropout=0)
    bias = model.decoder.classifier.bias
    bias.assign(np.eye(1, bias.shape[0])[0] * 20)  # It knows only when to stop.
    model.batches(examples, training=True)
    assert np.flatnonzero(bias.numpy()).tolist() == [0, 1]
    assert bias.numpy()[1] == pytest.approx(np.log(5000), abs=0.3)


def test_declining_counts_among_the_frequencies():
    examples = [PAIRS[0] | {"answer": "Ada"}] + [PAIRS[0] | {"answer": "", "answerable": False}] * 3
    words = Preprocessor(with_many_answer_words(examples).vocabulary, has_unanswerable=True)
    model = LinkedDMN(words, 4, 1)
    model.batches(examples, training=True)
    assert_allclose(np.exp(model.decoder.classifier.bias.numpy()[:2]), [1, 1.1 / 3.1], 1e-5)


@pytest.mark.usefixtures("eager")
def test_a_tagger_may_have_hundreds_of_tags():
    examples = [TAGGED[0] | {"tags": ["PROPN", f"tag{n}"]} for n in range(250)]
    model = DMN(Preprocessor.from_data(examples), 4, 1)
    assert np.isfinite(model.fit(examples, batch_size=250, verbose=0).history["loss"]).all()
