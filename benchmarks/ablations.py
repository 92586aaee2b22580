"""Trains LinkedDMN without each of its parts on single tasks, and prints the test errors.

Results are kept in --out as they arrive, so the same command goes on after an interruption.
"""

import argparse
import json
from pathlib import Path

from common import in_new_process, print_table

from keras_dmn_cli import environment

DATA = ["babi/en-10k_qa3", "babi/en_qa16", "babi/en-10k_qa19"]
VARIANTS = {
    "The whole model": {},
    "`walk=False`": {"walk": False},
    "`link_channels=0`": {"link_channels": 0},
    "`fusion=None`": {"fusion": None},
}


def measure(data, variant, seed):
    environment.tune_process()
    import keras

    import keras_dmn

    train, validation, test = (keras_dmn.load(data, s) for s in ("train", "validation", "test"))
    keras.utils.set_random_seed(seed)
    model = keras_dmn.LinkedDMN(keras_dmn.Preprocessor.from_data(train), **VARIANTS[variant])
    model.fit(train, validation_data=validation, epochs=None, verbose=0)
    return round(100 - 100 * model.evaluate(test, verbose=0)[1], 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="ablations", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--one", nargs=2, metavar=("DATA", "VARIANT"), help="run only this here")
    parser.add_argument("data", nargs="*", default=DATA, help=f"default: {' '.join(DATA)}")
    arguments = parser.parse_args()
    if arguments.one:
        print(json.dumps(measure(*arguments.one, arguments.seed)))
        return

    def error(data, variant):
        options = "".join(VARIANTS[variant]) or "whole"
        path = arguments.out / f"{Path(data).name}-{options}-{arguments.seed}.json"
        if not path.is_file():
            result = in_new_process(__file__, "--one", data, variant, "--seed", arguments.seed)
            path.write_text(json.dumps(result))
        return json.loads(path.read_text())

    arguments.out.mkdir(parents=True, exist_ok=True)
    columns = [[error(data, variant) for variant in VARIANTS] for data in arguments.data]
    print_table(["Model", *arguments.data], zip(VARIANTS, *columns, strict=True))


if __name__ == "__main__":
    main()
