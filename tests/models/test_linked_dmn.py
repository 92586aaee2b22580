"""LinkedDMN's whole names, declining, evidence and long stories, on a log of parcels."""

import keras
import numpy as np
import pytest
from helpers import served, weights_without_gradient

import keras_dmn

DEPOTS = ["Cardiff", "Leeds North", "Oslo Central", "Porto", "Cork Port", "Lyon"]
NEW_DEPOTS = ["Hamburg Altona Yard", "San Luis  Obispo", "Gdańsk Nowy Port", "Ghent"]


def parcel_log(count, depots, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        parcels = [f"PKG-{seed}{number}" for number in rng.choice(50, rng.integers(1, 5))]
        places = rng.choice(depots, len(parcels)).tolist()
        tails = rng.choice([".", " today."], len(parcels))
        last = {parcel: number for number, parcel in enumerate(parcels)}
        asked = rng.choice(parcels)
        yield {
            "story": [
                f"{a} arrived at {b}{c}" for a, b, c in zip(parcels, places, tails, strict=True)
            ],
            "question": f"Where is {asked}?",
            "answer": places[last[asked]],
            "supporting": [last[asked]],
        }


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    train = list(parcel_log(1500, DEPOTS, seed=1))
    options = {"learn_to_decline": True, "supervise_gates": True, "pronouns": True}
    preprocessor = keras_dmn.Preprocessor.from_data(train)
    model = keras_dmn.LinkedDMN(preprocessor, 32, 2, max_sentences=None, shortlist=6, **options)
    model.fit(train, batch_size=32, epochs=10, verbose=0)
    return model


def test_new_names_of_any_length_are_copied_as_typed_with_their_evidence(model):
    test = list(parcel_log(100, NEW_DEPOTS, seed=2))
    pairs = list(zip(model.answer_all(test), test, strict=True))
    right = [(answer, example) for answer, example in pairs if answer.text == example["answer"]]
    assert len(right) >= 90
    assert np.mean([answer.evidence == example["supporting"] for answer, example in right]) > 0.9
    for answer, example in right:
        place, start, end = answer.span
        assert example["story"][place][start:end] == answer.text and answer.answerable
        assert "." not in answer.unknown_spellings


def test_a_parcel_that_the_log_lacks_gets_no_answer(model):
    test = [e | {"question": "Where is PKG-999?"} for e in parcel_log(100, NEW_DEPOTS, seed=2)]
    declined = [answer for answer in model.answer_all(test) if not answer.answerable]
    assert len(declined) >= 90
    assert all((a.text, a.evidence, a.span) == ("", [], None) for a in declined)


def test_a_long_story_is_narrowed_alike_in_python_and_in_the_export(model, tmp_path):
    others = [f"PKG-{number} arrived at Lyon." for number in range(1000, 13_000)]
    text = " ".join([*others[:5], "PKG-7 arrived at Ghent Canal Port.", *others[5:]])
    story = model.read(text)
    answer = story.answer("Where is PKG-7?")
    assert (answer.text, answer.evidence, answer.span) == ("Ghent Canal Port", [5], (5, 17, 33))
    assert len(answer.places) <= 6 and answer.dropped_sentences == 0
    assert answer.sentences == [story.sentences[place] for place in answer.places]
    story.extend("PKG-7 arrived at Porto.")
    assert story.answer("Where is PKG-7?").span == (12_001, 17, 22)

    model.export(tmp_path / "served")
    found = served(tmp_path / "served")(
        story=[text, text, ""], question=["Where is PKG-7?", "Where is PKG-8?", "Where?"]
    )
    assert found["answer"].tolist() == [b"Ghent Canal Port", b"", b""]
    assert found["answerable"].tolist() == [True, False, False] and found["status"][2]
    assert found["span"][0].tolist() == [5, 17, 33]


def test_training_renumbers_the_supporting_facts_of_a_narrowed_story(model):
    story = [f"PKG-{number} arrived at Lyon." for number in range(30)]
    example = {
        "story": story,
        "question": "Where is PKG-3?",
        "answer": "Lyon",
        "supporting": [3, 15],
    }
    batch = model.make_encoder().encode_all([example]).batch(np.arange(1))
    kept, lost = batch["supporting"][0]
    assert batch["story"][0, kept - 1, 0] == batch["question"][0, -1] and lost == -1


def test_every_weight_learns_and_batches_without_shapes_are_read(model):
    fresh, examples = model.rebuilt(), list(parcel_log(16, DEPOTS, seed=1))
    batch = fresh.make_encoder().encode_all(examples).batch(np.arange(16))
    assert weights_without_gradient(fresh, batch) == []
    plain = next(iter(model.preprocessor.batches(examples)))
    assert "shapes" not in plain and fresh(plain)["answer"].shape[0] == 16


def test_a_calibration_moves_the_confidence_and_does_not_outlast_growing(model, eager):
    fresh, examples = model.rebuilt(), list(parcel_log(2, DEPOTS, seed=1))
    calibrated = model.rebuilt(calibration=(0.5, 1))
    calibrated.set_weights(fresh.get_weights())
    fresh.decoder.max_words = calibrated.decoder.max_words = 1
    batch = fresh.make_encoder().encode_all(examples).batch(np.arange(2))
    before, after = (np.asarray(each(batch)["confidence"]) for each in (fresh, calibrated))
    np.testing.assert_allclose(after, 1 / (1 + np.exp(-1) * np.sqrt(1 / before - 1)), rtol=1e-4)
    assert calibrated.grown(examples).get_config()["calibration"] is None


def test_the_form_follows_the_data(examples, eager):
    def built(data, **options):
        return keras_dmn.LinkedDMN(keras_dmn.Preprocessor.from_data(data), 8, 1, **options)

    plain, log = built(examples), list(parcel_log(20, DEPOTS, seed=1))
    assert not plain.get_config()["whole_names"] and not plain.decoder.declines
    assert built(log).get_config()["whole_names"]
    assert "shapes" not in built(log, whole_names=False).input

    untold = [{"story": "Ada ran.", "question": "Where is Bo?", "answerable": False}, *examples[:7]]
    with pytest.raises(keras_dmn.DataError, match=r"model\.grown\(data\)"):
        plain.fit(untold)
    grown = plain.grown(untold)
    assert grown.decoder.declines and grown.fit(untold, verbose=0).history["loss"][0] > 0
