"""One test for each private name or habit of another library that `internals` relies on."""

import inspect
import re
from pathlib import Path

import keras
import keras_tuner
import numpy as np
import tensorflow as tf

from keras_dmn import internals


def small_model():
    model = internals.Model(x := keras.Input((None, 2)), keras.layers.Dense(1)(x))
    model.compile("sgd", "mse", jit_compile=False)
    return model


def test_keras_still_builds_through_the_method_that_we_override():
    advice = (
        "Keras has changed `_maybe_symbolic_build`. Remove our override, and see whether "
        "test_two_devices_train_as_one_does passes without it. If not, override its successor."
    )
    method = getattr(keras.Model, "_maybe_symbolic_build", None)
    assert method, advice
    assert list(inspect.signature(method).parameters) == ["self", "iterator", "data_batch"], advice


def test_a_step_is_traced_once_for_batches_of_every_shape():
    def batches():
        return ((np.ones((n, n, 2)), np.ones((n, n, 1))) for n in range(1, 6))

    model, shapes = small_model(), []
    stock = model.test_step
    model.test_step = lambda data: shapes.append(data[0].shape.as_list()) or stock(data)
    specs = tuple(tf.TensorSpec([None, None, size]) for size in (2, 1))
    dataset = tf.data.Dataset.from_generator(batches, output_signature=specs)
    model.evaluate(dataset, steps=5, verbose=0)
    assert shapes and all(shape == [None, None, 2] for shape in shapes), (
        "Keras's step function no longer takes a plain iterator of batches. Remove `_traced_once` "
        "if this test passes without it, and otherwise adapt it to `_make_function`."
    )


def test_an_optimizer_is_built_in_its_models_strategy():
    strategy = tf.distribute.OneDeviceStrategy("/cpu:0")
    with strategy.scope():
        model = small_model()
    seen, build = [], model.optimizer.build
    model.optimizer.build = lambda v: seen.append(tf.distribute.get_strategy()) or build(v)
    model.make_train_function()
    assert seen == [strategy], (
        "A model no longer keeps its strategy as `distribute_strategy`. Adapt `_scope` and "
        "`replica_count` to its new name."
    )


def test_an_optimizer_knows_the_place_of_a_backend_variable():
    weights, optimizer = small_model().trainable_variables, keras.optimizers.SGD()
    optimizer.build(weights)
    assert [internals.variable_index(optimizer, w.value) for w in weights] == [0, 1], (
        "Keras's optimizers find a variable's state in another way. Follow `Muon.update_step`."
    )


def test_a_clone_is_built_from_the_config():
    class Wide(internals.Model):
        def __init__(self, units):
            super().__init__(x := keras.Input((2,)), keras.layers.Dense(units)(x))

        def get_config(self):
            return {"units": self.output.shape[1]}

    clone = keras.models.clone_model(model := Wide(3))
    assert type(clone) is type(model) is Wide and clone.output.shape == (None, 3), (
        "`clone_model` no longer passes `call_fn` to `_run_through_graph`, or no longer calls the "
        "model's class next. Remove our override if this passes without it, or else adapt it."
    )


def test_a_metric_obeys_our_mask():
    logits = internals.with_mask(tf.constant([[1.0, 0.0]] * 2), tf.constant([True, False]))
    assert keras.metrics.SparseCategoricalAccuracy()(np.array([0, 1]), logits) == 1, (
        "Keras has changed how a tensor carries its mask. Find the successor of `set_keras_mask`."
    )


def test_dropout_can_be_reseeded():
    model = keras.Sequential([keras.Input((64,)), keras.layers.Dropout(0.5)])

    def dropped(seed):
        internals.reseed_dropout(model, np.random.default_rng(seed))
        return model(np.ones((1, 64)), training=True).numpy().tolist()

    assert dropped(1) == dropped(1) != dropped(2), (
        "Keras has renamed a SeedGenerator's variable. Put its new name in `reseed_dropout`."
    )


def test_tracing_for_xla_is_noticed():
    found = []
    for is_compiled in (False, True):
        function = tf.function(
            lambda: found.append(internals.is_inside_xla()), jit_compile=is_compiled
        )
        function.get_concrete_function()
    assert found == [False, True], "Find TensorFlow's new name for `get_enclosing_xla_context`."


def test_an_oracles_random_settings_go_through_our_check():
    class OnlySevens(internals.ChosenDraws, keras_tuner.oracles.HyperbandOracle):
        def can_draw(self):
            return True

        def accepts(self, values):
            return values and values["number"] % 7 == 0

    space = keras_tuner.HyperParameters()
    space.Int("number", 1, 1000)
    oracle = OnlySevens("val_loss", max_epochs=9, hyperparameters=space, seed=1)
    numbers = [oracle.populate_space(str(n))["values"]["number"] for n in range(3)]
    assert [number % 7 for number in numbers] == [0] * 3, (
        "KerasTuner no longer draws through `_random_values`. Have `ChosenDraws` override what it "
        "uses now."
    )


def test_we_can_tell_what_the_single_threaded_executor_cannot_run():
    def needs_scheduling(function, executor):
        with tf.experimental.function_executor_type(executor):
            traced = tf.function(function).get_concrete_function(tf.TensorSpec([], tf.int32))
        return internals.needs_scheduling(traced)

    def loop(n):
        return tf.while_loop(lambda i: i < n, lambda i: [i + 1], [0])

    advice = "TensorFlow marks its loops in another way. Have `needs_scheduling` look for that."
    assert needs_scheduling(loop, ""), advice
    assert not needs_scheduling(loop, "SINGLE_THREADED_EXECUTOR"), advice
    assert needs_scheduling(
        lambda n: tf.cond(n > 0, lambda: n, lambda: -n), "SINGLE_THREADED_EXECUTOR"
    )


def test_grappler_still_simplifies_a_function_that_captures_a_table():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [3]), 0)
    words = tf.TensorSpec([None], tf.string)

    def twice(word):
        return {"sum": tf.square(ids := table.lookup(word)) + tf.square(ids)}

    traced = tf.function(lambda word: internals.simplified(twice, words)(word), autograph=False)
    concrete = traced.get_concrete_function(words)
    advice = "Grappler has changed. `simplified` only saves memory, so it may return `function`."
    assert concrete(tf.constant(["a", "b"]))["sum"].numpy().tolist() == [18, 0], advice
    assert [op.type for op in concrete.graph.get_operations()].count("Square") == 1, advice


def test_no_other_module_uses_a_private_name_of_those_libraries():
    classes = (keras.Model, keras.layers.RNN, keras.callbacks.Callback, keras_tuner.Oracle)
    names = {name for cls in classes for name in dir(cls) if re.fullmatch("_[a-z].*", name)}
    pattern = re.compile(rf"(\.|def )({'|'.join(names)})\b|keras(_tuner)?\.src|__internal__")
    package = Path(internals.__file__).parent
    users = [path.name for path in package.rglob("*.py") if pattern.search(path.read_text())]
    assert users == ["internals.py"]
