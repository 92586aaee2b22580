"""Files that the first release wrote still do what they did. `expected.json` has its results."""

import json
import logging
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import release.user_models  # noqa: F401  Registers the stored models' classes.
import tensorflow as tf
from helpers import plain
from numpy.testing import assert_allclose

import keras_dmn
import tfds_babi
from keras_dmn_cli.main import main

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())

pytestmark = pytest.mark.usefixtures("eager")


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `keras-dmn` in this process, which is quicker, and returns the lines that it prints."""
    monkeypatch.setenv("KERAS_DMN_DEBUG", "1")  # Leaves standard error where it is.
    log = logging.getLogger("keras_dmn")
    for name in ("handlers", "propagate", "level"):  # The command sets these, so put them back.
        monkeypatch.setattr(log, name, getattr(log, name))

    def command(*arguments):
        monkeypatch.setattr("sys.argv", ["keras-dmn", *map(str, arguments)])
        code, printed = main(), capsys.readouterr()
        assert code == 0, printed.err
        return printed.out.splitlines()

    return command


@pytest.mark.parametrize("name", EXPECTED["answers"])
def test_a_model_gives_the_same_answer(name):
    case = EXPECTED["answers"][name]
    model = keras_dmn.load_model(STORED / f"{name}.keras")
    found = model.answer(case["story"], case["question"]).to_dict()
    for key, expected in case["expected"].items():
        if key in ("confidence", "attention"):
            assert_allclose(found[key], expected, atol=1e-5)
        else:
            assert found[key] == expected


def test_a_users_rnn_of_the_attention_cell_gives_the_same_episode():
    model = keras.saving.load_model(STORED / "user-rnn-1.keras")
    assert_allclose(model(np.array(EXPECTED["rnn"]["steps"])), EXPECTED["rnn"]["episode"], 1e-5)


@pytest.mark.parametrize("classes", ["2", "5"])
def test_a_sentiment_model_reads_trees_with_its_own_classes(command, classes):
    # Two classes leave the neutral sentences out, so there are fewer answers.
    lines = command("predict", STORED / f"sentiment-{classes}-1.keras", STORED / "trees.txt")
    assert [json.loads(line)["answer"] for line in lines] == EXPECTED["sentiment"][classes]


def rates_in_more_training(name, **options):
    model, rates = keras_dmn.load_model(STORED / f"{name}.keras"), []
    assert int(model.optimizer.iterations) > 0
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_begin=lambda batch, logs: rates.append(float(model.optimizer.learning_rate))
    )
    model.fit(keras_dmn.load(STORED / "stories.jsonl"), verbose=0, callbacks=[watch], **options)
    return rates


def test_the_recipes_optimizer_still_warms_up_and_decays():
    tf.config.run_functions_eagerly(False)  # A warm-up needs enough steps to repay a graph.
    rates = rates_in_more_training("recipe-optimizer-1", epochs=5, batch_size=2)
    assert_allclose(rates, EXPECTED["rates"]["recipe-optimizer-1"], rtol=1e-4)


def test_a_users_own_adamw_gets_no_schedule():
    # The recipe's decay would lower the third rate.
    rates = rates_in_more_training("own-optimizer-1", epochs=3, batch_size=12)
    assert rates == pytest.approx([0.003] * 3)


def test_an_unfinished_run_resumes_to_the_same_losses(command, tmp_path, monkeypatch):
    shutil.copytree(STORED / "linked-run-1", tmp_path / "run")
    shutil.copy(STORED / "stories.jsonl", tmp_path)
    monkeypatch.chdir(tmp_path)
    command(*EXPECTED["run"]["command"].split())
    before, after = (
        json.loads((folder / "history.json").read_text())["epochs"]
        for folder in (STORED / "linked-run-1", tmp_path / "run")
    )
    assert after[:1] == before  # With its seconds, so it was not trained again.
    for key in ("loss", "val_loss"):
        assert_allclose([epoch[key] for epoch in after], EXPECTED["run"][key], rtol=1e-4)


def test_prepared_data_is_read_without_its_source(tmp_path):
    builder = tfds_babi.Babi(
        config="en_qa1", data_dir=shutil.copytree(STORED / "tfds-1", tmp_path / "tfds")
    )
    for split, expected in EXPECTED["tfds"].items():
        assert plain(builder.as_dataset(split=split)) == expected
