import keras_tuner
import pytest

import keras_dmn


@pytest.mark.parametrize("model_class", [keras_dmn.DMNPlus, keras_dmn.LinkedDMN])
def test_the_default_values_build_the_default_model(model_class):
    hp = keras_tuner.HyperParameters()
    model = keras_dmn.HyperModel(model_class, vocabulary_size=9).build(hp)
    default = model_class(vocabulary_size=9)
    assert model.get_config() | {"name": ""} == default.get_config() | {"name": ""}
    assert model.recipe == default.recipe
    assert {"units", "passes", "dropout", "learning_rate", "batch_size"} <= set(hp.values)


@pytest.mark.slow
def test_a_stock_tuner_searches_it(preprocessor, examples, tmp_path):
    hypermodel = keras_dmn.HyperModel(keras_dmn.DMNPlus, preprocessor, units=8, passes=1)
    tuner = keras_tuner.RandomSearch(hypermodel, "val_loss", 2, seed=1, directory=tmp_path)
    tuner.search(examples, validation_data=examples[:20], epochs=1, verbose=0)
    trial, model = tuner.oracle.get_best_trials()[0], tuner.get_best_models()[0]
    values = trial.hyperparameters.values
    assert set(values) == {"dropout", "l2", "learning_rate", "batch_size"}
    assert model.recipe.batch_size == values["batch_size"]
    assert float(model.optimizer.learning_rate) == pytest.approx(values["learning_rate"])
    assert model.evaluate(examples[:20], verbose=0)[0] == pytest.approx(trial.score)
