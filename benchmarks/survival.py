"""Kills `train` and `tune` at random moments, and watches a long search's memory. Needs Linux.

After each kill, every model file has to load. The killed work has to end with the same figures as
work that was left alone. A moment is drawn from the time after the command's first epoch, so that
start-up does not take all the kills.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from common import keras_dmn_command

import keras_dmn
from keras_dmn.data.simulator import simulate

SMALL = ["--model", "dmn-plus", "--units", 16, "--passes", 1, "--batch-size", 64]


def start(*arguments):
    command = keras_dmn_command(*arguments)
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def run_to_the_end(*arguments):
    process = start(*arguments)
    errors = process.communicate()[1]
    if process.returncode:
        raise SystemExit(errors)


def losses(folder):
    histories = sorted(folder.rglob("history.json"))
    return [[e["val_loss"] for e in json.loads(path.read_text())["epochs"]] for path in histories]


def kill_and_resume(arguments, kills, folder, rng):
    run_to_the_end(*arguments, "--out", folder / "whole")
    for _ in range(kills):
        process = start(*arguments, "--out", folder / "killed")
        if not any(line.lstrip().startswith("epoch") for line in process.stderr):
            raise SystemExit("The command ended before it could be killed.")
        time.sleep(rng.random())
        process.kill()
        process.communicate()
        for path in (folder / "killed").rglob("*.keras"):
            if not path.parent.name.startswith("."):  # A write that was never put in place.
                keras_dmn.load_model(path)
    run_to_the_end(*arguments, "--out", folder / "killed")
    return {"kills": kills, "same_result": losses(folder / "killed") == losses(folder / "whole")}


def watch_memory(arguments, folder):
    """Adds up the resident memory of the search and of its trial's process."""
    process = start(*arguments, "--out", folder)
    parent, first_trial, whole_search = psutil.Process(process.pid), 0, 0
    while process.poll() is None:
        try:
            used = sum(p.memory_info().rss for p in [parent, *parent.children(recursive=True)])
        except psutil.NoSuchProcess:
            continue
        whole_search = max(whole_search, used)
        if not (folder / "trial-1" / "scores.json").exists():
            first_trial = whole_search
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(process.stderr.read())
    return {"first_trial_mb": first_trial >> 20, "whole_search_mb": whole_search >> 20}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["train", "tune", "memory"])
    check, rng = parser.parse_args().check, random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        data, folder = Path(scratch, "stories.jsonl"), Path(scratch, "out")
        data.write_text("".join(json.dumps(example) + "\n" for example in simulate(600)))
        if check == "train":
            command = ["train", data, *SMALL, "--epochs", 150, "--patience", 150]
            result = kill_and_resume(command, 20, folder, rng)
        elif check == "tune":
            command = ["tune", data, *SMALL, "--epochs", 15, "--max-trials", 3]
            result = kill_and_resume(command, 5, folder, rng)
        else:
            command = ["tune", data, "--model", "dmn-plus", "--epochs", 1, "--max-trials", 20]
            result = watch_memory(command, folder)
    print(json.dumps({check: result}))


if __name__ == "__main__":
    main()
