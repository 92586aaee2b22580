"""How the modern recipe starts a TreeLSTM, and how fast it lets that learn."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_dmn
from keras_dmn.training.braked_muon import BrakedMuon


def test_a_word_starts_with_a_sign_for_its_depth_in_half_of_the_vector():
    model = keras_dmn.TreeDMN(vocabulary_size=5, units=2, passes=1, recipe="modern")
    (tree,) = (layer for layer in model.layers if isinstance(layer, keras_dmn.layers.TreeLSTM))
    one_word_each = np.eye(3, dtype="float32")[..., None].repeat(2, -1) / 10
    roots = np.asarray(tree(one_word_each, np.array([[0, 1, 2]] * 3)))
    assert_allclose(roots / roots[0], [[1, 1], [1, -1], [1, 1]], atol=0.1)


@pytest.mark.parametrize("shape", [(3,), (3, 2)])
def test_a_braked_layer_takes_a_share_of_each_step_and_does_not_decay(shape):
    def change(optimizer, name):
        weight = keras.Variable(np.ones(shape, "float32"), name=name)
        optimizer.apply([keras.ops.ones(shape)], [weight])
        return weight.numpy() - 1

    def braked():
        decay = {"weight_decay": 0.5, "adam_weight_decay": 0.5}
        first = BrakedMuon(0.1, braked_layer="tree", share=0.25, **decay)
        return keras.optimizers.deserialize(keras.optimizers.serialize(first))

    step = change(keras.optimizers.Muon(0.1, weight_decay=None, adam_weight_decay=None), "any")
    assert_allclose(change(braked(), "tree"), step / 4, atol=1e-6)
    assert_allclose(change(braked(), "other"), step - 0.05, atol=1e-6)
    (sparing := braked()).exclude_from_weight_decay(var_names=["other"])
    assert_allclose(change(sparing, "other"), step, atol=1e-6)


def test_only_the_tree_that_the_recipe_has_started_is_braked():
    def optimizer(**options):
        return keras_dmn.TreeDMN(
            None, 2, 1, vocabulary_size=5, recipe="modern", **options
        ).optimizer

    assert type(optimizer()) is BrakedMuon
    assert type(optimizer(sentence_encoder=keras_dmn.layers.TreeLSTM(2))) is keras.optimizers.Muon
