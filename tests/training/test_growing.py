import pytest

from keras_dmn.training.growing import grown

STORY, QUESTION = "Ada took the key. Zoë ran to the barn.", "Where is the key?"


def test_a_grown_model_keeps_what_it_knew_and_can_say_new_answers(trained):
    new = [{"story": "ADA flew to Mars.", "question": "Who flew?", "answer": "Ada,Mars"}]
    model = grown(trained, new)
    old_words, words = trained.preprocessor.vocabulary, model.preprocessor.vocabulary
    assert set(words) == {*old_words, "flew", "Mars", "Who", ","}
    assert {"Ada", "Mars", "barn"} <= set(words[: model.preprocessor.answer_words])
    assert (model.decoder.max_words, model.max_sentences) == (3, 12)
    before, after = trained.answer(STORY, QUESTION), model.answer(STORY, QUESTION)
    assert after.attention == pytest.approx(before.attention, abs=1e-6)
    assert after.text == before.text


def test_known_words_change_nothing(trained, examples):
    answer = grown(trained, examples[:5]).answer(STORY, QUESTION)
    assert answer.to_dict() == trained.answer(STORY, QUESTION).to_dict()
