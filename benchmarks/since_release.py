"""Compares this checkout's speed and peak memory with those of an earlier release.

Each side runs in a process of its own, with the thread, oneDNN and allocator settings of this
checkout's command. Needs Linux. To add a row, write a function like `answer` and list it in `ROWS`.
"""

import argparse
import compileall
import json
import os
import random
import re
import resource
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from common import print_table

CHECKOUT = Path(__file__).resolve().parent.parent
ENVIRONMENT = CHECKOUT / "keras_dmn_cli" / "environment.py"
ASK = ["ask", "babi-en", "--story", "Ada took the key. Ada went to the barn."]
ASK += ["--question", "Where is the key?"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # The peak of the whole process so far.


class Clock:
    def __init__(self):
        self._start = time.perf_counter(), time.process_time()

    def cost(self):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return Cost(
            time.perf_counter() - self._start[0], time.process_time() - self._start[1], peak
        )


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def warm_cost(function, repeats=300):
    for _ in range(20):
        function()
    costs = []
    for _ in range(repeats):
        clock = Clock()
        function()
        costs.append(clock.cost())
    return median(costs)


# The rows. Each runs with one side's package on the path, and returns its costs by name.


def answer(arguments):
    import keras_dmn

    model, (story, question) = keras_dmn.load_model("babi-en"), a_request()
    return {"One warm answer in Python": warm_cost(lambda: model.answer(story, question))}


def export(arguments):
    import tensorflow as tf

    folder = Path(tempfile.mkdtemp(dir=arguments.scratch))
    command_cost("-m", "keras_dmn_cli", "export", "babi-en", folder)
    served = tf.saved_model.load(folder / "1")
    story, question = (tf.constant([text]) for text in a_request())

    def serve():
        return served.signatures["serving_default"](story=story, question=question)[
            "answer"
        ].numpy()

    return {"One warm answer from the export": warm_cost(serve)}


def ask(arguments):
    commands = {
        "`keras-dmn ask babi-en`": ["-m", "keras_dmn_cli", *ASK],
        "`import tensorflow, keras`": ["-c", "import tensorflow, keras"],
    }
    command_cost("-m", "keras_dmn_cli", *ASK)  # Fills the system's cache of files.
    rounds = [[command_cost(*c) for c in commands.values()] for _ in range(arguments.repeats)]
    return dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))


def file(arguments):
    import keras
    from large_file import SMALL

    from keras_dmn_cli.arguments import build_parser
    from keras_dmn_cli.main import run

    name, costs = f"From {arguments.megabytes:g} MB of JSON Lines to", {}

    def first_step_ends(batch, logs):
        costs[f"{name} the first step's end"] = clock.cost()
        raise KeyboardInterrupt

    def fit(model, *args, callbacks=(), **kwargs):
        watch = keras.callbacks.LambdaCallback(
            on_train_begin=lambda logs: costs.update(
                {f"{name} the start of training": clock.cost()}
            ),
            on_train_batch_end=first_step_ends,
        )
        return keras_fit(model, *args, callbacks=[*callbacks, watch], **kwargs)

    keras_fit, keras.Model.fit = keras.Model.fit, fit
    flags = [stories_path(arguments), *SMALL, "--out", tempfile.mkdtemp(dir=arguments.scratch)]
    clock = Clock()
    try:
        run(build_parser().parse_args(["train", *map(str, flags)]))
    except KeyboardInterrupt:
        return costs
    raise SystemExit("Training did not start.")


def training(arguments):
    import keras

    import keras_dmn

    train, validation = (keras_dmn.load("babi/en-10k_qa2", s) for s in ("train", "validation"))
    model, steps, epochs = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(train)), [], []
    clocks = [Clock()]
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: steps or steps.append(clocks[0].cost()),
        on_epoch_begin=lambda epoch, logs: clocks.append(Clock()),
        on_epoch_end=lambda epoch, logs: epochs.append(clocks[-1].cost()),
    )
    model.fit(train, validation_data=validation, epochs=6, callbacks=[watch], verbose=0)
    return {
        "A warm epoch of DMN+ on task 2": median(epochs[1:]),
        "From its `fit` to the first step's end": steps[0],
    }


