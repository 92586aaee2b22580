import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import keras_dmn
from keras_dmn.models.loading import model_path, saved_settings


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


def test_the_prose_preset_is_small_and_pins_its_reader():
    settings = saved_settings("prose-en")
    assert model_path("prose-en").stat().st_size < 10_000_000
    assert re.fullmatch("[0-9a-f]{40}", settings["reader_revision"])


@pytest.mark.usefixtures("eager")
def test_the_prose_presets_memory_takes_two_steps_without_a_download():
    story = [
        "The mill was built by Edda Voss.",
        "The harbour has two cranes.",
        "Ships leave the harbour at dawn.",
        "Edda Voss was born in Bergen.",
        "Tom Hale was born in Leeds.",
    ]
    model = keras_dmn.from_preset("prose-en", reader=None)
    answer = model.answer("\n\n".join(story), "Where was the builder of the mill born?")
    assert answer.evidence == [0, 3]


@pytest.mark.slow  # It downloads the reader.
def test_the_prose_preset_answers_follows_a_change_and_declines():
    text = "Early on Monday morning, Dr. Lee went to New\nYork. Ben took a key."
    story = keras_dmn.from_preset("prose-en").read(text)
    answer = story.answer("Where is Dr. Lee?")
    assert (answer.text, answer.span, answer.evidence) == ("New York", (0, 41, 49), [0])
    assert not story.answer("What is the capital of France?").answerable
    story.extend("Dr. Lee moved on to Oslo.")
    assert story.answer("Where is Dr. Lee?").text == "Oslo"


def test_a_stored_window_can_be_overridden(eager):
    story = ["Ana went to the zoo.", *["Bo went to the gym."] * 299]
    for window, dropped in [({}, 50), ({"max_sentences": None}, 0), ({"max_sentences": 3}, 297)]:
        answer = keras_dmn.from_preset("babi-en", **window).answer(story, "Where is Ana?")
        assert answer.dropped_sentences == dropped
    with pytest.raises(ValueError, match="max_sentences"):
        keras_dmn.load_model("babi-en", max_sentences=0)


def test_one_example_takes_the_short_way_to_the_answer_that_a_batch_gives(preset):
    story = "Zoë got the milk. Zoë took the apple. Zoë got the milk. Bo went to the garden."
    examples = [{"story": story, "question": q} for q in ("What is Zoë carrying?", "Where is Bo?")]
    for example, batched in zip(examples, preset.answer_all(examples), strict=True):
        alone = preset.answer(**example)
        assert (alone.text, alone.evidence) == (batched.text, batched.evidence)
        assert alone.confidence == pytest.approx(batched.confidence, abs=1e-5)
    assert preset.answerer()._answer_text._traced[1], "It has lost the single-threaded executor."


def test_threads_share_one_answerer_so_a_cold_model_is_traced_once(preset, monkeypatch):
    model, make_encoder = preset.rebuilt(), type(preset).make_encoder
    monkeypatch.setattr(type(model), "make_encoder", lambda m: time.sleep(0.05) or make_encoder(m))
    with ThreadPoolExecutor(8) as pool:
        texts = set(pool.map(lambda _: model.answer("Ana ran.", "Who ran?").text, range(8)))
    assert len(texts) == 1
    assert model.answerer()._answer_text.function.experimental_get_tracing_count() == 1
    model.max_sentences = 5
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: model.answerer(), range(8)))) == 1


@pytest.fixture(scope="module")
def events():
    return keras_dmn.from_preset("events-en")


@pytest.mark.parametrize(
    "story, question, answer",
    [
        ("Ines flew to Cape Town.", "Where is Ines?", "Cape Town"),
        ("Raj went to the shed. Raj did not go to the pond.", "Where is Raj?", "shed"),
        ("Raj went to the shed. Ola took the rake.", "Where is Ola?", ""),
        ("Mrs. Kim went to the bank. Mr. Kim went to the gym.", "Where is Mrs. Kim?", "bank"),
        ("Anne-Marie O'Hara took the map. She went home.", "Who has the map?", "Anne-Marie O'Hara"),
        ("Raj took the rake. Raj picked up the hose.", "What is Raj carrying?", "rake, hose"),
        ("Raj went to the shed. " + "Ola went to the gym. " * 20_000, "Where is Raj?", "shed"),
    ],
    ids=range(7),
)
def test_the_events_preset_follows_everyday_words(events, story, question, answer):
    found = events.answer(story, question)
    assert (found.text, found.answerable, bool(found.evidence)) == (answer, *[bool(answer)] * 2)


def test_the_events_preset_is_small_and_can_learn_new_words():
    settings = saved_settings("events-en")
    assert model_path("events-en").stat().st_size < 5_000_000
    assert not settings["freeze_embeddings"] and settings["max_sentences"] is None
