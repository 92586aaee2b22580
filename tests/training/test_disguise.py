import random

import numpy as np
import pytest

from keras_dmn import Preprocessor
from keras_dmn.data import simulator
from keras_dmn.preprocessing.id_encoders import IdEncoder
from keras_dmn.training.disguise import Disguise
from keras_dmn.training.names import find_names
from keras_dmn.training.task_disguise import TaskDisguise

NAMES = {*simulator._PEOPLE, *simulator._PLACES, *simulator._THINGS}


def names_in(examples):
    preprocessor = Preprocessor.from_data(examples)
    return {
        preprocessor.vocabulary[n - 1]
        for n in find_names(IdEncoder(preprocessor, None).encode_all(examples))
    }


def test_people_places_and_things_are_names_and_verbs_are_not():
    assert names_in(simulator.simulate(1000)) == NAMES


def test_people_who_are_never_asked_about_are_names_too():
    examples = [e for e in simulator.simulate(2000) if e["task"] == "things"]
    assert names_in(examples) == NAMES


def test_directions_are_not_names_in_a_language_of_made_up_words():
    examples = []
    for _ in range(300):
        a, b = random.sample(["ka", "ki", "ku", "ke", "ko"], 2)
        told, opposite = random.choice([("mo", "mi"), ("mi", "mo")])
        question, answer = random.choice([(f"zu {told} na {b}", a), (f"zu {opposite} na {a}", b)])
        examples.append({"story": f"{a} {told} na {b}", "question": question, "answer": answer})
    assert names_in(examples) == {"ka", "ki", "ku", "ke", "ko"}


@pytest.fixture
def setting(preprocessor, examples):
    encoded = IdEncoder(preprocessor, None).encode_all(examples)
    disguise = Disguise(encoded, preprocessor.vocabulary_size)
    return disguise, encoded.batch(np.arange(200)), np.random.default_rng(0)


def flat(batch):
    return np.concatenate([batch[k].reshape(200, -1) for k in ("story", "question", "answer")], 1)


@pytest.mark.parametrize("share", [0.5, 1])
def test_a_name_is_renamed_throughout_its_example_or_not_at_all(setting, share):
    disguise, batch, rng = setting
    before, after = flat(batch), flat(disguise.rename(batch, np.full(200, share), rng))
    for old, new in zip(before, after, strict=True):
        assert len(set(zip(old, new, strict=True))) == len(set(old)) == len(set(new))
    is_name = disguise.is_name[before]
    assert (before != after)[is_name].mean() == pytest.approx(share, abs=0.06)
    assert (before == after)[~is_name].all()


def test_an_example_whose_answer_is_not_in_its_story_keeps_its_names(setting):
    disguise, batch, rng = setting
    batch["story"] = np.where(batch["story"] == batch["answer"][:, None], 0, batch["story"])
    assert (flat(disguise.rename(batch, np.ones(200), rng)) == flat(batch)).all()


def test_fillers_leave_the_names_in_order_and_no_holes(setting):
    disguise, batch, rng = setting
    filled = disguise.add_fillers(batch, np.full(200, 0.5), rng)["story"]
    names = np.flatnonzero(disguise.is_name)
    assert (filled[np.isin(filled, names)] == batch["story"][np.isin(batch["story"], names)]).all()
    assert (np.diff((filled > 0).astype(int)) <= 0).all()
    added = (filled > 0).sum(-1) - (batch["story"] > 0).sum(-1)
    assert added[batch["story"].any(-1)].mean() == pytest.approx(0.5, abs=0.05)
    assert not filled[~batch["story"].any(-1)].any()


def test_a_word_is_renamed_only_in_the_tasks_where_it_is_a_name():
    stories = simulator.simulate(1000)
    pairs = [
        {
            "story": f"{name} saw {place}",
            "question": "French?",
            "answer": f"{name} vit x{n}",
            "task": "fr",
        }
        for name in simulator._PEOPLE
        for n, place in enumerate(simulator._PLACES)
    ]
    words = Preprocessor.from_data(stories + pairs)
    encoded = IdEncoder(words, None).encode_all(stories + pairs)
    before = encoded.batch(np.arange(len(encoded)))
    after = TaskDisguise(encoded, words.vocabulary_size)(before, np.random.default_rng(0))

    def renamed(rows):
        old, new = before["story"][rows], after["story"][rows]
        return {words.vocabulary[n - 1] for n in old[old != new]}

    assert renamed(slice(1000)) == NAMES
    assert set() < renamed(slice(1000, None)) <= set(simulator._PEOPLE)
