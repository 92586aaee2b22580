"""What several test files need."""

import importlib.util
import io
import json
import os
import socket
import subprocess
import sys
import tarfile

import pytest
import tensorflow as tf

from keras_dmn.data.tables import tables

PARSER = "en_core_web_sm"
needs_parser = pytest.mark.skipif(
    not importlib.util.find_spec(PARSER), reason=f"{PARSER} is not installed"
)


def plain(dataset):
    """Returns a dataset's examples as dicts of Python values."""

    def convert(value):
        if isinstance(value, bytes):
            return value.decode()
        return [convert(item) for item in value] if hasattr(value, "__len__") else int(value)

    def rows(column):
        return column.to_list() if hasattr(column, "to_list") else column.numpy().tolist()

    if hasattr(dataset, "ragged_batch"):
        batches = dataset.ragged_batch(1000)
    else:
        batches = (table.columns for table in tables(dataset))
    return [
        dict(zip(batch, convert(example), strict=True))
        for batch in batches
        for example in zip(*map(rows, batch.values()), strict=True)
    ]


def served(path):
    """Returns a function that calls a SavedModel with lists of strings."""
    model = tf.saved_model.load(path)

    def serve(**texts):
        inputs = {name: tf.constant(values, tf.string) for name, values in texts.items()}
        return {k: v.numpy() for k, v in model.signatures["serving_default"](**inputs).items()}

    return serve


def weights_without_gradient(model, batch, answer=None):
    """Names the weights whose gradient is missing, zero or not finite. A penalty does not count."""
    with tf.GradientTape() as tape:
        loss = model.compute_loss(batch, answer, model(batch, training=True)) - sum(model.losses)
    gradients = tape.gradient(loss, model.trainable_weights, unconnected_gradients="zero")
    sizes = [tf.norm(tf.convert_to_tensor(gradient)) for gradient in gradients]
    pairs = zip(model.trainable_weights, sizes, strict=True)
    return [weight.path for weight, size in pairs if not 1e-9 < size < float("inf")]


def json_lines(examples):
    return "".join(json.dumps(example) + "\n" for example in examples)


def babi_text(stories, place):
    return "".join(
        f"1 Ada{n} ran to the {place}.\n2 Where is Ada{n}? \t{place}\t1\n"
        f"3 Ada{n} took the key.\n4 Where is the key?\t{place}\t3 1\n"
        for n in range(stories)
    )


def babi_archive():
    """Returns a .tar.gz with all 20 tasks, in which every answer names the file that it is in."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for folder, stories in [("en", 10), ("en-10k", 20)]:
            for task in range(1, 21):
                for part in ("train", "test"):
                    text = babi_text(stories, f"{folder}-{task}-{part}").encode()
                    member = tarfile.TarInfo(f"tasks_1-20_v1-2/{folder}/qa{task}_name_{part}.txt")
                    member.size = len(text)
                    archive.addfile(member, io.BytesIO(text))
    return buffer.getvalue()


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def start_command(*arguments, **variables):
    """Starts `keras-dmn` in a new process, with more environment variables."""
    return subprocess.Popen(
        [sys.executable, "-m", "keras_dmn_cli", *map(str, arguments)],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*processes):
    """Returns each process's standard output, once all have succeeded."""
    try:
        results = [process.communicate(timeout=900) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes), results
    return [output for output, _ in results]


def run_python(code, *arguments, **variables):
    """Returns what `code` prints in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
