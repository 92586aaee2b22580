import pytest

import keras_dmn
from keras_dmn.models.loading import model_path


@pytest.fixture(scope="module")
def preset():
    return keras_dmn.from_preset("babi-en")


@pytest.mark.parametrize(
    "story, question, answer",
    [
        ("Zoë picked up the kettle. Zoë went to the attic.", "Where is the kettle?", "attic"),
        (
            "Zoë has picked up an old kettle. Yesterday Zoë went to the attic. Bo went to the gym.",
            "Where is the old kettle?",
            "attic",
        ),
        ("Ana got the pen. Ana gave the pen to McBo.", "Who received the pen?", "McBo"),
        ("Ana went to the zoo. Bo went to the gym.", "Is Ana in the gym?", "no"),
        ("Ana got the pen. Ana took the cup.", "What is Ana carrying?", "pen,cup"),
        (" ".join(f"P{n} went to the r{n}." for n in range(40)), "Where is P31?", "r31"),
    ],
    ids=range(6),
)
def test_it_answers_about_names_that_it_has_never_seen(preset, story, question, answer):
    assert preset.answer(story, question).text == answer


def test_it_is_small_and_described():
    path = model_path("babi-en")
    assert path.stat().st_size < 3_000_000 and path.with_name("README.md").is_file()


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(keras_dmn.ModelError, match="The presets are: babi-en"):
        keras_dmn.from_preset("babi-fr")
