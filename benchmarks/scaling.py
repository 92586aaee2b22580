"""Measures a training step on stories of 100 and of 1,000 sentences, with no window.

Memory is the peak of TensorFlow's own allocations during the step. With --epoch, this instead
measures the peak resident memory of the command over one epoch of all 20 tasks.
"""

import argparse
import json
import os
import tempfile

from common import in_new_process, keras_dmn_command, median_seconds, peak_megabytes

from keras_dmn_cli import environment

MODEL_NAMES = ["linked-dmn", "dmn-plus"]
BATCH_SIZE, WORDS, VOCABULARY_SIZE = 16, 6, 100


def measure_steps(model_name):
    environment.tune_process()
    os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "true"  # The default allocator keeps no peak.
    import numpy as np
    import tensorflow as tf

    from keras_dmn.models.catalogue import MODELS

    model = MODELS[model_name](vocabulary_size=VOCABULARY_SIZE, max_sentences=None)
    rng = np.random.default_rng(0)
    shapes = {"story": (None, None, None), "question": (None, None), "answer": (None, 1)}
    specs = {name: tf.TensorSpec(shape, tf.int32) for name, shape in shapes.items()}
    model.optimizer.build(model.trainable_variables)
    step = tf.function(model.train_step, input_signature=[specs])
    figures, batches = {}, {}
    for sentences in (100, 1000):
        sizes = {"story": (sentences, WORDS), "question": (WORDS,), "answer": (1,)}
        batches[sentences] = {
            name: tf.constant(rng.integers(1, VOCABULARY_SIZE, (BATCH_SIZE, *size)), tf.int32)
            for name, size in sizes.items()
        }
        tf.config.experimental.reset_memory_stats("CPU:0")
        step(batches[sentences])
        figures[f"mb_{sentences}"] = tf.config.experimental.get_memory_info("CPU:0")["peak"] / 2**20
    # The sizes take turns, so that a slow spell of the machine falls on both.
    rounds = [[median_seconds(lambda b=b: step(b), 1) for b in batches.values()] for _ in range(9)]
    figures["ms_100"], figures["ms_1000"] = 1000 * np.median(rounds, 0)
    figures["time_ratio"] = figures["ms_1000"] / figures["ms_100"]
    figures["memory_ratio"] = figures["mb_1000"] / figures["mb_100"]
    return {name: round(value, 1) for name, value in figures.items()}


def measure_epoch(model_name):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--model", model_name, "--epochs", 1, "--out", folder]
        return {"peak_mb": peak_megabytes(keras_dmn_command("train", "babi/en-10k_all", *flags))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epoch", action="store_true")
    parser.add_argument("--model", choices=MODEL_NAMES, help="default: each, in its own process")
    arguments = parser.parse_args()
    if arguments.model:
        print(json.dumps((measure_epoch if arguments.epoch else measure_steps)(arguments.model)))
        return
    flags = ["--epoch"] * arguments.epoch
    print(json.dumps({m: in_new_process(__file__, "--model", m, *flags) for m in MODEL_NAMES}))


if __name__ == "__main__":
    main()
