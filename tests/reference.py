"""The building blocks of the equations in float64 NumPy, for one unpadded example at a time."""

import keras
import numpy as np


def randomize(layer, rng):
    """Gives every weight, biases too, a value that matters."""
    layer.set_weights([rng.normal(0, 0.4, weight.shape) for weight in layer.weights])


def run(layer, rng, *inputs, **options):
    """Builds a layer, randomizes it, and returns its outputs."""
    layer(*inputs, **options)
    randomize(layer, rng)
    return keras.tree.map_structure(np.asarray, layer(*inputs, **options))


def run_on_tensors(layer, *inputs, **options):
    """Does what `run` does with a fixed seed, for a layer that takes dicts of arrays too."""
    inputs = keras.tree.map_structure(keras.ops.convert_to_tensor, inputs)
    return run(layer, np.random.default_rng(1), *inputs, **options)


def value(weight):
    return np.asarray(weight.numpy(), "float64")


def dense(layer, x):
    return x @ value(layer.kernel) + (value(layer.bias) if layer.use_bias else 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def relu(x):
    return np.maximum(x, 0)


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def normalize(layer, x):
    scaled = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return scaled * value(layer.gamma) + value(layer.beta)


def keras_gru_step(cell, x, h):
    input_bias, state_bias = value(cell.bias)
    xz, xr, xh = np.split(x @ value(cell.kernel) + input_bias, 3)
    hz, hr, hh = np.split(h @ value(cell.recurrent_kernel) + state_bias, 3)
    keep = sigmoid(xz + hz)
    return keep * h + (1 - keep) * np.tanh(xh + sigmoid(xr + hr) * hh)


def gru_step(project, rnn, x, h):
    xr, xz, xh = np.split(dense(project, x), 3)
    hr, hz, hh = np.split(h @ value(rnn.cell.recurrent_kernel), 3)
    z = sigmoid(xz + hz)
    return z * np.tanh(xh + sigmoid(xr + hr) * hh) + (1 - z) * h


def gru(layer, inputs):
    """Returns each state of a `SkippingGRU`."""
    states = [np.zeros(layer.units)]
    for x in inputs:
        states.append(gru_step(layer.project, layer.rnn, x, states[-1]))
    return np.array(states[1:])