def all_tasks(arguments):
    import keras

    import keras_dmn

    def stop_if_reached(epoch, logs):
        model.stop_training = logs["val_accuracy"] > 0.995

    train, validation = (keras_dmn.load("babi/en-10k_all", s) for s in ("train", "validation"))
    keras.utils.set_random_seed(0)
    clock, watch = Clock(), keras.callbacks.LambdaCallback(on_epoch_end=stop_if_reached)
    model = keras_dmn.LinkedDMN(keras_dmn.Preprocessor.from_data(train))
    model.fit(train, validation_data=validation, epochs=None, callbacks=[watch], verbose=0)
    if not model.stop_training:
        raise SystemExit("The error did not fall under 0.5%.")
    return {"LinkedDMN on all 20 tasks, to a validation error under 0.5%": clock.cost()}


ROWS = {row.__name__: row for row in (training, all_tasks, answer, export, ask, file)}


def a_request():
    """Returns a story of 20 sentences in the manner of bAbI's task 2, and its question."""
    rng = random.Random(0)
    people, places = ["Mary", "John", "Sandra"], ["garden", "office", "kitchen", "hallway"]
    moves = [f"{rng.choice(people)} went to the {rng.choice(places)}." for _ in range(19)]
    return "\n".join(["Mary picked up the milk there.", *moves]), "Where is the milk?"


def command_cost(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024)


def stories_path(arguments):
    return arguments.scratch / "stories.jsonl"


def write_varied_stories(path, megabytes, books):
    """Joins the halves of books' sentences at random, so that hardly any sentence comes twice."""
    text = " ".join(book.read_text("utf-8-sig") for book in sorted(books.rglob("*.txt")))
    sentences = [
        words for s in re.split(r"(?<=[.?!])\s", text) if 4 <= len(words := s.split()) < 40
    ]
    rng = random.Random(0)

    def sentence():
        first, second = rng.choices(sentences, k=2)
        return " ".join(first[: len(first) // 2] + second[len(second) // 2 :])

    with path.open("w") as lines:
        while lines.tell() < megabytes * 10**6:
            example = {"story": [sentence() for _ in range(20)], "question": sentence()}
            print(json.dumps(example | {"answer": rng.choice(["yes", "no"])}), file=lines)


def write_file(arguments):
    if arguments.books:
        write_varied_stories(stories_path(arguments), arguments.megabytes, arguments.books)
    else:
        script = (
            f"import large_file as f; f.write_stories(f.Path({str(stories_path(arguments))!r}),"
        )
        script += f" {arguments.megabytes})"
        in_folder(CHECKOUT, "-c", script)


def in_folder(folder, *arguments):
    """Runs Python with the package in `folder`, and returns what it prints."""
    path = os.pathsep.join(map(str, [folder, Path(__file__).resolve().parent]))
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def measure(row, folder, arguments):
    flags = ["--megabytes", arguments.megabytes, "--repeats", arguments.repeats]
    flags += ["--scratch", arguments.scratch]
    printed = in_folder(folder, Path(__file__).resolve(), folder, row, *flags)
    return {name: Cost(*cost) for name, cost in json.loads(printed.splitlines()[-1]).items()}


def table_row(name, released, now):
    def shown(seconds):
        return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.2f} ms"

    return [
        name,
        *(f"{shown(cost.seconds)} ({shown(cost.cpu_seconds)})" for cost in (released, now)),
        f"{released.seconds / now.seconds:.2f} ({released.cpu_seconds / now.cpu_seconds:.2f})",
        *(f"{cost.megabytes:.0f} MB" for cost in (released, now)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", type=Path, help="a folder with a checkout of the release")
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--megabytes", type=float, default=200, help="default: %(default)s")
    parser.add_argument(
        "--books", type=Path, help="a folder of .txt files, from which the file is made instead"
    )
    parser.add_argument("--repeats", type=int, default=5, help="of a command; default: %(default)s")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    runpy.run_path(str(ENVIRONMENT))["tune_process"]()
    if arguments.scratch:  # This process is one side of one row.
        print(json.dumps(ROWS[arguments.rows[0]](arguments)))
        return

    for folder in (arguments.released, CHECKOUT):  # An installed package has its bytecode.
        for package in ("keras_dmn", "keras_dmn_cli", "tfds_babi"):
            compileall.compile_dir(folder / package, quiet=1)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        arguments.scratch = Path(scratch)
        if "file" in arguments.rows:
            write_file(arguments)
        for row in arguments.rows:
            released, now = (
                measure(row, f, arguments) for f in (arguments.released.resolve(), CHECKOUT)
            )
            rows += [table_row(name, released[name], now[name]) for name in now]
    header = [
        "What",
        "Released (CPU)",
        "Now (CPU)",
        "Times as fast (CPU)",
        "Released peak",
        "Peak now",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
