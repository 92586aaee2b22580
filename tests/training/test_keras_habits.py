"""What Keras's guides to `fit` show, on raw text."""

import inspect
import itertools

import keras
import numpy as np
import pandas
import pytest
import tensorflow as tf

import keras_dmn
from keras_dmn import DataError
from keras_dmn.models.catalogue import MODELS
from keras_dmn.preprocessing import pools
from keras_dmn.training import streams

pytestmark = pytest.mark.usefixtures("eager")

QUESTION = "Where is Ada?"
ANSWERS = ["barn", "attic", "barn", "porch"]
# The first story is the longest, so batches by length are not in this order.
STORIES = ["Bo sat. Ada ran to barn.", "Ada ran to attic.", "Ada got to barn.", "Ada got to porch."]
INPUTS = [{"story": story, "question": QUESTION} for story in STORIES]
ROWS = [row | {"answer": answer} for row, answer in zip(INPUTS, ANSWERS, strict=True)]
WEIGHTS = [3.0, 0.0, 3.0, 0.5]
QUIET = {"verbose": 0}


def still(model, **options):
    """Makes training measure the loss, and change nothing."""
    model.compile(keras.optimizers.SGD(0.0), **options)
    return model


def small(rows=ROWS, model_class=keras_dmn.DMNPlus):
    preprocessor = keras_dmn.Preprocessor.from_data(rows)
    return still(model_class(preprocessor, units=4, passes=1, dropout=0.0))


@pytest.fixture(scope="module")
def shared():
    model = small()
    model.set_weights([weight * 3 + 0.3 for weight in model.get_weights()])
    return model


@pytest.fixture
def model(shared):
    return still(shared)


def example_losses(model, rows=ROWS):
    """Returns each example's loss, without the penalty on the weights."""
    return np.array([model.evaluate([row], **QUIET)[0] for row in rows]) - penalty(model)


def penalty(model):
    return float(sum(model.losses))


@pytest.fixture(scope="module")
def losses(shared):
    tf.config.run_functions_eagerly(True)
    found = example_losses(shared)
    tf.config.run_functions_eagerly(False)
    assert np.ptp(found) > 0.05
    return found


def fitted_loss(model, *data, **options):
    return model.fit(*data, **QUIET, **options).history["loss"][-1] - penalty(model)


def dataset(*parts):
    inputs = {"story": STORIES, "question": [QUESTION] * 4}
    return tf.data.Dataset.from_tensor_slices((inputs, *parts))


def weighted_frame():
    return pandas.DataFrame(ROWS).assign(w=WEIGHTS)


@pytest.mark.parametrize(
    "data",
    [
        lambda: (INPUTS, ANSWERS),
        lambda: (pandas.DataFrame(INPUTS), pandas.Series(ANSWERS, index=[9, 2, 5, 0])),
        lambda: ({"story": np.array(STORIES), "question": [QUESTION] * 4}, np.array([ANSWERS]).T),
        lambda: (pandas.Series(STORIES), tf.constant(ANSWERS)),
        lambda: (np.array(STORIES), ANSWERS),
        lambda: (dataset(ANSWERS),),
        lambda: (tf.data.Dataset.from_tensor_slices((STORIES, ANSWERS)).batch(4),),
        lambda: ([row for _, row in pandas.DataFrame(ROWS).iterrows()],),
    ],
)
def test_every_form_of_the_data_gives_the_same_loss(model, losses, data):
    assert fitted_loss(model, *data()) == pytest.approx(losses.mean(), 1e-4)


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"x": ROWS, "sample_weight": np.array(WEIGHTS)},
        lambda: {"x": ROWS, "class_weight": {"Barn": 3, "attic": 0, "porch": 0.5}},
        lambda: {"x": ROWS, "class_weight": {"barn": 3}, "sample_weight": [1, 0, 1, 0.5]},
        lambda: {"x": dataset(ANSWERS, WEIGHTS)},
        lambda: {"x": keras_dmn.load(weighted_frame(), columns={"weight": "w"})},
    ],
)
def test_weights_scale_each_examples_loss(model, losses, options):
    assert fitted_loss(model, **options()) == pytest.approx((losses * WEIGHTS).mean(), 1e-4)


