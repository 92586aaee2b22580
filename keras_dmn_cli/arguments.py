"""The command's arguments."""

import argparse
import math
from importlib.metadata import version

MODEL_NAMES = ["linked-dmn", "dmn-plus"]

_DATA_HELP = "a bAbI text file, a JSON Lines file, or a name such as babi/en-10k_qa2 or babi/en_all"
_MODEL_HELP = "a .keras file, or a folder written by train"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="keras-dmn", description="Train Dynamic Memory Networks and ask them about stories."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('keras-dmn')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        # An abbreviation would stop working as soon as a later flag shared its start.
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    _add_train_arguments(add_command("train", "Train a model, or resume an unfinished run."))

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
    return parser


def _add_split_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        choices=["train", "validation", "test"],
        default="test",
        help="the split of a named dataset; a file is read whole (default: test)",
    )


def _add_train_arguments(train: argparse.ArgumentParser) -> None:
    add = train.add_argument
    add("data", metavar="DATA", nargs="*", help=f"{_DATA_HELP} (default: built-in stories)")
    add("--out", metavar="DIR", required=True, help="the folder for the model and its history")
    add("--model", choices=MODEL_NAMES, default=MODEL_NAMES[0], help="default: %(default)s")
    add(
        "--validation",
        metavar="DATA",
        action="append",
        default=[],
        help="default: a dataset's validation split, or a tenth of a file's stories",
    )
    add("--seed", metavar="N", type=_seed, default=0, help="default: 0")
    add("--overwrite", action="store_true", help="start again in a folder that is not empty")

    add = train.add_argument_group("settings that default to the model's own").add_argument
    add("--epochs", metavar="N", type=_positive, help="the most epochs to train for")
    add("--patience", metavar="N", type=_positive, help="stop after N epochs with no lower loss")
    add("--batch-size", metavar="N", type=_positive, help="examples in a batch")
    add("--learning-rate", metavar="RATE", type=_rate, help="the optimizer's highest rate")
    add("--units", metavar="N", type=_positive, default=argparse.SUPPRESS, help="the memory's size")
    add("--passes", metavar="N", type=_positive, default=argparse.SUPPRESS, help="times to read")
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
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")
    return rate
