"""The command's arguments."""

import argparse
import math
from importlib.metadata import version

MODEL_NAMES = ["linked-dmn", "dmn-plus"]
MODEL_OPTIONS = ("units", "passes", "dropout", "l2", "max_sentences")

_DATA_HELP = "a bAbI text file, a JSON Lines file, or a name such as babi/en-10k_qa2 or babi/en_all"
_MODEL_HELP = "a .keras file, a folder written by train or tune, or the preset babi-en"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="keras-dmn", description="Train Dynamic Memory Networks and ask them about stories."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('keras-dmn')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        # An abbreviation would stop working as soon as a later flag shared its start.
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    train = add_command("train", "Train a model, or resume an unfinished run.")
    train.add_argument(
        "data", metavar="DATA", nargs="*", help=f"{_DATA_HELP} (default: built-in stories)"
    )
    train.add_argument("--from", dest="start_from", metavar="MODEL", help="train this model on")
    _add_run_arguments(train, "settings that default to the model's own")

    evaluate = add_command("evaluate", "Print a model's accuracy on each task.")
    evaluate.add_argument("model", metavar="MODEL", help=_MODEL_HELP)
    evaluate.add_argument("data", metavar="DATA", nargs="+", help=_DATA_HELP)
    _add_split_argument(evaluate)
    evaluate.add_argument("--json", action="store_true", help="print JSON in place of a table")

    ask = add_command("ask", "Answer a question about a story.")
    ask.add_argument("model", metavar="MODEL", help=_MODEL_HELP)
    ask.add_argument("--story", metavar="TEXT", required=True, help="the story's sentences")
    ask.add_argument("--question", metavar="TEXT", required=True, help="a question about it")
    ask.add_argument("--json", action="store_true", help="print the confidence and attention too")

    predict = add_command("predict", "Print a line of JSON for each example, in order.")
    predict.add_argument("model", metavar="MODEL", help=_MODEL_HELP)
    predict.add_argument("data", metavar="DATA", help=_DATA_HELP)
    _add_split_argument(predict)

    tune = add_command("tune", "Search for the best settings, or resume an unfinished search.")
    tune.add_argument("data", metavar="DATA", nargs="+", help=_DATA_HELP)
    tune.add_argument(
        "--max-trials",
        metavar="N",
        type=_positive,
        default=10,
        help="settings to try (default: 10)",
    )
    tune.add_argument(
        "--method",
        choices=["bayesian", "hyperband", "random"],
        default="bayesian",
        help="default: %(default)s",
    )
    _add_run_arguments(tune, "settings that are the same in every trial, if given")

    export = add_command("export", "Write a SavedModel for TF Serving.")
    export.add_argument("model", metavar="MODEL", help=_MODEL_HELP)
    export.add_argument("folder", metavar="DIR", help="gets a folder with the next version number")
    return parser


def _add_split_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        choices=["train", "validation", "test"],
        default="test",
        help="the split of a named dataset; a file is read whole (default: test)",
    )


def _add_run_arguments(parser: argparse.ArgumentParser, settings_title: str) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", required=True, help="the folder for the model and its history")
    add("--model", choices=MODEL_NAMES, help=f"default: {MODEL_NAMES[0]}")
    add(
        "--validation",
        metavar="DATA",
        action="append",
        default=[],
        help="default: a dataset's validation split, or a tenth of a file's stories",
    )
    add("--seed", metavar="N", type=_seed, default=0, help="default: 0")
    add("--overwrite", action="store_true", help="start again in a folder that is not empty")
    add("--tensorboard", action="store_true", help="write TensorBoard logs under DIR")
    add(
        "--precision",
        choices=["float32", "mixed_float16", "mixed_bfloat16"],
        help="default: mixed_float16 on a GPU, and otherwise float32",
    )

    add = parser.add_argument_group(settings_title).add_argument
    add("--epochs", metavar="N", type=_positive, help="the most epochs to train for")
    add("--patience", metavar="N", type=_positive, help="stop after N epochs with no lower loss")
    add("--batch-size", metavar="N", type=_positive, help="examples in a batch")
    add("--learning-rate", metavar="RATE", type=_rate, help="the optimizer's highest rate")
    add("--units", metavar="N", type=_positive, default=argparse.SUPPRESS, help="the memory's size")
    add("--passes", metavar="N", type=_positive, default=argparse.SUPPRESS, help="times to read")
    add("--dropout", metavar="RATE", type=_fraction, default=argparse.SUPPRESS, help="below 1")
    add("--l2", metavar="RATE", type=_fraction, default=argparse.SUPPRESS, help="weight penalty")
    add(
        "--max-sentences",
        metavar="N",
        type=_window,
        default=argparse.SUPPRESS,
        help='read only the last N sentences of a story, or all of them with "none"',
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _window(text: str) -> int | None:
    return None if text.lower() == "none" else _positive(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"must be a whole number below {2**32}, not {text!r}")
    return int(text)


def _rate(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")
    return float(text)


def _fraction(text: str) -> float:
    if not 0 <= _number(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a number from 0 up to 1, not {text!r}")
    return float(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
