import runpy
from pathlib import Path

import numpy as np
import pytest
from keras import layers
from numpy.testing import assert_allclose
from reference import randomize

import keras_dmn

BASELINE = Path(__file__).parents[1] / "benchmarks" / "baseline.py"


def copy_gru(ours, theirs):
    """Keras's gates are in another order, and its update gate is the share of the old state."""

    def rearranged(weight):
        reset, update, candidate = np.split(weight.numpy(), 3, -1)
        return np.concatenate([-update, reset, candidate], -1)

    kernel, bias = map(rearranged, ours.project.weights)
    theirs.set_weights(
        [kernel, rearranged(ours.rnn.cell.recurrent_kernel), np.stack([bias, 0 * bias])]
    )


@pytest.mark.filterwarnings("ignore:.*does not support masking")
def test_the_baseline_computes_what_dmn_plus_does_with_its_weights():
    build_baseline = runpy.run_path(str(BASELINE))["build_baseline"]
    model, baseline = keras_dmn.DMNPlus(vocabulary_size=9, units=6), build_baseline(9, 9, units=6)
    randomize(model, np.random.default_rng(0))

    def ours(kind):
        return next(layer for layer in model.layers if isinstance(layer, kind))

    def theirs(kind):
        return [layer for layer in baseline.layers if type(layer) is kind]

    fusion, memory = ours(keras_dmn.layers.InputFusion), ours(keras_dmn.layers.EpisodicMemory)
    theirs(layers.Embedding)[0].set_weights(model.get_layer("embedding").get_weights())
    copy_gru(fusion.forward_gru, theirs(layers.Bidirectional)[0].forward_layer)
    copy_gru(fusion.backward_gru, theirs(layers.Bidirectional)[0].backward_layer)
    copy_gru(model.get_layer("question_gru").gru, theirs(layers.GRU)[0])
    cell = theirs(layers.RNN)[0].cell
    cell.set_weights(
        memory.episode_cell().project.get_weights() + memory.attention_gru.get_weights()
    )
    hidden, score, *updates, classifier = sorted(theirs(layers.Dense), key=creation_order)
    asked, remembered = (np.split(p.kernel, 2) for p in (memory.from_question, memory.from_memory))
    kernel = np.concatenate([asked[0], remembered[0], asked[1], remembered[1]])
    hidden.set_weights([kernel, memory.from_question.bias])
    score.set_weights([memory.score.kernel, np.zeros(1)])
    for a, b in zip(
        [*memory.updates, model.decoder.classifier], [*updates, classifier], strict=True
    ):
        b.set_weights(a.get_weights())

    batch = {
        "story": np.array([[[1, 2, 3], [4, 5, 0], [6, 1, 0]], [[7, 8, 0], [2, 0, 0], [0, 0, 0]]]),
        "question": np.array([[3, 1, 4], [2, 7, 0]]),
    }
    _, logits, _ = model.decoder.score(model(batch)["state"], np.ones((2, 1), "int32"))
    assert_allclose(baseline(batch)[:, 1:], logits[:, 0, 1:], atol=1e-4)
    assert np.ptp(logits[:, 0, 1:]) > 0.5


def creation_order(layer):
    return int(layer.name.partition("_")[2] or 0)