def test_validation_and_evaluate_take_answers_and_weights_apart(model, losses):
    expected = pytest.approx((losses * WEIGHTS).mean() + penalty(model), 1e-4)
    history = model.fit(ROWS, validation_data=(INPUTS, ANSWERS, WEIGHTS), **QUIET).history
    assert history["val_loss"][0] == expected
    assert model.evaluate(INPUTS, ANSWERS, None, 0, WEIGHTS)[0] == expected
    assert model.test_on_batch(INPUTS, ANSWERS, WEIGHTS)[0] == expected
    assert model.train_on_batch(INPUTS, ANSWERS, WEIGHTS)[0] == expected


def test_weights_follow_their_examples_through_a_split_and_through_pools(model, monkeypatch):
    history = model.fit(ROWS, sample_weight=[0] * 4, validation_split=0.25, **QUIET).history
    assert history["loss"] + history["val_loss"] == pytest.approx([penalty(model)] * 2)
    monkeypatch.setattr(pools, "POOL_BYTES", 1)
    monkeypatch.setattr("keras_dmn.data.tables._TABLE_EXAMPLES", 1)
    batches = model.batches((ROWS, None, [1, 1, 2, 1]))
    assert [float(batch["sample_weight"][0]) for batch in batches] == [1, 1, 2, 1]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"x": INPUTS, "y": ANSWERS[1:]}, "`y` must have an entry for each of the 4 examples"),
        ({"x": INPUTS, "y": np.eye(4)}, "not one-hot"),
        ({"x": ROWS, "sample_weight": [1, -1, 1, 1]}, "example 2: .* not negative"),
        ({"x": ROWS, "class_weight": {0: 1, 1: 5}}, r"keys \[0, 1\], which are no example's"),
        ({"x": lambda: dataset(ANSWERS, [1, 1, -1.0, 1])}, "example 3: .* not negative"),
        ({"x": lambda: dataset(ANSWERS), "sample_weight": WEIGHTS}, "Have it yield"),
        ({"x": lambda: dataset(ANSWERS).repeat()}, "never ends.*`steps_per_epoch`"),
        ({"x": lambda: dataset(ANSWERS).repeat(), "validation_split": 0.5}, "`validation_data`"),
        ({"x": lambda: (row for row in ROWS)}, "Put raw examples in a list"),
    ],
    ids=range(9),
)
def test_what_cannot_work_says_what_to_do(model, options, message):
    options = {name: value() if callable(value) else value for name, value in options.items()}
    with pytest.raises(DataError, match=message):
        model.fit(**options, **QUIET)


def test_a_generator_of_batches_loses_none(model, losses):
    batches = ((batch,) for batch in model.batches(ROWS[1:], 1))
    history = model.fit(ROWS[:1], validation_data=batches, validation_steps=3, **QUIET).history
    assert history["val_loss"][0] - penalty(model) == pytest.approx(losses[1:].mean(), 1e-4)


def test_calling_a_model_on_text_points_to_answer(model):
    for inputs in (STORIES[0], ROWS, ROWS[0], {"story": tf.constant(STORIES)}):
        with pytest.raises(ValueError, match="use `model.answer`"):
            model(inputs)


def test_endless_data_is_read_on_from_epoch_to_epoch(model, losses, monkeypatch):
    monkeypatch.setattr(streams, "_TABLES_IN_A_PART", 1)
    monkeypatch.setattr("keras_dmn.data.tables._TABLE_EXAMPLES", 2)
    specs = dict.fromkeys(ROWS[0], tf.TensorSpec([], tf.string))
    unknown = tf.data.Dataset.from_generator(lambda: itertools.cycle(ROWS), output_signature=specs)
    for endless in (keras_dmn.load(ROWS).repeat(), unknown):
        steps = {"steps_per_epoch": 1, "validation_steps": 1, "validation_data": endless}
        history = model.fit(endless, batch_size=2, epochs=2, **steps, **QUIET).history
        halves = losses.reshape(2, 2).mean(1) + penalty(model)
        assert history["loss"] == pytest.approx(halves, 1e-4)
        assert history["val_loss"] == pytest.approx([halves[0]] * 2, 1e-4)
    with pytest.raises(DataError, match="never ends"):
        keras_dmn.Preprocessor.from_data(keras_dmn.load(ROWS).repeat())


