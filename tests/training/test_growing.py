import pytest

from keras_dmn import DMNPlus, ModelError, Preprocessor
from keras_dmn.training.growing import merged

STORY, QUESTION = "Ada took the key. Zoë ran to the barn.", "Where is the key?"


@pytest.mark.usefixtures("eager")
def test_a_grown_model_keeps_what_it_knew_and_can_say_new_answers(with_vocabulary):
    trained = with_vocabulary
    new = [{"story": "ADA flew to Mars.", "question": "Who flew?", "answer": "Ada,Mars"}]
    model = trained.grown(new)
    old_words, words = trained.preprocessor.vocabulary, model.preprocessor.vocabulary
    assert set(words) == {*old_words, "flew", "Mars", "Who", ","}
    assert {"Ada", "Mars", "barn"} <= set(words[: model.preprocessor.answer_words])
    assert (model.decoder.max_words, model.max_sentences) == (3, 12)
    before, after = trained.answer(STORY, QUESTION), model.answer(STORY, QUESTION)
    assert after.attention == pytest.approx(before.attention, abs=1e-6)
    assert after.text == before.text


def test_known_words_change_nothing(trained, examples):
    model = trained.grown(examples[:5])
    assert model.get_config() | {"name": ""} == trained.get_config() | {"name": ""}
    for after, before in zip(model.get_weights(), trained.get_weights(), strict=True):
        assert (after == before).all()


def test_word_vectors_are_found_whatever_their_layer_is_called(preprocessor):
    class Renamed(DMNPlus):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.get_layer("embedding").name = "words"

    model = Renamed(preprocessor=preprocessor, units=4, passes=1)
    larger = model.grown([{"story": "Ada flew.", "question": "Who?", "answer": "Mars"}])
    vectors = [
        m.get_layer("words").embeddings[1 + m.preprocessor.vocabulary.index("Ada")].numpy().tolist()
        for m in (model, larger)
    ]
    assert vectors[0] == vectors[1]


def test_stems_and_odds_stay_with_their_words():
    old = Preprocessor(
        ["yes", "won", "win", "barn"], 1, stems=[1, 3, 3, 4], event_odds=[0, -1, -2, -3]
    )
    new, _ = merged(
        old, [{"story": "Ada won a barn.", "question": "What?", "answer": "barn"}], None
    )
    words = ["", *new.vocabulary]
    assert words[2] == "barn" and words[new.stems[words.index("won") - 1]] == "win"
    assert new.stems[words.index("Ada") - 1] == words.index("Ada")
    odds = dict(zip(new.vocabulary, new.event_odds, strict=True))
    assert (odds["barn"], odds["won"], odds["Ada"]) == (-3, -1, 0)


def test_a_model_with_one_question_grows_from_stories_and_keeps_the_settings_of_its_weights():
    first = [{"story": "Ada ran.", "question": "Mood?", "answer": "calm"}]
    model = DMNPlus(Preprocessor.from_data(first), units=4, passes=1)
    grown = model.grown((["Bo fell."], ["sore"]), dropout=0.3, passes=1)
    assert "sore" in grown.preprocessor.vocabulary and grown.preprocessor.question == "Mood?"
    with pytest.raises(ModelError, match="`passes` cannot change"):
        model.grown(first, passes=2)
