"""Checks of each model in the catalogue. Every test that takes `trained` also runs on them all."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from helpers import weights_without_gradient

from keras_dmn.models.catalogue import MODELS


def test_every_argument_is_saved_and_described(trained):
    names = inspect.signature(type(trained)).parameters.keys() - {"kwargs"}
    assert names <= trained.get_config().keys()
    assert not [name for name in names if f"\n        {name}: " not in type(trained).__doc__]


def test_training_has_lowered_the_loss(trained):
    losses = trained.history.history["loss"]
    assert losses[-1] < 0.9 * losses[0]


def test_every_weight_gets_a_gradient(trained, examples):
    encoded = trained.make_encoder().encode_all(examples[:8])
    batch = {name: tf.constant(rows) for name, rows in encoded.batch(np.arange(8)).items()}
    assert weights_without_gradient(trained, batch) == []


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("wrong", [{"units": 0}, {"passes": 0}, {"dropout": 1}])
def test_a_wrong_size_is_named(name, wrong, examples):
    ((setting, value),) = wrong.items()
    with pytest.raises(ValueError, match=f"{setting}={value}"):
        MODELS[name].for_data(examples[:2], {}, **wrong)
