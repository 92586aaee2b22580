"""Trains a model on each bAbI task, restarts by validation loss, and writes the table.

Each finished try is a line in benchmarks/records/ROW.jsonl, and an unfinished one is a run folder
under --out, so the same command goes on after an interruption. Start it once for each core: the
processes share the work. With --max-tries 0 it only writes the table.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import filelock
from common import in_new_process, print_table

from keras_dmn_cli import environment

# Published test errors in %, for tasks 1 to 20.
DMN_PLUS = [0, 0.3, 1.1, 0, 0.5, 0, 2.4, 0, 0, 0, 0, 0, 0, 0.2, 0, 45.3, 4.2, 2.1, 0, 0]
DMN = [0, 1.8, 4.8, 0, 0.7, 0, 3.1, 3.5, 0, 2.5, 0.1, 0, 0.2, 0, 0, 0.6, 40.4, 4.7, 65.5, 0]


class Row(NamedTuple):
    model: str
    options: dict
    tries: int = 3
    tasks: Sequence[int] = range(1, 21)
    folder: str = "en-10k"
    published: Sequence[float] = DMN_PLUS
    run: dict = {}  # Settings of the run, where they are not the command's defaults.


MODERN, SUMMED = {"recipe": "modern"}, {"episode": "weighted_sum", "update": "gru"}
PAPER, SUPERVISED = {"patience": 20}, {"supervise_gates": True, "units": 32}
SUPERVISED_MODERN = MODERN | SUPERVISED | {"units": 48, "dropout": 0.1}
STEP_TASKS, DEPTH_TASKS = [2, 3, 17], [3, 16]
ROWS = {
    "dmn": Row("dmn", SUPERVISED, 10, folder="en", published=DMN, run={"epochs": 40}),
    "dmn-modern": Row("dmn", SUPERVISED_MODERN, 3, folder="en", published=DMN, run={"epochs": 200}),
    "dmn-plus": Row("dmn-plus", {}, 10, run=PAPER),
    "dmn-plus-by-accuracy": Row("dmn-plus", {}, 10, run=PAPER | {"best_by": "accuracy"}),
    "dmn-plus-modern": Row("dmn-plus", MODERN),
    "tree-dmn": Row("tree-dmn", {}, 10, run=PAPER),
    "tree-dmn-depth-1": Row("tree-dmn", {"max_tree_depth": 1}, 10, DEPTH_TASKS, run=PAPER),
    "tree-dmn-modern": Row("tree-dmn", MODERN),
    "tree-dmn-modern-depth-1": Row("tree-dmn", MODERN | {"max_tree_depth": 1}, 3, DEPTH_TASKS),
    "tree-dmn-modern-depth-2": Row("tree-dmn", MODERN | {"max_tree_depth": 2}, 3, DEPTH_TASKS),
    # The paper's steps from DMN to DMN+.
    "step-dmn": Row(
        "dmn-plus", MODERN | SUMMED | {"sentence_encoder": "gru", "fusion": None}, 1, STEP_TASKS
    ),
    "step-dmn2": Row("dmn-plus", MODERN | SUMMED, 1, STEP_TASKS),
    "step-dmn3": Row("dmn-plus", MODERN | {"update": "gru"}, 1, STEP_TASKS),
}
CLOSE_ENOUGH, TASK_3_WINDOW = 0.5, 130
# DMN+'s paper gives no L2 strength, and no one value suits every task.
L2_STRENGTHS = [3e-4, 1e-5, 1e-4, 6e-4, 3e-5]


def run_try(row, task, seed, l2, path):
    environment.tune_process()
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    import keras

    import keras_dmn
    from keras_dmn.runs import run
    from keras_dmn.runs.evaluation import score_by_task
    from keras_dmn.runs.run_folder import RunFolder
    from keras_dmn.runs.run_settings import RunSettings

    model, options = ROWS[row][:2]
    data = f"babi/{ROWS[row].folder}_qa{task}"
    if "patience" in ROWS[row].run:  # The paper's recipe.
        options = options | {"l2": l2}
    if model != "dmn" and task == 3:
        options = options | {"max_sentences": TASK_3_WINDOW}
    folder, clock = RunFolder(path / "run"), path / "cpu_seconds"
    seconds_before = float(clock.read_text()) if clock.is_file() else 0

    class Watch(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            clock.write_text(str(seconds_before + time.process_time()))

    if not folder.is_finished():
        settings = RunSettings(model, [data], seed=seed, model_options=options, **ROWS[row].run)
        run.train(settings, folder, callbacks=[Watch()])
    folder.steps = folder.saved_steps()
    best, trained = folder.best_epoch, keras_dmn.load_model(folder.path)
    scores = score_by_task(trained, keras_dmn.load(data, "test"))
    return {
        "task": task,
        "seed": seed,
        "commit": subprocess.getoutput("git rev-parse --short HEAD"),
        "epochs": len(folder.steps),
        "best_epoch": best["epoch"],
        "best_by": ROWS[row].run.get("best_by", "loss"),
        "validation_loss": round(best["val_loss"], 5),
        "l2": options.get("l2", 0),
        "penalty": round(best.get("penalty", 0), 5),
        "validation_error": round(100 - 100 * best["val_accuracy"], 1),
        "test_error": round(100 - 100 * scores["accuracy"], 1),
        "supporting_found": round(100 * scores["supporting_found"], 1),
        "cpu_seconds": round(seconds_before + time.process_time()),
    }


def read_tries(path):
    tries = {task: [] for task in range(1, 21)}
    for line in path.read_text().splitlines() if path.is_file() else []:
        record = json.loads(line)
        tries[record["task"]].append(record)
    return tries


def chosen(tries):
    """The L2 penalty is part of the loss, and is taken out so that strengths can be compared."""

    def rank(record):
        error = record["validation_error"] if record.get("best_by") == "accuracy" else 0
        return error, record["validation_loss"] - record.get("penalty", 0)

    return min(tries, key=rank)


def l2_strength(seed, tries):
    """Each strength gets one try, and the best of them gets the rest."""
    if seed < len(L2_STRENGTHS):
        return L2_STRENGTHS[seed]
    return chosen(tries).get("l2", L2_STRENGTHS[0]) if tries else L2_STRENGTHS[0]


def is_close_enough(tries, published):
    return bool(tries) and round(chosen(tries)["validation_error"] - published, 1) <= CLOSE_ENOUGH


def train_missing(arguments, records):
    """Gives every task its first try before any gets a second. A try's seed is its number."""
    row, published = arguments.row, ROWS[arguments.row].published
    for seed in range(ROWS[row].tries if arguments.max_tries is None else arguments.max_tries):
        for task in arguments.tasks or ROWS[row].tasks:
            path = arguments.out / f"{row}-qa{task}-seed{seed}"
            try:
                with filelock.FileLock(f"{path}.lock", blocking=False):
                    tries = read_tries(records)[task]
                    is_done = any(record["seed"] == seed for record in tries)
                    if is_done or is_close_enough(tries, published[task - 1]):
                        continue
                    l2 = l2_strength(seed, tries)
                    record = in_new_process(__file__, row, "--one", task, seed, l2, path)
                    with records.open("a") as file:
                        print(json.dumps(record), file=file)
                    print(row, record, file=sys.stderr)
                    if not arguments.keep_runs:
                        shutil.rmtree(path)
            except filelock.Timeout:
                continue  # Another process has this try.


