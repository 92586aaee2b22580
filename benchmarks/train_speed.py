"""Times a training run on bAbI task 2, ours against the stock-layer DMN+ in baseline.py.

Each side runs in a process of its own on the same examples and window. Ours has the environment
that the `keras-dmn` command sets, and the baseline has TensorFlow's defaults. An epoch includes its
validation, and a whole run includes reading the data, building and tracing.
"""

import argparse
import json
import statistics
import sys
import time

from common import in_new_process

from keras_dmn_cli import environment

DATA = "babi/en-10k_qa2"
WINDOW, BATCH_SIZE = 70, 128
SIDES = ["linked-dmn", "dmn-plus", "baseline"]


def train_ours(model_name, train, validation, epochs, callbacks):
    import keras_dmn
    from keras_dmn.models.catalogue import MODELS

    model = MODELS[model_name](keras_dmn.Preprocessor.from_data(train), max_sentences=WINDOW)
    return model.fit(
        train, validation_data=validation, epochs=epochs, callbacks=callbacks, verbose=0
    )


def train_baseline(train, validation, epochs, callbacks, seed):
    import numpy as np
    import tensorflow as tf
    from baseline import build_baseline, shuffled_batches

    import keras_dmn
    from keras_dmn.data.prefetching import prefetched

    preprocessor = keras_dmn.Preprocessor.from_data(train)
    rng = np.random.default_rng(seed)

    def batches(examples):
        encoded = preprocessor.encode_all(examples, WINDOW)
        story, question, answer = (tf.TensorSpec([None] * rank, tf.int32) for rank in (3, 2, 1))
        dataset = tf.data.Dataset.from_generator(
            lambda: shuffled_batches(encoded, BATCH_SIZE, rng),
            output_signature=({"story": story, "question": question}, answer),
        )
        count = -(-len(encoded) // BATCH_SIZE)
        return prefetched(dataset.apply(tf.data.experimental.assert_cardinality(count)), 2)

    model = build_baseline(preprocessor.vocabulary_size, preprocessor.answer_words + 1)
    return model.fit(
        batches(train),
        validation_data=batches(validation),
        epochs=epochs,
        callbacks=callbacks,
        verbose=0,
    )


def measure(side, epochs, seed):
    if side != "baseline":
        environment.tune_for_small_models()
    import keras

    import keras_dmn

    train, validation = (keras_dmn.load(DATA, split) for split in ("train", "validation"))
    keras.utils.set_random_seed(seed)
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    start = time.perf_counter()
    if side == "baseline":
        history = train_baseline(train, validation, epochs, [clock], seed)
    else:
        history = train_ours(side, train, validation, epochs, [clock])
    return {
        "whole_run_seconds": time.perf_counter() - start,
        "first_epoch_seconds": ends[0] - start,
        "epoch_seconds": statistics.median(b - a for a, b in zip(ends, ends[1:], strict=False)),
        "best_validation_accuracy": max(history.history["val_accuracy"]),
        "validation_accuracy": [round(value, 4) for value in history.history["val_accuracy"]],
    }


def measure_in_new_process(side, arguments):
    print(f"Timing {side}.", file=sys.stderr)
    options = ["--side", side, "--epochs", str(arguments.epochs), "--seed", str(arguments.seed)]
    return in_new_process(__file__, *options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument("--epochs", type=int, default=20, help="at least 2 (default: 20)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--side", help="time only this model, or the baseline, in this process")
    arguments = parser.parse_args()
    if arguments.epochs < 2:
        parser.error("--epochs must be at least 2, because the first is not warm")
    if arguments.side:
        print(json.dumps(measure(arguments.side, arguments.epochs, arguments.seed)))
        return

    sides = {side: measure_in_new_process(side, arguments) for side in SIDES}
    baseline, ours = sides["baseline"], sides["dmn-plus"]
    speedups = {
        f"{span}_speedup": baseline[f"{span}_seconds"] / ours[f"{span}_seconds"]
        for span in ("epoch", "whole_run")
    }
    if arguments.json:
        print(json.dumps(speedups | {"epochs": arguments.epochs, **sides}))
        return
    print(f"{'':12}warm epoch  whole run  best validation accuracy")
    for side, figures in sides.items():
        print(
            f"{side:12}{figures['epoch_seconds']:8.1f} s {figures['whole_run_seconds']:8.0f} s"
            f"  {figures['best_validation_accuracy']:.1%}"
        )
    print("DMN+ against the baseline:", *(f"{k} {v:.1f}" for k, v in speedups.items()))


if __name__ == "__main__":
    main()
