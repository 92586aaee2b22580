"""The changes to a batch that teach whole names and declining."""

import numpy as np
import pytest

import keras_dmn
from keras_dmn.preprocessing.id_encoders import MarkedEncoder
from keras_dmn.training.name_disguise import NameDisguise
from keras_dmn.training.unanswerable import AskAboutStrangers

DEPOTS = ["Cardiff", "Leeds North", "Port of Leith", "St. Albans", "Oslo"]


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    examples = []
    for _ in range(200):
        parcels, depots = rng.choice(40, 3, replace=False), rng.choice(DEPOTS, 3).tolist()
        story = [f"A bag of P{p} came to {d} today." for p, d in zip(parcels, depots, strict=True)]
        examples.append(
            {"story": story, "question": f"Where is P{parcels[1]}?", "answer": depots[1]}
        )
    preprocessor = keras_dmn.Preprocessor.from_data(examples)
    encoder = MarkedEncoder(preprocessor, None)
    pools = encoder.pools(encoder.read(examples))
    disguise = NameDisguise.of(pools, preprocessor.vocabulary_size)
    return preprocessor, pools[0], disguise


def words(ids):
    return [int(word) for word in ids if word]


def test_the_names_are_the_parcels_and_the_depots_own_words(log):
    preprocessor, _, disguise = log
    names = {word for n, word in enumerate(preprocessor.vocabulary, 1) if disguise.is_name[n]}
    depots = {"Cardiff", "Leeds", "North", "Port", "Leith", "St", "Albans", "Oslo"}
    assert names == depots | {f"P{number}" for number in range(40)}


@pytest.mark.parametrize("seed", range(8))
def test_a_disguised_answer_is_still_a_run_of_the_sentence_that_is_asked_about(log, seed):
    _, examples, disguise = log
    rng, batch = np.random.default_rng(seed), examples.batch(np.arange(64))
    batch = disguise.rename(batch, rng.random(64), rng)
    batch = disguise.resize_names(disguise.add_fillers(batch, np.ones(64), rng), rng)
    assert ((batch["story"] > 0) == (batch["shapes"] > 0)).all()
    for story, question, answer in zip(
        *map(batch.get, ["story", "question", "answer"]), strict=True
    ):
        sentence, answer = words(story[1]), words(answer)
        assert words(question)[-1] in sentence
        assert any(sentence[n : n + len(answer)] == answer for n in range(len(sentence)))
    assert {1, 2, 3, 4} <= {len(words(answer)) for answer in batch["answer"]}


def test_a_question_loses_its_answer_exactly_when_its_name_is_not_in_the_story(log):
    _, examples, disguise = log
    before = examples.batch(np.arange(200))
    batch = AskAboutStrangers(examples, disguise.is_name)(before, np.random.default_rng(0))
    names = batch["question"][:, -1]
    is_absent = ~(batch["story"] == names[:, None, None]).any((1, 2))
    assert (is_absent == (batch["answer"][:, 0] == -1)).all() and 15 < is_absent.sum() < 50
    assert (batch["answer"][~is_absent] == before["answer"][~is_absent]).all()
    assert disguise.is_name[names[is_absent]].mean() > 0.5  # Most strangers are known words.


def test_declining_cannot_be_learned_from_questions_without_names(log):
    _, examples, disguise = log
    with pytest.raises(keras_dmn.DataError, match="no question has a name"):
        AskAboutStrangers(examples, np.zeros_like(disguise.is_name))
