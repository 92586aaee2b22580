"""Times a training run on bAbI task 2, ours against the stock-layer DMN+ in baseline.py.

Each side runs in a process of its own on the same examples and window. All have the settings that
the `keras-dmn` command gives its process. An epoch includes its validation, and a whole run
includes reading the data, building and tracing.
"""

import argparse
import json
import sys
import time

from common import in_new_process, print_table

from keras_dmn_cli import environment

DATA = "babi/en-10k_qa2"
WINDOW, BATCH_SIZE = 70, 128
SIDES = ["linked-dmn", "dmn-plus", "baseline", "baseline-by-length"]


def train_ours(model_name, train, validation, epochs, callbacks):
    import keras_dmn
    from keras_dmn.models.catalogue import MODELS

    model = MODELS[model_name](keras_dmn.Preprocessor.from_data(train), max_sentences=WINDOW)
    return model.fit(
        train, validation_data=validation, epochs=epochs, callbacks=callbacks, verbose=0
    )


def train_baseline(train, validation, epochs, callbacks, seed, by_length):
    import baseline
    import numpy as np
    import tensorflow as tf

    import keras_dmn
    from keras_dmn.data.prefetching import prefetched
    from keras_dmn.preprocessing.id_encoders import IdEncoder

    preprocessor = keras_dmn.Preprocessor.from_data(train)
    rng = np.random.default_rng(seed)

    def batches(examples):
        encoded = IdEncoder(preprocessor, WINDOW).encode_all(examples)
        story, question, answer = (tf.TensorSpec([None] * rank, tf.int32) for rank in (3, 2, 1))
        dataset = tf.data.Dataset.from_generator(
            lambda: baseline.batches(encoded, BATCH_SIZE, rng, by_length),
            output_signature=({"story": story, "question": question}, answer),
        )
        count = sum(1 for _ in baseline.batches(encoded, BATCH_SIZE, rng, by_length))
        return prefetched(dataset.apply(tf.data.experimental.assert_cardinality(count)), 2)

    model = baseline.build_baseline(preprocessor.vocabulary_size, preprocessor.answer_words + 1)
    return model.fit(
        batches(train),
        validation_data=batches(validation),
        epochs=epochs,
        callbacks=callbacks,
        verbose=0,
    )


def measure(side, epochs, seed):
    environment.tune_process()
    import keras
    import numpy as np

    import keras_dmn

    train, validation = (keras_dmn.load(DATA, split) for split in ("train", "validation"))
    keras.utils.set_random_seed(seed)
    ends = []
    clock = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: ends.append((time.perf_counter(), time.process_time()))
    )
    start = time.perf_counter()
    if side.startswith("baseline"):
        history = train_baseline(train, validation, epochs, [clock], seed, side != "baseline")
    else:
        history = train_ours(side, train, validation, epochs, [clock])
    seconds, cpu_seconds = np.median(np.diff(ends, axis=0), 0)
    return {
        "whole_run_seconds": time.perf_counter() - start,
        "first_epoch_seconds": ends[0][0] - start,
        "epoch_seconds": seconds,
        "epoch_cpu_seconds": cpu_seconds,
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
    names = ["epoch_seconds", "epoch_cpu_seconds", "whole_run_seconds"]
    rows = [
        [
            side,
            *(f"{found[name]:.1f}" for name in names),
            f"{found['best_validation_accuracy']:.1%}",
        ]
        for side, found in sides.items()
    ]
    print_table(["Side", "Warm epoch", "Its CPU seconds", "Whole run", "Best accuracy"], rows)
    print("DMN+ against the baseline:", *(f"{k} {v:.1f}" for k, v in speedups.items()))


if __name__ == "__main__":
    main()
