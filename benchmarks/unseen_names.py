"""Prints a model's error on each bAbI task, as it is and with every entity given a new name."""

import argparse
import random
import re

from common import print_table

import keras_dmn
from keras_dmn.runs.evaluation import score_by_task

PEOPLE = """antoine bernhard bill brian daniel emily fred gertrude greg jason jeff jessica john
julie julius lily mary sandra sumit winona yann"""
PLACES = "bathroom bedroom cinema garden hallway kitchen office park school"
THINGS = """apple box chest chocolate chocolates container football milk pajamas suitcase rectangle
sphere square triangle cat cats frog lion mice mouse rhino sheep swan wolf wolves"""
ENTITY = re.compile(rf"\b({'|'.join(f'{PEOPLE} {PLACES} {THINGS}'.split())})\b", re.IGNORECASE)


def renamed(example, rng):
    names = {}

    def invent(match):
        return names.setdefault(match[0].lower(), "".join(rng.choices("bdgkmrtz", k=12)))

    def rename(text):
        return ENTITY.sub(invent, text.decode())

    texts = {key: rename(example[key]) for key in ("question", "answer")}
    return texts | {"story": [rename(s) for s in example["story"]], "task": example["task"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="babi-en", help="default: %(default)s")
    parser.add_argument("--split", default="test", help="default: %(default)s")
    arguments = parser.parse_args()
    model = keras_dmn.load_model(arguments.model)
    examples = keras_dmn.load("babi/en-10k_all", arguments.split)
    rng = random.Random(0)
    disguised = [renamed(example, rng) for example in examples.as_numpy_iterator()]
    scores = [score_by_task(model, data) for data in (examples, disguised)]
    columns = [score["tasks"] | {"mean": score} for score in scores]
    rows = [[t, *(f"{100 - 100 * c[t]['accuracy']:.2f}" for c in columns)] for t in columns[0]]
    print_table(["Task", "Error, %", "Renamed"], rows)


if __name__ == "__main__":
    main()
