"""Mixed precision, and more than one device or process."""

import json

import keras
import pytest
from helpers import finish, free_port, json_lines, run_python, start_command
from numpy.testing import assert_allclose

import keras_dmn
from keras_dmn.data.simulator import simulate
from keras_dmn.models import formats
from keras_dmn.runs.run import train
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.training import hardware


@pytest.mark.parametrize(
    "policy", ["mixed_float16", pytest.param("mixed_bfloat16", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("model_class", [keras_dmn.DMNPlus, keras_dmn.LinkedDMN])
def test_each_policy_learns_questions_with_one_supporting_fact(model_class, policy):
    examples = [e for e in simulate(3000) if e["task"] == "people" and len(e["story"]) < 5]
    with hardware.precision(policy):
        model = model_class(keras_dmn.Preprocessor.from_data(examples), units=24, passes=1)
    model.compile(keras.optimizers.Adam(0.01))
    assert hasattr(model.optimizer, "inner_optimizer") == (policy == "mixed_float16")
    enough = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda _, logs: setattr(model, "stop_training", logs["accuracy"] > 0.95)
    )
    history = model.fit(examples, batch_size=32, epochs=40, callbacks=[enough], verbose=0).history
    assert history["accuracy"][-1] > 0.95


def test_the_schedule_also_applies_when_the_loss_is_scaled_and_in_format_1():
    with hardware.precision("mixed_float16"):
        model = keras_dmn.LinkedDMN(vocabulary_size=9, units=8, passes=1)
    assert model.get_compile_config()["schedule"]
    stored = model.get_compile_config()
    del stored["schedule"]
    stored["optimizer"]["config"]["inner_optimizer"]["config"]["name"] = "scheduled_adamw"
    assert formats.current_compile_config(stored)["schedule"]


TWO_DEVICES = """
import json
import tensorflow as tf

two = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], two)
import keras, keras_dmn, numpy as np
from keras_dmn.data.simulator import simulate

examples = simulate(22)  # Batches of 7 divide unevenly, and the last leaves a replica empty.
words = keras_dmn.Preprocessor.from_data(examples).vocabulary
preprocessor = keras_dmn.Preprocessor([*words, *(f"word{n}" for n in range(200))])
for strategy in (tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])):
    keras.utils.set_random_seed(0)
    with strategy.scope():
        model = keras_dmn.DMNPlus(preprocessor, units=8, passes=1, dropout=0, l2=0.01)
        optimizer = keras.optimizers.SGD(0.5, global_clipnorm=0.5)
        top = keras.metrics.SparseTopKCategoricalAccuracy(2, name="top")
        model.compile(keras.optimizers.LossScaleOptimizer(optimizer), metrics=[top])
    model.batches(examples, training=True)  # Then `fit` finds a classifier that is not new.
    keras.utils.set_random_seed(0)
    logs = model.fit(examples, batch_size=7, epochs=2, validation_data=examples, verbose=0).history
    weights = np.concatenate([weight.ravel() for weight in model.get_weights()]).tolist()
    seen = model.answer_kind.accuracy.example_count()
    print(json.dumps([weights, logs, seen, model.answer("Ada ran.", "Where?").confidence]))
"""


@pytest.mark.slow
def test_two_devices_train_as_one_does():
    one, two = map(json.loads, run_python(TWO_DEVICES).splitlines())
    assert_allclose(two[0], one[0], atol=1e-5)
    assert set(two[1]) == set(one[1])
    for name in set(one[1]) - {"top", "val_top"}:
        assert_allclose(two[1][name], one[1][name], 1e-5, err_msg=name)
    assert one[2] == two[2] == 22
    assert two[3] == pytest.approx(one[3], abs=1e-5)


@pytest.mark.slow
def test_two_workers_resume_and_train_as_one_process_does(write, examples, tmp_path):
    data = str(write("mine.jsonl", json_lines(examples[:50])))
    options = {"units": 8, "passes": 1}
    settings = RunSettings(None, [data], [data], epochs=2, batch_size=7, model_options=options)
    alone, together = RunFolder(tmp_path / "alone"), RunFolder(tmp_path / "worker-0")
    train(settings, alone)
    train(settings, together, share=0.5)

    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
    flags = ["--validation", data, "--epochs", 2, "--batch-size", 7, "--units", 8, "--passes", 1]
    workers = [
        start_command(
            *["train", data, *flags, "--out", tmp_path / f"worker-{n}"],
            TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": n}}),
        )
        for n in range(2)
    ]
    chief_output, worker_output = finish(*workers)
    assert "from epoch 2" in chief_output and not worker_output
    assert not (tmp_path / "worker-1").exists()
    # Equal accuracies, which are counts, show that each example was seen once.
    for a, b in zip(together.saved_steps(), alone.saved_steps(), strict=True):
        assert a | {"seconds": 0} == pytest.approx(b | {"seconds": 0}, rel=1e-4)
    weights = (keras_dmn.load_model(folder.path).get_weights() for folder in (together, alone))
    for a, b in zip(*weights, strict=True):
        assert_allclose(a, b, atol=1e-4)
