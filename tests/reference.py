"""The building blocks of the equations in float64 NumPy, for one unpadded example at a time."""

import numpy as np


def randomize(layer, rng):
    """Gives every weight, biases too, a value that matters."""
    layer.set_weights([rng.normal(0, 0.4, weight.shape) for weight in layer.weights])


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
