"""Times DMN+ and LinkedDMN against the stock-layer baseline, in float32 and in mixed precision.

    python benchmarks/gpu_speed.py prepare qa2.npz     needs TensorFlow
    python benchmarks/gpu_speed.py run qa2.npz         runs on any Keras backend

Every side gets the same batches. Stories of similar length are batched together and padded to one
of a few shapes, because XLA compiles once for each.
"""

import argparse
import json
import statistics
import time

import keras
import numpy as np
from baseline import build_baseline

import keras_dmn

WINDOW, BATCH_SIZE = 70, 128
PADDED_LENGTHS = np.array([16, 32, WINDOW])


def prepare(path, data):
    examples = keras_dmn.load(data, "train")
    preprocessor = keras_dmn.Preprocessor.from_data(examples)
    (batch,) = preprocessor.batches(examples, len(examples), WINDOW).as_numpy_iterator()
    np.savez_compressed(path, **batch)


def make_batches(arrays):
    lengths = arrays["story"].any(2).sum(1)
    order = np.argsort(lengths, kind="stable")[len(lengths) % BATCH_SIZE :]
    batches = []
    for rows in np.random.default_rng(0).permutation(order.reshape(-1, BATCH_SIZE)):
        length = PADDED_LENGTHS[np.searchsorted(PADDED_LENGTHS, lengths[rows].max())]
        inputs = {"story": arrays["story"][rows, :length], "question": arrays["question"][rows]}
        batches.append((inputs, arrays["answer"][rows, 0]))
    return batches


class Batches(keras.utils.PyDataset):
    def __init__(self, batches):
        super().__init__()
        self.batches = batches

    def __len__(self):
        return len(self.batches)

    def __getitem__(self, number):
        return self.batches[number]


def measure(side, policy, batches, size, epochs):
    keras.config.set_dtype_policy(policy)
    keras.utils.set_random_seed(0)
    if side == "baseline":
        model = build_baseline(size, size, jit_compile=keras.backend.backend() == "jax")
    else:
        model = getattr(keras_dmn, side)(vocabulary_size=size)
    ends = [time.perf_counter()]
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    history = model.fit(Batches(batches), epochs=epochs, callbacks=[clock], verbose=0).history
    first, *warm = np.diff(ends)
    return {
        "first_epoch_seconds": round(first, 2),
        "epoch_seconds": round(statistics.median(warm), 2),
        "training_accuracy": round(history["accuracy"][-1], 3),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["prepare", "run"])
    parser.add_argument("file", help="the prepared batches")
    parser.add_argument("--data", default="babi/en-10k_qa2", help="default: %(default)s")
    parser.add_argument("--epochs", type=int, default=5, help="at least 2 (default: 5)")
    parser.add_argument("--policies", nargs="+", default=["float32", "mixed_float16"])
    arguments = parser.parse_args()
    if arguments.action == "prepare":
        prepare(arguments.file, arguments.data)
        return
    arrays = dict(np.load(arguments.file))
    batches, size = make_batches(arrays), int(max(ids.max() for ids in arrays.values())) + 1
    for side in ("baseline", "DMNPlus", "LinkedDMN"):
        for policy in arguments.policies:
            figures = measure(side, policy, batches, size, arguments.epochs)
            print(json.dumps({"model": side, "policy": policy, **figures}), flush=True)


if __name__ == "__main__":
    main()