def test_steps_take_the_first_examples_and_not_the_shortest(model, losses):
    loss = model.evaluate(ROWS, batch_size=1, steps=1, **QUIET)[0]
    assert loss - penalty(model) == pytest.approx(losses[0], 1e-4)
    sizes = []
    watch = keras.callbacks.Callback()
    watch.on_predict_batch_end = lambda _, logs: sizes.append(len(logs["answer"]))
    found = model.predict(dataset(ANSWERS).repeat().batch(3), steps=2, callbacks=[watch])
    assert [" ".join(story) for story in found["sentences"]] == (STORIES * 2)[:6]
    assert sizes == [3, 3]


def test_a_dataset_keeps_its_own_batch_size(model):
    model.fit(dataset(ANSWERS).batch(2), **QUIET)
    assert int(model.optimizer.iterations) == 2


@pytest.mark.parametrize(
    "loss",
    [
        "sparse_categorical_crossentropy",
        keras.losses.sparse_categorical_crossentropy,
        keras.losses.SparseCategoricalCrossentropy(),
    ],
)
def test_the_stock_cross_entropy_is_taken_on_logits(model, losses, loss):
    still(model, loss=loss, metrics=["sparse_categorical_crossentropy"])
    scores = model.evaluate(ROWS, return_dict=True, **QUIET)
    assert scores["loss"] - penalty(model) == pytest.approx(losses.mean(), 1e-4)
    assert scores["sparse_categorical_crossentropy"] == pytest.approx(losses.mean(), 1e-4)


@pytest.mark.parametrize(
    "options",
    [{"loss": "mse"}, {"loss": "categorical_crossentropy"}, {"metrics": [keras.metrics.AUC()]}],
)
def test_a_stock_loss_or_metric_for_other_outputs_is_refused_but_a_stored_one_opens(model, options):
    with pytest.raises(ValueError, match="logits for each word"):
        model.compile("adam", **options)
    model.compile_from_config(
        model.get_compile_config() | keras.saving.serialize_keras_object(options)
    )
    assert model.loss.get_config()["from_logits"]


def test_metrics_leave_padding_out_and_weighted_ones_take_the_weights():
    def is_end(targets, logits):
        return keras.ops.cast(targets == 0, "float32")

    rows = [ROWS[0] | {"answer": "a b c"}, ROWS[1]]
    model = still(small(rows), metrics=[is_end], weighted_metrics=[is_end, "accuracy"])
    scores = model.evaluate(rows, sample_weight=[0, 1], return_dict=True, **QUIET)
    # Three words fill the decoder's steps, and the other answer has a word and an end.
    assert (scores["is_end"], scores["weighted_is_end"]) == pytest.approx((1 / 5, 1 / 2))
    assert {"accuracy", "weighted_accuracy"} < scores.keys()


def test_callbacks_know_that_higher_accuracy_is_better(model, tmp_path):
    accuracies, saved = [0.2, 0.6, 0.4, 0.1], tmp_path / "{epoch}.weights.h5"
    fake = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda n, logs: logs.update(
            dict.fromkeys(["val_accuracy", "val_accuracy/a"], accuracies[n])
        )
    )
    callbacks = [
        fake,
        keras.callbacks.EarlyStopping("val_accuracy", patience=1),
        keras.callbacks.ReduceLROnPlateau("val_accuracy/a"),
        keras.callbacks.ModelCheckpoint(saved, "val_accuracy", 0, True, save_weights_only=True),
    ]
    assert model.fit(ROWS[:1], epochs=4, callbacks=callbacks, **QUIET).epoch == [0, 1, 2]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.weights.h5", "2.weights.h5"]


def test_a_callback_that_sets_the_rate_replaces_the_recipes_schedule():
    model = small(model_class=keras_dmn.LinkedDMN)
    by_hand = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: model.optimizer.learning_rate.assign(0.001)
    )
    unchanged = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate)
    for callback, rate in [(unchanged, 0.002), (by_hand, 0.001)]:
        model.compile()
        rates = []
        watch = keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda *_, seen=rates, **__: seen.append(
                float(model.optimizer.learning_rate)
            )
        )
        model.fit(ROWS, batch_size=1, callbacks=[callback, watch], **QUIET)
        assert rates == pytest.approx([rate] * 4)