def write_table(records, row):
    rows, errors, minutes, published = [], [], 0, row.published
    for task, tries in read_tries(records).items():
        if not tries:
            continue
        best, spent = chosen(tries), sum(record["cpu_seconds"] for record in tries) / 60
        is_cut_short = len(tries) < row.tries and not is_close_enough(tries, published[task - 1])
        figures = [best["test_error"], published[task - 1], best["validation_error"], best["seed"]]
        rows.append([task, *figures, f"{len(tries)}{'+' * is_cut_short}", f"{spent:.0f}"])
        errors.append(figures[:2])
        minutes += spent
    if rows:
        means = [f"{statistics.mean(column):.2f}" for column in zip(*errors, strict=True)]
        rows.append([f"Mean of {len(rows)}", *means, "", "", "", f"{minutes:.0f}"])
    header = ["Task", "Test error", "Published", "Validation error", "Seed", "Tries", "CPU minutes"]
    print_table(header, rows)
    print("\n+ marks a task whose restarts were cut short.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("row", choices=ROWS)
    add(
        "--tasks", type=int, nargs="+", choices=range(1, 21), metavar="N", help="default: the row's"
    )
    add("--max-tries", type=int, help="for each task (default: the row's)")
    add("--out", type=Path, default="reproduce", help="for the runs (default: %(default)s)")
    add("--records", type=Path, default=Path(__file__).parent / "records", help="their folder")
    add("--keep-runs", action="store_true", help="keep the folder of a finished try")
    add("--one", nargs=4, metavar=("TASK", "SEED", "L2", "DIR"), help="run only this try, here")
    arguments = parser.parse_args()
    if arguments.one:
        task, seed, l2, path = arguments.one
        print(json.dumps(run_try(arguments.row, int(task), int(seed), float(l2), Path(path))))
        return
    for folder in (arguments.out, arguments.records):
        folder.mkdir(parents=True, exist_ok=True)
    records = arguments.records / f"{arguments.row}.jsonl"
    train_missing(arguments, records)
    write_table(records, ROWS[arguments.row])


if __name__ == "__main__":
    main()
