import dataclasses
import errno
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import keras
import pytest
from helpers import json_lines

import keras_dmn
from keras_dmn import ModelError
from keras_dmn.runs.run import train
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings

TINY = {"units": 8, "passes": 1}


@pytest.fixture
def settings(write, examples):
    data = [str(write("mine.jsonl", json_lines(examples)))]
    return RunSettings("linked-dmn", data, epochs=3, model_options=TINY)


def history(path):
    return json.loads((path / "history.json").read_text())


def test_an_interrupted_run_resumes_as_if_it_had_never_stopped(settings, tmp_path):
    def interrupt(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    settings = dataclasses.replace(settings, model_options=TINY | {"dropout": 0.2})
    stopped, whole = tmp_path / "stopped", tmp_path / "whole"
    with pytest.raises(KeyboardInterrupt):
        train(settings, RunFolder(stopped), callbacks=[keras.callbacks.LambdaCallback(interrupt)])
    assert len(history(stopped)["epochs"]) == 2
    with pytest.raises(ModelError, match="seed was 0 and is now 1"):
        train(dataclasses.replace(settings, seed=1), RunFolder(stopped))

    train(settings, RunFolder(stopped))
    train(settings, RunFolder(whole))
    for a, b in zip(history(stopped)["epochs"], history(whole)["epochs"], strict=True):
        assert a | {"seconds": 0} == pytest.approx(b | {"seconds": 0}, rel=1e-5)
    assert {p.name for p in whole.glob("[!.]*")} == {"model.keras", "settings.json", "history.json"}
    with pytest.raises(ModelError, match="not empty.*--overwrite"):
        train(settings, RunFolder(whole))


def test_an_interruption_in_the_first_epoch_leaves_a_model_to_train_on_from(
    settings, write, tmp_path
):
    def interrupt(*_):
        raise KeyboardInterrupt

    first = RunFolder(tmp_path / "first")
    with pytest.raises(KeyboardInterrupt):
        train(settings, first, callbacks=[keras.callbacks.LambdaCallback(interrupt)])
    new = {"story": "Ada flew to Mars.", "question": "Where is Ada?", "answer": "Mars"}
    data = [str(write("new.jsonl", json_lines([new])))]
    settings = RunSettings(None, data, data, epochs=1, start_from=str(first.path))
    with pytest.raises(ModelError, match="is a linked-dmn, not a dmn-plus"):
        train(dataclasses.replace(settings, model="dmn-plus"), RunFolder(tmp_path / "second"))

    train(settings, RunFolder(tmp_path / "second"), tensorboard=True)
    model = keras_dmn.load_model(tmp_path / "second")
    assert {"Mars", "barn"} <= set(model.preprocessor.vocabulary)
    assert model.get_config()["units"] == 8
    assert list(tmp_path.glob("second/logs/validation/events.*"))


def test_a_full_disk_leaves_the_last_epoch_to_resume_from(tmp_path):
    def fill_the_disk(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = RunFolder(tmp_path)
    with pytest.raises(OSError), folder.open({}, overwrite=False):
        folder.add_epoch(SimpleNamespace(save=lambda p: p.write_text("first")), {"val_loss": 2})
        folder.add_epoch(SimpleNamespace(save=fill_the_disk), {"val_loss": 1})
    with folder.open({}, overwrite=False):
        assert folder.checkpoint_path.read_text() == folder.model_path.read_text() == "first"


def test_the_best_epoch_is_saved_and_patience_ends_the_run(settings, write, examples, tmp_path):
    # Learning the training answers makes these, which are all different, ever less likely.
    same = [example | {"answer": "barn"} for example in examples] + [
        examples[0] | {"answer": "key"}
    ]
    contrary = write(
        "contrary.jsonl",
        json_lines([examples[1] | {"answer": "key", "story": "Hm", "supporting": []}]),
    )
    settings = RunSettings(
        "dmn-plus",
        [str(write("same.jsonl", json_lines(same)))],
        [str(contrary)],
        epochs=20,
        patience=2,
        model_options=TINY,
    )
    train(settings, RunFolder(tmp_path / "run"))
    losses = [epoch["val_loss"] for epoch in history(tmp_path / "run")["epochs"]]
    assert losses.index(min(losses)) == len(losses) - 3
    model = keras_dmn.load_model(tmp_path / "run")
    assert model.evaluate(keras_dmn.load(contrary), verbose=0)[0] == pytest.approx(min(losses))
    assert "Hm" not in model.preprocessor.vocabulary


def test_a_diverging_run_says_so_and_saves_nothing(settings, tmp_path):
    with pytest.raises(ModelError, match="diverged in epoch 1"):
        train(
            dataclasses.replace(settings, model="dmn-plus", learning_rate=1e30),
            RunFolder(tmp_path / "run"),
        )
    assert not list((tmp_path / "run").glob("*.keras"))


def test_bad_data_leaves_a_folder_alone_even_with_overwrite(settings, write, tmp_path):
    write("mine.jsonl", "{")
    model = write("model.keras", "precious")
    with pytest.raises(keras_dmn.DataError):
        train(settings, RunFolder(tmp_path), overwrite=True)
    assert model.read_text() == "precious" and not (tmp_path / "history.json").exists()


def test_a_second_process_is_refused(tmp_path):
    with (
        RunFolder(tmp_path).open({}, overwrite=False),
        pytest.raises(ModelError, match="in use by another"),
        RunFolder(tmp_path).open({}, overwrite=True),
    ):
        pass


def test_a_stored_folder_of_format_version_1_resumes(tmp_path):
    stored = Path(__file__).parent / "stored" / "run-1"
    folder = RunFolder(Path(shutil.copytree(stored, tmp_path / "run")))
    train(RunSettings("dmn-plus", epochs=2, model_options=TINY), folder)
    assert folder.steps[0] == history(stored)["epochs"][0]
    assert folder.steps[1]["loss"] < folder.steps[0]["loss"]


def test_a_taggers_best_epoch_is_the_one_with_the_most_right_tags(tmp_path):
    folder = RunFolder(tmp_path)
    folder.steps = [{"val_loss": n, "val_token_accuracy": n / 10} for n in (1, 2)]
    assert folder.best_epoch["val_loss"] == 2
