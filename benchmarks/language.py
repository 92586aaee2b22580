"""Trains and tests on sentiment, tagging and translation, apart and in one model with bAbI.

DATA is a folder that holds, at any depth, SST's train.txt, dev.txt and test.txt, UD English EWT's
three CoNLL-U files, and Tatoeba's fra.txt. Each row is a `keras-dmn train` in a folder under --out,
so the same command goes on after an interruption. It prints `keras-dmn evaluate`'s table.
The rows sst2 and sst5 need spaCy's pipeline en_core_web_lg.
"""

import argparse
import subprocess
import sys
import zlib
from pathlib import Path

from common import keras_dmn_command

LONGEST_SENTENCE, HELD_OUT_ONE_IN = 12, 100
SENTIMENT = ["--embeddings", "en_core_web_lg", "--freeze-embeddings", "--max-vocabulary", 50_000]
SENTIMENT += ["--passes", 2, "--dropout", 0.4, "--recipe", "modern", "--best-by", "accuracy"]
SENTIMENT += ["--batch-size", 128, "--learning-rate", 0.002, "--epochs", 6]
TRANSLATION = ["--max-vocabulary", 12_000, "--units", 128, "--passes", 1, "--dropout", 0.1]
TRANSLATION += ["--keep-punctuation", "--batch-size", 64, "--epochs", 4]
JOINT = ["--model", "linked-dmn", "--attending-decoder", "--dropout", 0.15]
JOINT += ["--max-vocabulary", 24_000, "--keep-punctuation"]
ROWS = ["sst2", "sst5", "ewt", "translation", "joint"]
ROWS += [f"alone-{task}" for task in ("babi", "sst", "ewt", "translation")]


def split_pairs(source, folder):
    """Holds English sentences out with all their translations, 1% each to validate and to test."""
    lines = [[] for _ in range(3)]
    for line in source.read_text("utf-8").splitlines(keepends=True):
        english, french = line.split("\t")[:2]
        if max(len(english.split()), len(french.split())) <= LONGEST_SENTENCE:
            letters = "".join(filter(str.isalnum, english.lower()))
            lines[{0: 1, 1: 2}.get(zlib.crc32(letters.encode()) % HELD_OUT_ONE_IN, 0)].append(line)
    return write_splits(folder, "french.txt", map("".join, lines))


def write_splits(folder, name, texts):
    """Gives all three files one name, which is their task's, so that validation can steer."""
    paths = [folder / split / name for split in ("train", "validation", "test")]
    for path, text in zip(paths, texts, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return paths


def prepare(data, folder):
    """Returns the training, validation and test data of each task."""

    def find(name):
        return next(data.rglob(name), None) or sys.exit(f"{data} has no {name}")

    def read(pattern):
        return [find(pattern.format(s)).read_text("utf-8") for s in ("train", "dev", "test")]

    return {
        "babi": ["babi/en-10k_all"] * 3,
        "sst": write_splits(folder, "sentiment.txt", read("{}.txt")),
        "ewt": write_splits(folder, "tags.conllu", read("en_ewt-ud-{}.conllu")),
        "translation": split_pairs(find("fra.txt"), folder),
    }


def plan(row, tasks):
    """Returns the tasks of a row, its flags for reading, and its flags for training."""
    if row.startswith("sst"):
        return ["sst"], ["--classes", row[-1]], SENTIMENT
    if row in ("ewt", "translation"):
        return [row], [], TRANSLATION if row == "translation" else []
    return list(tasks) if row == "joint" else [row.partition("-")[2]], [], JOINT


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("rows", metavar="ROW", nargs="+", choices=ROWS, help=", ".join(ROWS))
    parser.add_argument("--out", type=Path, default="language", help="default: %(default)s")
    arguments = parser.parse_args()
    tasks = prepare(arguments.data, arguments.out / "data")
    for row in arguments.rows:
        names, reading, training = plan(row, tasks)
        train, validation, test = zip(*(tasks[name] for name in names), strict=True)
        # The tagger is trained as a first command would be, with no flag.
        training = training + [f"--validation={v}" for v in validation if row != "ewt"]
        run = arguments.out / row
        if not (run / "model.keras").is_file() or any(run.glob("checkpoint-*")):
            command = keras_dmn_command("train", *train, *reading, *training, "--out", run)
            subprocess.run(command, check=True)
        subprocess.run(keras_dmn_command("evaluate", run, *test, *reading), check=True)


if __name__ == "__main__":
    main()
