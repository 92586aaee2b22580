import keras
import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import babi_archive
from numpy.testing import assert_array_equal

import keras_dmn
from keras_dmn.data.simulator import simulate
from keras_dmn.training.callbacks import WarmUpAndDecay


def test_dmn_plus_learns_answers_of_several_words_and_keeps_its_best_weights():
    rng = np.random.default_rng(0)
    examples = [
        {
            "story": [f"Ada took the {thing}." for thing in things],
            "question": "What has Ada?",
            "answer": ",".join(things),
        }
        for things in (rng.permutation(["key", "lamp", "cup"])[: 1 + n % 2] for n in range(320))
    ]
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(examples), units=24, passes=1)
    model.compile(keras.optimizers.Adam(0.01))

    def ruin_before_the_last_epoch(epoch, logs):
        if epoch == 11:
            model.set_weights([-weight for weight in model.get_weights()])

    ruin = keras.callbacks.LambdaCallback(on_epoch_begin=ruin_before_the_last_epoch)
    history = model.fit(
        examples,
        batch_size=32,
        epochs=12,
        validation_data=examples[:30],
        callbacks=[ruin],
        verbose=0,
    ).history
    assert history["val_loss"][-1] > 2 * min(history["val_loss"])
    assert np.isfinite(history["loss"]).all()
    assert model.evaluate(examples[:30], verbose=0) == pytest.approx([min(history["val_loss"]), 1])
    assert model.answer("Ada took the lamp. Ada took the cup.", "What has Ada?").text == "lamp,cup"


def test_fit_takes_tfds_load_and_reports_each_task(write, tmp_path, monkeypatch):
    monkeypatch.setenv("BABI_PATH", str(write("babi.tar.gz", babi_archive())))
    train = tfds.load("babi/en_all", split="train", data_dir=tmp_path).shuffle(100)
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(train), units=8, passes=1)
    model.compile(
        "sgd", metrics=["accuracy", keras.metrics.SparseTopKCategoricalAccuracy(name="top")]
    )
    history = model.fit(train, epochs=2, steps_per_epoch=5, validation_split=0.1, verbose=0).history
    assert int(model.optimizer.iterations) == 10
    tasks = [f"val_accuracy/qa{n}" for n in range(1, 21)]
    assert set(history) == {
        "loss",
        "penalty",
        "accuracy",
        "top",
        "val_loss",
        "val_accuracy",
        "val_top",
        *tasks,
    }


def test_linked_dmn_learns_to_answer_about_unseen_names():
    examples = simulate(2000)
    model = keras_dmn.LinkedDMN(keras_dmn.Preprocessor.from_data(examples), units=32, passes=2)
    model.fit(examples, batch_size=32, epochs=8, verbose=0)
    story = "Zoë went to the Attic. Yusuf ran to the 园. Zoë took the kettle."
    assert model.answer(story, "Where is the kettle?").text == "Attic"
    assert model.answer(story, "Where is yusuf?").text == "园"
    assert float(model.optimizer.learning_rate) == pytest.approx(0.002)


def rates_of_four_epochs(schedule):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.5), "mse")
    rates = []
    record = keras.callbacks.LambdaCallback(
        on_train_batch_begin=lambda *_, **__: rates.append(float(model.optimizer.learning_rate))
    )
    zeros = np.zeros((10, 1))
    model.fit(zeros, zeros, batch_size=1, epochs=4, callbacks=[schedule, record], verbose=0)
    return np.array(rates)


def test_the_rate_warms_up_holds_and_falls_to_zero():
    rates = rates_of_four_epochs(WarmUpAndDecay())
    assert_array_equal(rates[:25], [0.125, 0.25, 0.375] + [0.5] * 22)
    assert rates[25:] == pytest.approx(np.arange(15, 0, -1) / 32)


def test_the_rate_settles_at_the_end_of_each_epoch_that_is_long_enough():
    plain, settling, too_short = (rates_of_four_epochs(WarmUpAndDecay(n)) for n in (0, 2, 3))
    assert settling / plain == pytest.approx(([1] * 9 + [0.5]) * 4)
    assert_array_equal(too_short, plain)


def test_the_schedule_goes_with_the_recipes_optimizer_whatever_another_is_called():
    model = keras_dmn.LinkedDMN(vocabulary_size=4, units=4, passes=1)

    def is_scheduled(*optimizer, **options):
        model.compile(*optimizer, **options)
        return model.get_compile_config()["schedule"]

    assert is_scheduled() and is_scheduled(model.optimizer)
    assert not is_scheduled(keras.optimizers.AdamW(name="scheduled_adamw"))
    assert not is_scheduled(model.optimizer)
    assert is_scheduled("sgd", schedule=True) and not is_scheduled(schedule=False)
