import json
import zipfile
from pathlib import Path

import keras
import pytest
from numpy.testing import assert_array_equal

import keras_dmn

STORY, QUESTION = "Zoë took the key. Zoë ran to the barn.", "Where is the key?"
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(trained, tmp_path):
    trained.save(tmp_path / "model.keras")
    return tmp_path / "model.keras"


def rewrite_config(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(files["config.json"])
    change(config["config"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, content)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.usefixtures("eager")
def test_one_file_holds_weights_vocabulary_settings_and_optimizer(trained, path):
    loaded = keras.saving.load_model(path)
    assert loaded.answer(STORY, QUESTION).to_dict() == trained.answer(STORY, QUESTION).to_dict()
    assert loaded.max_sentences == 12
    for a, b in zip(loaded.optimizer.variables, trained.optimizer.variables, strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize("name", [path.stem for path in sorted(STORED.glob("*.keras"))])
@pytest.mark.usefixtures("eager")
def test_a_file_of_each_format_version_still_gives_its_answer(name):
    expected = json.loads((STORED / "answers.json").read_text())[name]
    example = {"story": STORY, "question": QUESTION, "heads": [[2, 0, 4, 2], [2, 0, 2, 5, 3]]}
    (answer,) = keras_dmn.load_model(STORED / f"{name}.keras").answer_all([example])
    assert answer.text == expected["answer"]
    assert answer.confidence == pytest.approx(expected["confidence"], abs=1e-5)


def test_an_interrupted_save_leaves_the_earlier_model_whole(trained, path, monkeypatch):
    before = path.read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(keras.layers.Dense, "save_own_variables", interrupt)
    with pytest.raises(KeyboardInterrupt):
        trained.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data[:20000] + b"junk" + data[20004:],
    ],
    ids=["empty", "cut off", "changed"],
)
def test_a_damaged_file_is_named(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(keras_dmn.ModelError, match="model.keras is damaged"):
        keras_dmn.load_model(path.parent)


def test_a_newer_format_says_to_upgrade(path):
    rewrite_config(path, lambda config: config.update(format_version=99))
    with pytest.raises(
        keras_dmn.ModelError, match="model.keras: the model has format version 99.*Upgrade"
    ):
        keras_dmn.load_model(path)


def test_code_in_a_file_is_refused(path):
    code = keras.saving.serialize_keras_object(keras.layers.Lambda(lambda x, mask=None: x))
    rewrite_config(path, lambda config: config.update(units=code))
    with pytest.raises(keras_dmn.ModelError, match="[Ll]ambda"):
        keras_dmn.load_model(path)


def test_other_files_are_named(tmp_path):
    keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]).save(tmp_path / "other.keras")
    with pytest.raises(keras_dmn.ModelError, match="other.keras is a Keras model, but not"):
        keras_dmn.load_model(tmp_path / "other.keras")
    with pytest.raises(keras_dmn.ModelError, match="missing.keras does not exist"):
        keras_dmn.load_model(tmp_path / "missing.keras")
