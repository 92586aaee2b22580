import random

import numpy as np
import pytest

import keras_dmn
from keras_dmn.training.encoding import encode

PEOPLE, PLACES = ["Ada", "Ben", "Cem", "Dee"], ["barn", "porch", "attic", "shed"]
NEEDS = {"hungry": "barn", "tired": "attic", "bored": "porch", "cold": "shed"}


def moves(rng):
    story = [(rng.choice(PEOPLE), rng.choice(PLACES)) for _ in range(3)]
    person = rng.choice(story)[0]
    return {
        "story": [f"{who} {rng.choice(['went', 'ran'])} to the {place}." for who, place in story],
        "question": f"Where is {person}?",
        "answer": dict(story)[person],
    }


def needs(rng):
    person, need = rng.choice(PEOPLE), rng.choice(list(NEEDS))
    question, answer = rng.choice([("How is", need), ("Where next for", NEEDS[need])])
    return {"story": f"{person} is {need}.", "question": f"{question} {person}?", "answer": answer}


def prepared(write, model_class=keras_dmn.DMNPlus, **options):
    rng = random.Random(0)
    examples = [write(rng) for _ in range(400)]
    model = model_class(keras_dmn.Preprocessor.from_data(examples), units=4, passes=1, **options)
    pools = encode(model, examples, is_training=True)
    return model, pools, model.variations(pools)


def groups(model, swap):
    return {frozenset(model.preprocessor.vocabulary[n - 1] for n in g) for g in swap.groups[0]}


@pytest.mark.parametrize("model_class", [keras_dmn.DMNPlus, keras_dmn.DMN])
def test_names_are_swapped_within_their_group_and_answers_stay_right(model_class):
    model, pools, (swap,) = prepared(moves, model_class, recipe="modern")
    assert groups(model, swap) == {frozenset(PEOPLE), frozenset(PLACES)}
    batch = pools[0].batch(np.arange(100))
    swapped = swap(batch, np.random.default_rng(0))
    assert (swapped["answer"] != batch["answer"]).mean() > 0.5
    assert (swapped["story"][..., 1:4] == batch["story"][..., 1:4]).all()
    for story, question, answer in zip(
        *map(swapped.get, ("story", "question", "answer")), strict=True
    ):
        assert dict(story[:, [0, 4]].tolist())[question[2]] == answer[0]
    assert not prepared(moves, model_class)[2]


def test_words_that_decide_another_answer_are_left_alone():
    model, _, (swap,) = prepared(needs, recipe="modern")
    assert groups(model, swap) == {frozenset(PEOPLE)}


@pytest.mark.parametrize("model_class", [keras_dmn.DMNPlus, keras_dmn.TreeDMN])
def test_the_modern_recipe_is_saved_and_has_no_penalty(model_class, tmp_path):
    model = model_class(vocabulary_size=5, units=4, passes=1, recipe="modern")
    model.save(tmp_path / "modern.keras")
    loaded = keras_dmn.load_model(tmp_path / "modern.keras")
    assert loaded.recipe == model.recipe != model_class.recipe
    assert not loaded.losses and model.rebuilt(recipe="paper").losses
    with pytest.raises(ValueError, match="weight decay in its place"):
        model.rebuilt(l2=0.01)
    with pytest.raises(ValueError, match="`recipe` must be one of"):
        model.rebuilt(recipe="newest")


def test_an_answer_never_becomes_a_name_that_the_model_cannot_say():
    def rarely_asked(rng):
        example = moves(rng)
        person = example["story"][-1].split()[0]
        if person in PEOPLE[:2] and rng.random() < 0.5:
            return example | {"question": "Who moved last?", "answer": person}
        return example

    model, _, (swap,) = prepared(rarely_asked, recipe="modern")
    assert groups(model, swap) == set(map(frozenset, (PEOPLE[:2], PEOPLE[2:], PLACES)))


def test_a_model_with_a_penalty_of_its_own_can_go_on_with_the_modern_recipe():
    model, _, _ = prepared(moves, l2=1e-5)
    assert not model.grown([moves(random.Random(0))], recipe="modern").losses


def test_dmn_has_no_recipe_from_its_paper():
    with pytest.raises(keras_dmn.ModelError, match="`recipe` must be .*'modern'"):
        keras_dmn.DMN(vocabulary_size=5, recipe="paper")


def test_a_misspelled_argument_is_pointed_out():
    with pytest.warns(UserWarning, match="DMNPlus has no argument `recipie`"):
        keras_dmn.DMNPlus(vocabulary_size=5, units=2, passes=1, recipie="modern")
