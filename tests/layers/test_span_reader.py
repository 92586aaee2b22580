import io
import math
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file
from tiny_reader import BLOCKS, HEADS, MAX_TOKENS, block_names, write_tiny_reader

from keras_dmn.layers.span_reader import SpanReader
from keras_dmn.pretrained import find_reader

IDS = np.array([[5, 9, 0, 0, 7, 30, 2], [0, 8, 8, 41, 6, 0, 0], [0] * 7], "int32")
SEGMENTS = np.array([[0, 0, 0, 1, 1, 1, 1]] * 3, "int32")
MASK = IDS > 0


@pytest.fixture
def checkpoint(tmp_path):
    return find_reader(write_tiny_reader(tmp_path / "reader"))


def equations(weights, kind, ids, segments):
    """One row without padding, in float64."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def table(name):
        return weights[f"{kind}.embeddings.{name}_embeddings.weight"].astype("float64")

    x = table("word")[ids] + table("position")[np.arange(len(ids)) + 2 * (kind == "roberta")]
    if kind != "distilbert":
        x += table("token_type")[segments if kind == "bert" else 0]
    x = norm(f"{kind}.embeddings.LayerNorm", x)
    for index in range(BLOCKS):
        *projections, mix, first, widen, narrow, second = block_names(kind, index)
        heads = []
        for q, k, v in zip(*(np.split(dense(p, x), HEADS, 1) for p in projections), strict=True):
            scores = np.exp(q @ k.T / math.sqrt(q.shape[1]))
            heads.append(scores / scores.sum(1, keepdims=True) @ v)
        x = norm(first, x + dense(mix, np.hstack(heads)))
        inner = dense(widen, x)
        inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(second, x + dense(narrow, inner))
    return dense("qa_outputs", x)


def disturb(reader):
    rng = np.random.default_rng(0)
    for weight in reader.trainable_weights:
        weight.assign(rng.normal(0, 0.1, weight.shape))
    return reader


def model_of(reader):
    ids, segments = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    return keras.Model([ids, segments], reader(ids, segments, mask=ids > 0))


@pytest.mark.parametrize("kind", ["roberta", "bert", "distilbert"])
def test_follows_the_equations_wherever_the_padding_stands(kind, tmp_path):
    reader = disturb(find_reader(write_tiny_reader(tmp_path, kind)).layer(adapted_blocks=1))
    weights = load_file(tmp_path / "model.safetensors")
    top, names = reader.encoder[-1], block_names(kind, BLOCKS - 1)
    changed = {names[0]: top.query, names[2]: top.value, names[3]: top.mix}
    for name, layer in (changed | {"qa_outputs": reader.head}).items():
        weights[f"{name}.weight"] = np.array(layer.kernel).T  # As Keras merges the adapters.
    weights["qa_outputs.bias"] = reader.head.bias.numpy()

    logits = reader(IDS, SEGMENTS, mask=MASK).numpy()
    for row, real in enumerate(MASK[:2]):
        expected = equations(weights, kind, IDS[row, real], SEGMENTS[row, real])
        np.testing.assert_allclose(logits[row, real], expected, atol=2e-5)
    assert (logits[~MASK] < -1e4).all()
    assert reader.max_tokens == MAX_TOKENS


@pytest.mark.parametrize("xla", [False, True])
def test_runs_in_a_graph_with_unknown_shapes(checkpoint, xla):
    reader = checkpoint.layer()
    graph = tf.function(
        lambda ids, segments: reader(ids, segments, mask=ids > 0),
        input_signature=[tf.TensorSpec([None, None], tf.int32)] * 2,
        jit_compile=xla,
    )
    np.testing.assert_allclose(graph(IDS, SEGMENTS), reader(IDS, SEGMENTS, mask=MASK), atol=1e-5)


@pytest.mark.parametrize("rank, blocks, adapters", [(8, None, 12), (2, 1, 6), (0, None, 0)])
def test_only_adapters_and_the_head_train(checkpoint, rank, blocks, adapters):
    reader = checkpoint.layer(rank, blocks)
    reader.trainable = False
    reader.trainable = True
    assert len(reader.trainable_weights) == adapters + 2
    lowest = disturb(reader).encoder[0].widen.bias.value
    with tf.GradientTape() as tape:
        tape.watch(lowest)
        loss = tf.reduce_sum(reader(IDS, SEGMENTS))
    below, *gradients = tape.gradient(loss, [lowest, *reader.trainable_weights])
    assert all(np.any(gradient) for gradient in gradients)
    assert (below is not None) == (adapters == 12)


def test_a_file_holds_and_restores_only_what_trains(checkpoint, tmp_path):
    model, path = model_of(disturb(checkpoint.layer())), tmp_path / "model.keras"
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        stored, names = h5py.File(io.BytesIO(archive.read("model.weights.h5"))), []
    stored.visit(names.append)
    size = sum(stored[name].size for name in names if isinstance(stored[name], h5py.Dataset))
    assert size == sum(math.prod(weight.shape) for weight in model.trainable_weights)

    fresh = model_of(checkpoint.layer())
    fresh.load_weights(path)
    np.testing.assert_array_equal(fresh([IDS, SEGMENTS]), model([IDS, SEGMENTS]))
    assert keras.saving.load_model(path).layers[-1].get_config() == model.layers[-1].get_config()
    with pytest.raises(ValueError, match="must hold the adapters"):
        model_of(checkpoint.layer(adapted_blocks=1)).load_weights(path)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_stays_close(checkpoint, policy):
    exact, mixed = disturb(checkpoint.layer()), disturb(checkpoint.layer(dtype=policy))
    with tf.GradientTape() as tape:
        logits = mixed(IDS, SEGMENTS, mask=MASK)
    assert logits.dtype == tf.float32
    np.testing.assert_allclose(logits, exact(IDS, SEGMENTS, mask=MASK), atol=0.1)
    assert all(np.isfinite(each).all() for each in tape.gradient(logits, mixed.trainable_weights))


@pytest.mark.parametrize("wrong", [{"heads": 3}, {"lora_rank": -1}, {"adapted_blocks": 0.5}])
def test_errors_state_the_value(wrong):
    sizes = {"vocabulary_size": 9, "width": 8, "blocks": 1, "heads": 2, "inner_size": 8}
    with pytest.raises(ValueError, match="Received: {}={}".format(*[*wrong.items()][0])):
        SpanReader(**sizes | wrong)
