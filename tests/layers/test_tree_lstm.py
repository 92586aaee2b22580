"""The batched TreeLSTM against a plain recursive one.

With EWT_PATH set to a CoNLL-U file of UD English EWT, real trees are checked too.
"""

import os

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import plain
from numpy.testing import assert_allclose
from reference import randomize, sigmoid, value

import keras_dmn
from keras_dmn.layers import TreeLSTM

SIZE, UNITS = 3, 4


def random_trees(rng):
    trees = [[0], [0] + [1] * 30, list(range(12))]  # A word alone, a star and a chain.
    for length in rng.integers(2, 15, 12):
        order, heads = rng.permutation(length), [0] * length
        for n in range(1, length):
            heads[order[n]] = int(order[rng.integers(n)]) + 1
        trees.append(heads)
    return trees


def ewt_trees(rng):
    if "EWT_PATH" not in os.environ:
        pytest.skip("EWT_PATH is not set")
    return [e["heads"][0] for e in plain(keras_dmn.load(os.environ["EWT_PATH"]).take(200))]


def recursive(weights, words, heads):
    w, b, wf, bf = weights

    def state(node):
        x = words[node]
        children = [state(k) for k, head in enumerate(heads) if head == node + 1]
        s = sum((h for h, _ in children), np.zeros(UNITS))
        i, o, u = np.split(np.concatenate([x, s]) @ w + b, 3)
        kept = sum(sigmoid(np.concatenate([x, h]) @ wf + bf) * c for h, c in children)
        c = sigmoid(i) * np.tanh(u) + kept
        return sigmoid(o) * np.tanh(c), c

    return state(heads.index(0))[0]


def built(rng, **options):
    layer = TreeLSTM(UNITS, **options)
    layer.build((None, None, SIZE))
    randomize(layer, rng)
    return layer


def with_words(trees, rng):
    heads = tf.ragged.constant(trees)
    return heads.with_values(
        tf.constant(rng.normal(size=(len(heads.values), SIZE)), "float32")
    ), heads


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("make_trees", [random_trees, ewt_trees])
def test_values_and_gradients(rng, make_trees):
    layer, trees = built(rng), make_trees(rng)
    words, heads = with_words(trees, rng)
    mix = rng.normal(size=(len(trees), UNITS))
    with tf.GradientTape() as tape:
        tape.watch(words.values)
        roots = layer(words, heads)
        loss = tf.reduce_sum(roots * mix)
    gradients = tape.gradient(loss, [words.values, *layer.weights])

    def expected(flat_words, *weights):
        sentences = np.split(flat_words, heads.row_splits[1:-1])
        return np.array([recursive(weights, *pair) for pair in zip(sentences, trees, strict=True)])

    arguments = [value(x) for x in (words.values, *layer.weights)]
    assert_allclose(roots, expected(*arguments), atol=1e-5)
    for n, gradient in enumerate(gradients):
        step = 1e-6 * rng.normal(size=arguments[n].shape)
        up, down = (
            expected(*arguments[:n], arguments[n] + s, *arguments[n + 1 :]) for s in (step, -step)
        )
        slope = np.sum(tf.convert_to_tensor(gradient) * step)
        assert_allclose(slope, np.sum((up - down) * mix) / 2, rtol=1e-3)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_padded_input_gives_the_same_in_a_graph_and_under_xla(rng, jit_compile):
    layer = built(rng)
    words, heads = with_words(random_trees(rng), rng)

    def with_gradient(*inputs):
        with tf.GradientTape() as tape:
            roots = layer(*inputs)
        return roots, tape.gradient(roots, layer.forget.kernel)

    padded = words.to_tensor(9), heads.to_tensor(7), tf.sequence_mask(heads.row_lengths())
    found = tf.function(with_gradient, jit_compile=jit_compile)(*padded)
    for result, expected in zip(found, with_gradient(words, heads), strict=True):
        assert_allclose(result, expected, atol=1e-5)


def test_a_model_takes_ragged_stories(rng):
    words, heads = with_words(random_trees(rng), rng)
    inputs = [
        keras.Input((None, None, SIZE), ragged=True),
        keras.Input((None, None), dtype="int32", ragged=True),
    ]
    layer = built(rng)
    model = keras.Model(inputs, layer(*inputs))
    stories = model([tf.RaggedTensor.from_row_lengths(x, [5, 10]) for x in (words, heads)])
    assert_allclose(stories[1], layer(words, heads)[5:], atol=1e-6)
    assert not layer.supports_jit


def test_sentences_with_the_same_ids_and_heads_are_computed_once(rng, monkeypatch):
    layer, sizes = built(rng), []
    ids = tf.ragged.constant([[1, 2], [1, 2], [1, 2], [3]])
    heads = tf.ragged.constant([[0, 1], [2, 0], [0, 1], [0]])
    words = tf.gather(rng.normal(size=(4, SIZE)).astype("float32"), ids)
    expected, step = layer(words, heads), layer._step
    monkeypatch.setattr(layer, "_step", lambda x, *rest: sizes.append(len(x)) or step(x, *rest))
    assert_allclose(layer(words, heads, ids=ids), expected, atol=1e-6)
    assert sizes == [2, 3]


@pytest.mark.parametrize("depth, moved", [(1, [0, 1, 1, 1, 1]), (2, [0, 1, 2, 2, 1])])
def test_a_depth_limit_moves_words_up_and_loses_none(rng, depth, moved):
    layer = built(rng, max_depth=depth)
    words, heads = with_words([[0, 1, 2, 3, 1]], rng)
    expected = recursive(map(value, layer.weights), value(words.values), moved)
    assert_allclose(layer(words, heads)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    "tree, cause",
    [
        ([0, 3, 2], "cycle"),
        ([0, 2], "cycle"),
        ([2, 1], "no root"),
        ([0, 0], "several roots"),
        ([0, 3], "out of range"),
        ([0, -1], "out of range"),
    ],
)
def test_heads_that_are_not_a_tree_are_refused(rng, tree, cause):
    with pytest.raises(ValueError, match=cause):
        built(rng)(*with_words([[0, 1, 1], tree], rng))


def test_a_graph_refuses_them_too(rng):
    with pytest.raises(tf.errors.InvalidArgumentError, match="cycle"):
        tf.function(built(rng))(*with_words([[0, 3, 2]], rng))
