import json
import shutil
from pathlib import Path

import pytest
from helpers import json_lines

import keras_dmn
from keras_dmn.runs.run import train
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.training.stopping import best_epoch

EASY = {"story": "Ada ran to the barn.", "question": "Where is Ada?", "answer": "barn"}
TINY = {"units": 4, "passes": 1}


def test_the_penalty_has_no_say_in_the_best_epoch_unless_an_epoch_lacks_it():
    epochs = [{"val_loss": 0.5, "penalty": 0.4}, {"val_loss": 0.4, "penalty": 0.1}]
    assert best_epoch(epochs) == 0
    assert best_epoch([{"val_loss": 0.9}, *epochs]) == 2


@pytest.mark.parametrize("best_by, best", [(None, 4), ("accuracy", 3)])
def test_either_figure_can_choose_the_best_epoch_and_both_count_as_a_gain(tmp_path, best_by, best):
    figures = [(0.5, 0.6), (0.7, 0.9), (0.7, 0.8), (0.6, 0.5), (0.6, 0.7)]
    folder = RunFolder(tmp_path)
    folder.steps = [
        {"epoch": number, "val_accuracy": accuracy, "val_loss": loss, "best_by": best_by}
        for number, (accuracy, loss) in enumerate(figures, 1)
    ]
    assert (folder.best_epoch["epoch"], folder.epochs_without_gain) == (best, 1)


@pytest.mark.parametrize("validation, epochs", [(200, 5), (125, 8)])
def test_fit_ends_once_validation_has_stayed_perfect(validation, epochs):
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data([EASY]), **TINY)
    history = model.fit([EASY], validation_data=[EASY] * validation, epochs=None, verbose=0).history
    assert history["val_accuracy"] == [1] * epochs
    assert history["penalty"][-1] == pytest.approx(history["val_loss"][-1], rel=1e-3)


@pytest.mark.parametrize("perfect_epochs, epochs", [(None, 5), (0, 7)])
def test_a_run_does_too_unless_told_not_to(write, tmp_path, perfect_epochs, epochs):
    data = [str(write("easy.jsonl", json_lines([EASY] * 200)))]
    settings = RunSettings(
        "dmn-plus", data, data, epochs=7, model_options=TINY, perfect_epochs=perfect_epochs
    )
    train(settings, folder := RunFolder(tmp_path / "run"))
    assert len(folder.steps) == epochs and folder.is_finished()
    assert len(keras_dmn.plot_history(folder.path).axes[0].lines[0].get_xdata()) == epochs


def test_a_run_records_that_it_chooses_by_accuracy(write, tmp_path):
    data = [str(write("easy.jsonl", json_lines([EASY])))]
    settings = RunSettings("dmn-plus", data, data, epochs=1, model_options=TINY, best_by="accuracy")
    train(settings, folder := RunFolder(tmp_path / "run"))
    assert folder.saved_steps()[0]["best_by"] == "accuracy"
    assert keras_dmn.plot_history(folder.path).axes


def test_work_that_the_first_release_began_keeps_its_defaults(tmp_path):
    stored = Path(__file__).parents[1] / "runs" / "stored" / "run-1"
    folder = RunFolder(Path(shutil.copytree(stored, tmp_path / "run")))
    old = RunSettings("linked-dmn").resumed_in(folder).completed()
    assert old.perfect_epochs == 0 and old.new_model_options == {"whole_names": False}

    path = folder.path / "settings.json"
    path.write_text(
        json.dumps(RunSettings("linked-dmn").completed().description() | {"format_version": 1})
    )
    new = RunSettings("linked-dmn").resumed_in(folder).completed()
    assert new.perfect_epochs == 5 and new.new_model_options == {}
