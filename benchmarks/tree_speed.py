"""Times the batched TreeLSTM against one tree at a time, and TreeDMN against DMN+.

The first takes a forward and a backward pass over a CoNLL-U file's sentences, with both sides in a
`tf.function`. One tree at a time is timed in two ways: word by word, as a recursive TreeLSTM goes,
and by calling our layer for each sentence. The second takes warm epochs of bAbI's task 2.
"""

import argparse
import json
from pathlib import Path

from common import in_new_process, median_seconds

from keras_dmn_cli import environment

environment.tune_process()

import numpy as np  # noqa: E402  The environment has to come first.
import tensorflow as tf  # noqa: E402

import keras_dmn  # noqa: E402

UNITS, BATCH_SIZE, BATCHES = 80, 256, 4


def children_first(heads):
    def depth(word):
        return 1 + depth(heads[word] - 1) if heads[word] else 0

    return sorted(range(len(heads)), key=depth, reverse=True)


def word_by_word(layer, words, heads, order):
    """Row 0 of `received` gets the root's state, and row n what word n's children hand up."""
    received = tf.zeros([tf.size(heads) + 1, 2 * UNITS])
    for word in order:
        own, parent = (tf.gather(words, [n]) for n in (word, tf.maximum(heads[word] - 1, 0)))
        children, kept = tf.split(tf.gather(received, [word + 1]), 2, -1)
        i, o, u = tf.split(layer.gates(tf.concat([own, children], -1)), 3, -1)
        c = tf.sigmoid(i) * tf.tanh(u) + kept
        h = tf.sigmoid(o) * tf.tanh(c)
        sent = tf.concat([h, layer.forget(tf.concat([parent, h], -1)) * c], -1)
        received = tf.tensor_scatter_nd_add(received, [[heads[word]]], sent)
    return received[0, :UNITS]


def with_gradients(layer, encode, *signature):
    @tf.function(input_signature=signature)
    def step(*inputs):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(encode(*inputs))
        return total, tape.gradient(total, layer.trainable_weights)

    return step


def time_layer(path):
    examples = keras_dmn.load(path).take(BATCH_SIZE * BATCHES)
    heads = [example["heads"][0].numpy().tolist() for example in examples]
    rng = np.random.default_rng(0)
    words = [tf.constant(rng.normal(size=(len(row), UNITS)), tf.float32) for row in heads]
    trees = [
        (w, tf.constant(h), tf.constant(children_first(h)))
        for w, h in zip(words, heads, strict=True)
    ]
    layer = keras_dmn.layers.TreeLSTM(UNITS)
    layer.build((None, None, UNITS))

    batches = []
    for start in range(0, len(heads), BATCH_SIZE):
        rows = tf.ragged.constant(heads[start : start + BATCH_SIZE])
        batches.append((rows.with_values(tf.concat(words[start : start + BATCH_SIZE], 0)), rows))
    ragged = (
        tf.RaggedTensorSpec([None, None, UNITS], ragged_rank=1),
        tf.RaggedTensorSpec([None, None], tf.int32),
    )
    one = tf.TensorSpec([None, UNITS]), *[tf.TensorSpec([None], tf.int32)] * 2
    sides = {
        "batched": (with_gradients(layer, layer, *ragged), batches),
        "word_by_word": (with_gradients(layer, lambda *t: word_by_word(layer, *t), *one), trees),
        "by_sentence": (
            with_gradients(layer, lambda w, h, _: layer(w[None], h[None]), *one),
            trees,
        ),
    }
    figures, totals = {"sentences": len(heads)}, []
    for side, (step, calls) in sides.items():

        def run(step=step, calls=calls):
            return sum(float(step(*inputs)[0]) for inputs in calls)

        totals.append(run())
        figures[f"{side}_ms"] = 1000 * median_seconds(run, 3)
        if side != "batched":
            figures[f"speedup_over_{side}"] = figures[f"{side}_ms"] / figures["batched_ms"]
    np.testing.assert_allclose(totals, totals[0], 1e-3, err_msg="The sides' results differ.")
    return figures


def time_epochs():
    script, figures = Path(__file__).with_name("train_speed.py"), {}
    for model in ("dmn-plus", "tree-dmn"):
        timed = in_new_process(script, "--side", model, "--epochs", 5)
        figures[f"{model}_epoch_seconds"] = timed["epoch_seconds"]
    plus, tree = figures.values()
    return figures | {"epoch_ratio": tree / plus}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conllu", help="such as en_ewt-ud-dev.conllu")
    figures = time_layer(parser.parse_args().conllu) | time_epochs()
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
