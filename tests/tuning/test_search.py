import json
import logging
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import finish, free_port, json_lines, start_command

import keras_dmn
from keras_dmn.errors import DivergedError
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.tuning import search
from keras_dmn.tuning.search import Search
from keras_dmn.tuning.search_folder import SearchFolder

METHODS = ["bayesian", "hyperband", "random"]
DEFAULTS = {"units": 64, "passes": 4, "dropout": 0, "learning_rate": 0.002, "batch_size": 64}


@pytest.fixture
def data(write, examples):
    return str(write("mine.jsonl", json_lines(examples[:60])))


@pytest.fixture
def trainer(monkeypatch):
    """Stands in for training: nine epochs that score by the settings. Trial 2 diverges."""
    state = SimpleNamespace(calls=0, interrupt_at=None)

    def train(settings, folder, share, tensorboard, prepare, on_devices, on_epoch):
        on_devices("a stand-in")
        state.calls += 1
        if state.calls == state.interrupt_at:
            raise KeyboardInterrupt
        model = SimpleNamespace(save=lambda path: path.write_text(folder.path.name))
        with folder.open({}, overwrite=False):
            if settings.learning_rate > 0.1 or folder.path.name == "trial-2":
                raise DivergedError
            while len(folder.steps) < 9 * share - 1e-6:
                score = settings.model_options["units"] / 200 + len(folder.steps) / 100
                folder.add_epoch(model, {"val_loss": -score, "val_accuracy": score})
            if share == 1:
                folder.finish()

    monkeypatch.setattr(search, "train_in_new_process", train)
    monkeypatch.setattr(search, "rehearse", lambda settings: None)
    return state


def run_search(data, path, method, max_trials=10, overwrite=False, **settings):
    folder = SearchFolder(path)
    Search(RunSettings(data=[data], **settings), folder, method, max_trials).run(overwrite)
    return folder


@pytest.mark.parametrize("method", METHODS)
def test_a_search_begins_with_the_defaults_resumes_and_ends_with_the_best(
    trainer, data, tmp_path, method
):
    count = 10 if method == "hyperband" else 4
    whole = run_search(data, tmp_path / "whole", method, count)
    assert whole.steps[0] == DEFAULTS
    assert len({json.dumps(values) for values in whole.steps}) == len(whole.trials()) == count
    states = {trial.number: trial.state for trial in whole.trials()}
    assert (states[1], states[2]) == ("finished", "diverged")
    assert ("stopped" in states.values()) == (method == "hyperband")
    best = whole.trials()[0]
    assert (best.epochs, whole.model_path.read_text()) == (9, f"trial-{best.number}")

    needed, trainer.calls, trainer.interrupt_at = trainer.calls, 0, count
    with pytest.raises(KeyboardInterrupt):
        run_search(data, tmp_path / "stopped", method, count)
    assert (tmp_path / "stopped" / "model.keras").is_file()
    with pytest.raises(keras_dmn.ModelError, match=f"max_trials was {count} and is now 2"):
        run_search(data, tmp_path / "stopped", method, max_trials=2)
    assert run_search(data, tmp_path / "stopped", method, count).trials() == whole.trials()
    assert trainer.calls == needed + 1


@pytest.mark.parametrize("method", METHODS)
def test_a_small_space_is_tried_once_and_overwrite_removes_old_trials(
    trainer, data, tmp_path, method
):
    run_search(data, tmp_path / "out", "random", max_trials=7)
    fixed = {"learning_rate": 0.001, "batch_size": 8, "model_options": {"passes": 1, "dropout": 0}}
    folder = run_search(data, tmp_path / "out", method, overwrite=True, **fixed)
    assert sorted(values["units"] for values in folder.steps) == [32, 48, 64, 96, 128]
    assert len(list(folder.path.glob("trial-*"))) == 5


def test_a_search_names_its_trials_device_once(trainer, data, tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(logging.getLogger("keras_dmn"), "info", said.append)
    run_search(data, tmp_path / "out", "random", max_trials=3)
    assert said.count("Training on a stand-in.") == 1


def test_a_search_in_which_everything_diverges_says_so(trainer, data, tmp_path):
    with pytest.raises(keras_dmn.ModelError, match="every trial diverged"):
        run_search(data, tmp_path / "out", "random", max_trials=2, learning_rate=1.0)


def test_a_stored_folder_of_format_version_1_resumes(trainer, tmp_path):
    stored = Path(__file__).parent / "stored" / "search-1"
    folder = SearchFolder(Path(shutil.copytree(stored, tmp_path / "search")))
    settings = RunSettings("dmn-plus", epochs=1, model_options={"units": 8, "passes": 1})
    Search(settings, folder, "random", max_trials=3).run()
    assert folder.steps[:2] == SearchFolder(stored).saved_steps()
    assert (trainer.calls, len(folder.trials())) == (2, 3)


@pytest.mark.slow
def test_a_chief_and_two_workers_share_a_search(data, tmp_path):
    command = ["tune", data, "--out", tmp_path / "out", "--max-trials", 3, "--epochs", 1]
    command += ["--model", "dmn-plus", "--units", 8, "--passes", 1]
    address = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": str(free_port())}
    names = ["chief", "tuner0", "tuner1"]
    table, *workers = finish(
        *[start_command(*command, KERASTUNER_TUNER_ID=name, **address) for name in names]
    )
    header, *rows, last = table.splitlines()
    assert header.split()[0] == "trial" and workers == ["", ""]
    assert sorted(row.split()[0] for row in rows) == ["1", "2", "3"]
    assert f"from trial {rows[0].split()[0]}," in last
    assert keras_dmn.load_model(tmp_path / "out").answer("Ada ran.", "Where?").text