def test_fit_counts_what_is_beyond_the_vocabulary_and_a_grown_model_learns_it(model, caplog):
    new = [{"story": "Ada BROKE. Ada broke it.", "question": QUESTION, "answer": "faulty"}]
    with pytest.raises(DataError, match="cannot give 1 of the 1 answers, such as 'faulty'.*grown"):
        model.fit(new, **QUIET)
    model.fit(
        [*ROWS, *new, ROWS[0] | {"answer": "barn barn"}, ROWS[0] | {"answer": "Ada"}], **QUIET
    )
    assert "cannot give 3 of the 7 answers, such as 'faulty', 'barn barn', 'Ada'" in caplog.text
    assert "does not know 2 of the data's words, such as 'BROKE', 'it'" in caplog.text

    caplog.clear()
    grown = model.grown(new)
    grown.compile(keras.optimizers.Adam(0.2))
    grown.fit(new, epochs=4, **QUIET)
    assert grown.answer(new[0]["story"]).text == "faulty" and not caplog.text


@pytest.mark.parametrize("whole_names, missed", [(False, 2), (True, 1)])
def test_what_can_be_copied_from_its_own_story_is_within_reach(caplog, whole_names, missed):
    told = {"story": "Ada ran to Oslo, Norway.", "question": QUESTION}
    rows = [
        ROWS[0] | {"answer": "Oslo"},
        told | {"answer": "oslo"},
        told | {"answer": "Oslo, Norway"},
    ]
    preprocessor = keras_dmn.Preprocessor.from_data(ROWS)
    model = keras_dmn.LinkedDMN(preprocessor, 8, 1, max_answer_words=3, whole_names=whole_names)
    model.batches(rows)
    assert f"cannot give {missed} of the 3 answers, such as 'Oslo'" in caplog.text


def test_a_tagger_takes_its_tags_as_y_and_counts_the_unknown_ones(caplog):
    rows = [{"words": ["Ada", "ran"], "question": "Tags?"}]
    model = small((rows, [["N", "V"]]), keras_dmn.DMN)
    model.batches((rows, [["N", "X"]]), training=True)
    assert "cannot give 1 of the 2 tags, such as 'X'" in caplog.text
    with pytest.raises(DataError, match="cannot weigh tags"):
        model.fit(rows, [["N", "V"]], class_weight={"N": 2})


def test_a_report_has_each_tasks_accuracy_and_the_wrong_answers(model):
    said = model.predict_on_batch(INPUTS)["answer"]
    rows = [INPUTS[0] | {"answer": said[0], "task": "a"}, INPUTS[1] | {"answer": "x", "task": "b"}]
    report = keras_dmn.report(model, rows)
    assert {task: scores["accuracy"] for task, scores in report["tasks"].items()} == {
        "a": 1,
        "b": 0,
    }
    errors = pandas.DataFrame(report["errors"])[["place", "expected", "answer"]]
    assert errors.to_numpy().tolist() == [["example 2", "x", said[1]]]


def test_a_clone_that_would_differ_is_refused(model):
    with pytest.raises(ValueError, match="model.rebuilt"):
        keras.models.clone_model(model, clone_function=lambda layer: layer)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_cloned_weighted_and_trained_by_hand(name, reader):
    taken = inspect.signature(MODELS[name]).parameters
    settings = {"units": 4, "passes": 1, "dropout": 0.0, "reader": reader}
    rows = ROWS[1:3]
    if "parser" in taken:
        rows = [r | {"words": r["story"][:-1].split(), "heads": [2, 0, 4, 2]} for r in rows]
    model = MODELS[name].for_data(rows, {}, **{k: v for k, v in settings.items() if k in taken})
    (batch,) = model.batches((rows, None, [2, 0]), training=True)

    clone = keras.models.clone_model(model)
    assert type(clone) is type(model) and clone.get_config() == model.get_config()
    assert not {*map(id, clone.weights)} & {*map(id, model.weights)}
    clone.set_weights(model.get_weights())
    loss = clone.evaluate(rows, sample_weight=[2, 0], **QUIET)[0]
    assert loss == pytest.approx(model.evaluate(rows[:1], **QUIET)[0], 1e-4)

    with tf.GradientTape() as tape:
        loss = clone.compute_loss(batch, y_pred=clone(batch, training=True))
    gradients = [g for g in tape.gradient(loss, clone.trainable_weights) if g is not None]
    assert 0 < tf.linalg.global_norm(gradients) < np.inf
