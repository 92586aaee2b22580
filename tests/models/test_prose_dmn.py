import json
import shutil
import zipfile

import pytest
from helpers import json_lines
from numpy.testing import assert_allclose
from tiny_reader import write_tiny_reader

import keras_dmn
from keras_dmn import ModelError, ProseDMN
from keras_dmn.runs.evaluation import score_by_task
from keras_dmn.runs.run import train
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings

PLACES = {"Anna": "garden", "Mary": "kitchen", "John": "office"}
STORY = "Zoë hid. " + " ".join(f"{who} went to the {place}." for who, place in PLACES.items())
EXAMPLES = [
    *({"story": STORY, "question": f"Where is {who}?", "answer": p} for who, p in PLACES.items()),
    {"story": STORY, "question": "Who hid?", "answer": "Zoë"},
    {"story": STORY, "question": "What of Omar?", "answerable": False},
    {"story": STORY, "question": "Is Anna in the garden?", "answer": True},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("prose")


@pytest.fixture(scope="module")
def model(folder, reader):
    """Goes the preset's way: a memory alone, then a reader, here in mixed precision and resumed."""
    (folder / "a.jsonl").write_text(json_lines(EXAMPLES * 40))
    data = [str(folder / "a.jsonl")]
    options = {"reader": None, "units": 16, "passes": 1, "dropout": 0}
    first = RunSettings(
        "prose-dmn", data, data, epochs=2, learning_rate=0.02, model_options=options
    )
    train(first, RunFolder(folder / "memory"))
    second = RunSettings(
        None,
        data,
        data,
        epochs=10,
        learning_rate=0.01,
        precision="mixed_bfloat16",
        start_from=str(folder / "memory"),
        model_options={"reader": str(reader), "freeze_memory": True, "passage_tokens": 8},
    )
    for share in (0.5, 1):
        train(second, RunFolder(folder / "run"), share=share)
    return keras_dmn.load_model(folder / "run")


def test_it_learns_spans_choices_and_declining_from_answers_alone(model):
    answers = list(model.answer_all(EXAMPLES))
    assert [answer.text for answer in answers] == [*PLACES.values(), "Zoë", "", "yes"]
    assert [answer.answerable for answer in answers] == [True] * 4 + [False, True]
    assert [answer.evidence for answer in answers[:5]] == [[1], [2], [3], [0], []]
    assert [answer.span for answer in answers[2:]] == [(3, 17, 23), (0, 0, 3), None, None]
    assert len(answers[0].sentences) < 4 and 1 in answers[0].places
    scores = score_by_task(model, EXAMPLES)
    assert scores["accuracy"] == scores["f1"] == scores["exact_match"] == 1


def test_validation_calibrates_the_confidence_and_a_frozen_memory_stays(model, folder):
    assert model.decoder.calibration.numpy()[1].tolist() != [0.5, 0]
    before = keras_dmn.load_model(folder / "memory").get_layer("memory").get_weights()
    for a, b in zip(model.get_layer("memory").get_weights(), before, strict=True):
        assert (a == b).all()


def test_a_file_holds_only_adapters_and_finds_a_reader_that_has_moved(model, reader, tmp_path):
    copy = shutil.copytree(reader, tmp_path / "first")
    model.grown(None, reader=copy).save(tmp_path / "a.keras")
    with zipfile.ZipFile(tmp_path / "a.keras") as archive:
        assert json.loads(archive.read("config.json"))["config"]["reader"] == str(copy)
        table = model.get_layer("reading").reader.words.embeddings.numpy()
        assert table[5].tobytes() not in archive.read("model.weights.h5")

    moved = copy.rename(tmp_path / "second")
    with pytest.raises(ModelError, match="a.keras: .*first.* does not exist"):
        keras_dmn.load_model(tmp_path / "a.keras")
    with pytest.raises(ModelError, match="is not the reader that this model was trained with"):
        keras_dmn.load_model(tmp_path / "a.keras", reader=write_tiny_reader(copy, seed=1))
    found = keras_dmn.load_model(tmp_path / "a.keras", reader=moved)
    for a, b in zip(found.get_weights(), model.get_weights(), strict=True):
        assert_allclose(a, b)


def test_without_its_reader_it_gives_the_best_sentence_of_any_length_of_text(model, folder):
    alone = keras_dmn.load_model(folder / "run", reader=None)
    story = alone.read("# Log\n\n" + "Bo sang a song. " * 12_000)
    story.extend("Dr. Lee went to\nthe hallway.")
    answer = story.answer("Where is Lee?")
    assert (answer.text, answer.answerable) == ("Dr. Lee went to the hallway.", True)
    assert (answer.evidence, answer.span) == ([12_000], (12_000, 0, 28))
    assert [story.sentences[place] for place in answer.places] == answer.sentences


def test_more_text_stands_under_the_last_heading_and_an_empty_line_starts_a_paragraph():
    model = ProseDMN(None, units=4, passes=1)
    parts = ["# A\n\nOne. Two.", "Three.\n", "\n", "Four.", "## B", ["Five."], "Six."]
    story = model.read(parts[0])
    for part in parts[1:]:
        story.extend(part)
    page, whole = (
        first.followed_by(rest) if rest else first
        for first, *rest in (
            story._pages,
            model.read("# A\n\nOne. Two. Three.\n\nFour.\n## B\nFive. Six.")._pages,
        )
    )
    for name in ("typed", "headings"):
        assert getattr(page, name).numpy().tolist() == getattr(whole, name).numpy().tolist()
    assert page.keys.to_list() == whole.keys.to_list()
    assert page.opens_paragraph.numpy().tolist()[:4] == [True, False, False, True]


def test_settings_for_a_vocabulary_are_refused_and_other_models_cannot_decline():
    with pytest.raises(ModelError, match="takes no --embeddings"):
        ProseDMN.for_data(EXAMPLES, {"embeddings": "glove.txt"}, reader=None)
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(EXAMPLES), units=4, passes=1)
    with pytest.raises(keras_dmn.DataError, match="example 5: .*cannot learn to decline"):
        model.fit(EXAMPLES)
