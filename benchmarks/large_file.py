"""Measures the peak memory of an epoch of `train` on JSON Lines files of 200 MB and of 2 GB.

The files are made of the simulator's stories, joined so that each is different. The model is small,
because the data's size is what is tested. Needs Linux, and 4 GB in the temporary folder.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from common import keras_dmn_command, peak_megabytes

from keras_dmn.data.simulator import simulate

SMALL = ["--model", "dmn-plus", "--units", 8, "--passes", 1, "--epochs", 1]


def write_stories(path, megabytes):
    examples, rng = simulate(2000), random.Random(0)
    with path.open("w") as file:
        while file.tell() < megabytes * 10**6:
            parts = rng.choices(examples, k=8)
            story = [sentence for part in parts for sentence in part["story"]]
            print(json.dumps(parts[-1] | {"story": story, "supporting": []}), file=file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=[200, 2000])
    peaks = {}
    for megabytes in parser.parse_args().megabytes:
        with tempfile.TemporaryDirectory() as folder:
            write_stories(data := Path(folder, "stories.jsonl"), megabytes)
            command = keras_dmn_command("train", data, *SMALL, "--out", Path(folder, "run"))
            peaks[f"peak_mb_for_{megabytes}_mb"] = peak_megabytes(command)
    print(json.dumps(peaks))


if __name__ == "__main__":
    main()
