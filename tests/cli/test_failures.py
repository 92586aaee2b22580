"""A command that fails says where and why, and costs no earlier work."""

import contextlib
import errno
import json
import os
import resource
import shutil
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from helpers import json_lines

import keras_dmn
from keras_dmn import files
from keras_dmn.preprocessing import pools
from keras_dmn.runs.error_report import error_writer
from keras_dmn.runs.evaluation import Outcome
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.serving import export
from keras_dmn.training import device_report
from keras_dmn_cli import commands, environment
from keras_dmn_cli.arguments import build_parser
from keras_dmn_cli.main import run
from keras_dmn_cli.workload import runs_reader

TESTS = Path(__file__).parents[1]
STORED = {"train": TESTS / "runs/stored/run-1", "tune": TESTS / "tuning/stored/search-1"}
TINY = ["--model", "dmn-plus", "--units", 8, "--passes", 1]


@pytest.fixture
def here(capsys):
    def here(*arguments):
        code = run(build_parser().parse_args([str(argument) for argument in arguments]))
        return code, capsys.readouterr().err

    return here


@pytest.fixture
def data(write, examples):
    path = write("mine.jsonl", json_lines(examples[:8]))
    return [path, "--validation", path]


@pytest.fixture
def earlier(tmp_path):
    return lambda command="train": Path(shutil.copytree(STORED[command], tmp_path / "out"))


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@contextlib.contextmanager
def no_room_past(size):
    """Makes the system itself refuse writes, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("command", STORED)
def test_a_mistake_costs_nothing_with_overwrite(here, earlier, data, write, examples, command):
    out = earlier(command)
    # The data loads and the model builds, so only `fit` finds this.
    tasks = write("tasks.jsonl", json_lines(examples[0] | {"task": f"t{n}"} for n in range(1001)))
    for arguments, cause in [
        ([*data, "--embeddings", "typo.txt"], "typo.txt"),
        ([data[0], "--validation", tasks], "1001 different values"),
    ]:
        code, error = here(command, *arguments, *TINY, "--out", out, "--overwrite")
        assert code == 1 and cause in error
        assert contents(out) == contents(STORED[command])


def test_a_mistake_in_a_new_search_leaves_no_folder(here, data, tmp_path):
    assert here("tune", *data, "--embeddings", "typo.txt", "--out", tmp_path / "out")[0] == 1
    assert not (tmp_path / "out").exists()


def test_overwrite_replaces_a_run_only_once_the_new_one_has_an_epoch(
    here, earlier, data, eager, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    out = earlier()
    old_log = out / "logs/train/events.out.tfevents.1"
    old_log.parent.mkdir(parents=True)
    old_log.touch()
    before = contents(out)
    command = ["train", *data, *TINY, "--epochs", 1, "--out", out, "--overwrite", "--tensorboard"]
    assert "diverged" in here(*command, "--learning-rate", 1e30)[1]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keras_dmn.DMNPlus, "train_step", interrupt)
        here(*command)
    assert contents(out) == before

    monkeypatch.setattr(device_report, "warn_of_idle_gpu", lambda: print("An idle GPU."))
    code, notes = here(*command, "--seed", 7)
    assert code == 0 and "An idle GPU." in notes
    assert f"weights on {device_report.devices(tf.distribute.get_strategy())}." in notes
    assert json.loads((out / "settings.json").read_text())["seed"] == 7
    assert (out / "model.keras").read_bytes() != before[Path("model.keras")]
    assert not old_log.exists() and list(out.glob("logs/validation/events.*"))
    assert not list(out.glob("checkpoint-*"))


def test_logs_that_cannot_be_written_are_named(here, earlier, data, eager):
    (logs := earlier() / "logs").touch()
    code, error = here("train", *data, *TINY, "--out", logs.parent, "--overwrite", "--tensorboard")
    assert code == 1 and f"{logs} cannot be written" in error


def test_a_full_disk_names_the_checkpoint_and_spares_the_run_to_be_overwritten(earlier):
    folder = RunFolder(earlier())
    model = keras_dmn.load_model(folder.path)
    with pytest.raises(OSError) as caught, folder.open({}, overwrite=True), no_room_past(2000):
        folder.add_epoch(model, {"val_loss": 1})
    assert caught.value.filename == str(folder.path / "checkpoint-1.keras")
    assert contents(folder.path) == contents(STORED["train"])


def test_a_full_disk_names_the_path_of_any_other_write(tmp_path, write, monkeypatch):
    def write_much(_, path):
        path.write_bytes(bytes(2000))

    monkeypatch.setattr(export, "_write", write_much)
    monkeypatch.setattr(pools, "POOL_BYTES", 1)
    block = {"task": np.zeros(2000), "task_names": np.array(["a"]), "sample_weight": np.ones(2000)}
    folder, source = RunFolder(tmp_path), write("source", bytes(2000))
    for action, ending in [
        (lambda: folder.keep_model(source), str(folder.model_path)),
        (lambda: export.export(None, tmp_path / "saved"), str(tmp_path / "saved")),
        (lambda: export.export_next_version(None, tmp_path), str(tmp_path)),
        (lambda: pools.Pools([block], None), "0.npz"),
    ]:
        with pytest.raises(OSError) as caught, no_room_past(1000):
            action()
        assert caught.value.errno == errno.EFBIG and caught.value.filename.endswith(ending)


def test_a_failed_read_is_not_blamed_on_the_file_that_is_being_written(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), files.replacing(tmp_path / "new"):
        (tmp_path / "absent").read_text()


def test_results_that_cannot_be_written_name_standard_output(here, monkeypatch):
    monkeypatch.setattr(commands, "curves", lambda arguments: ["a result"])
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        result = here("curves", "run", "a.png")
    assert result == (1, "keras-dmn: error: standard output: No space left on device.\n")


@pytest.mark.parametrize("name", ["checkpoint-1.keras", "settings.json"])
def test_a_run_that_has_lost_a_file_says_so(here, earlier, name):
    (lost := earlier() / name).unlink()
    code, error = here("train", *TINY, "--epochs", 2, "--out", lost.parent)
    assert code == 1 and f"{lost} is missing" in error and "preset" not in error


def test_a_lost_best_model_comes_back_from_the_checkpoint_or_is_missed(tmp_path):
    folder = RunFolder(tmp_path)
    with folder.open({}, overwrite=False):
        folder.add_epoch(SimpleNamespace(save=lambda p: p.write_text("best")), {"val_loss": 1})
        folder.model_path.unlink()
        folder.check_resumable()
        assert folder.model_path.read_text() == "best"
        folder.add_epoch(SimpleNamespace(save=lambda p: p.write_text("worse")), {"val_loss": 2})
        folder.model_path.unlink()
        with pytest.raises(keras_dmn.ModelError, match="model.keras is missing"):
            folder.check_resumable()


@pytest.mark.parametrize("command, name", [("train", "history.json"), ("tune", "search.json")])
def test_a_folder_of_a_newer_release_is_not_called_damaged(here, earlier, data, command, name):
    (path := earlier(command) / name).write_text('{"format_version": 99}')
    code, error = here(command, *data, "--out", path.parent)
    assert code == 1 and "Upgrade keras-dmn" in error and "damaged" not in error


def test_wrong_answers_are_written_in_the_format_that_the_name_says(tmp_path):
    text = "<script>ë"
    answer = keras_dmn.Answer(text, 0.5, [text], np.ones((1, 1)), 0, 0, question=text)
    with error_writer(tmp_path / "e.HTML") as write:
        write(Outcome(text, text, answer, text, [0], Counter()))
    page = (tmp_path / "e.HTML").read_text("utf-8")
    assert page.startswith("<!doctype html>") and "<script>" not in page
    assert page.count("&lt;script&gt;ë") == 6
    for name in ("e.pdf", "e.parquet", "e.jsonl.gz"):
        with pytest.raises(keras_dmn.DataError, match=r"\.html"), error_writer(tmp_path / name):
            pass


@pytest.mark.parametrize("given, expected", [(None, "true"), ("false", "false")])
def test_a_process_takes_gpu_memory_as_it_needs_it_unless_told_not_to(monkeypatch, given, expected):
    name = "TF_FORCE_GPU_ALLOW_GROWTH"
    monkeypatch.setattr(os, "environ", {name: given} if given else {})
    environment.tune_process(for_reader=True)
    assert os.environ[name] == expected


def test_tuning_a_process_that_has_imported_tensorflow_is_refused(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    with pytest.raises(RuntimeError, match="before you import"):
        environment.tune_process()
    assert not os.environ


@pytest.mark.parametrize(
    "command, expected",
    [
        ("ask prose-en", True),
        ("ask PROSE-EN --reader none", False),
        ("ask babi-en", False),
        ("ask missing.keras", False),
        ("playground babi-en", True),
        ("curves run curves.png", False),
        ("train --out run", False),
        ("train --out run --from prose-en", True),
        ("tune mine.json --out run --model prose-dmn", True),
    ],
)
def test_the_command_knows_beforehand_whether_it_runs_a_reader(command, expected):
    assert runs_reader(build_parser().parse_args(command.split())) == expected
