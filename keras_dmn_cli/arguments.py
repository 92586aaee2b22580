"""The command's arguments."""

import argparse
import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from keras_dmn_cli import values

# Importing the package would import TensorFlow, which takes seconds.
_CATALOGUE = Path(__file__).parents[1] / "keras_dmn" / "models" / "catalogue.toml"
MODEL_NAMES = list(tomllib.loads(_CATALOGUE.read_text()))
MODEL_OPTIONS = (
    *("units", "passes", "dropout", "l2", "max_sentences", "freeze_embeddings"),
    *("supervise_gates", "facts", "bilinear_features", "share_gru", "attending_decoder"),
    *("bidirectional_input", "bidirectional_episode", "parser", "max_tree_depth"),
    *("reader", "passage_tokens", "freeze_memory", "lora_rank", "adapted_blocks"),
    *("whole_names", "learn_to_decline", "pronouns", "shortlist"),
    *("recipe", "sentence_encoder", "fusion", "episode", "update", "copying"),
)
FORMATS = (
    *("babi", "conllu", "csv", "json", "jsonl", "pairs"),
    *("parquet", "trees", "triples", "tsv", "xlsx"),
)

_DATA_HELP = "a file of examples, or a name such as babi/en-10k_qa2 or babi/en_all"
_PARSER_HELP = "the spaCy pipeline that gives trees, by name or folder"
_MODEL_HELP = "a .keras file, a folder written by train or tune, or a preset such as events-en"

# A setting that is not given stays out of the arguments, so that the model's default holds.
_UNSET: dict[str, Any] = {"default": argparse.SUPPRESS}
_SWITCH: dict[str, Any] = _UNSET | {"action": "store_true"}
_CHOICE: dict[str, Any] = _UNSET | {"action": argparse.BooleanOptionalAction}
_WINDOW: dict[str, Any] = _UNSET | {
    "metavar": "N",
    "type": values.window,
    "help": 'read only the last N sentences of a story, or all of them with "none"',
}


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
    _add_model_arguments(evaluate)
    evaluate.add_argument("data", metavar="DATA", nargs="+", help=_DATA_HELP)
    _add_split_argument(evaluate)
    evaluate.add_argument("--json", action="store_true", help="print JSON in place of a table")
    evaluate.add_argument(
        "--errors",
        metavar="FILE",
        type=values.path,
        help="write the wrong answers with their attention, to a .jsonl, .csv or .html",
    )

    ask = add_command("ask", "Answer a question about a story, and show what the model read.")
    _add_model_arguments(ask)
    story = ask.add_mutually_exclusive_group()
    story.add_argument("--story", metavar="TEXT", help="the story's sentences")
    story.add_argument("--story-file", metavar="FILE", help="a text file, or - for standard input")
    ask.add_argument(
        "--encoding", metavar="NAME", help="the file's, such as cp1252 (default: utf-8)"
    )
    ask.add_argument(
        "--question",
        metavar="TEXT",
        action="append",
        help="may be repeated; without one, it keeps asking for them",
    )
    ask.add_argument("--json", action="store_true", help="print a line of JSON for each answer")
    ask.add_argument(
        "--unfold", action="store_true", help="show the passes for every sentence of a long story"
    )
    ask.add_argument(
        "--plot", metavar="FILE", type=values.path, help="draw the attention in a picture"
    )

    playground = add_command("playground", "Try the presets, or your own model, in a browser.")
    _add_model_arguments(playground, nargs="?", default="events-en")
    playground.add_argument(
        "--port",
        metavar="N",
        type=values.port,
        default=7860,
        help="0 for any free one (default: 7860)",
    )

    curves = add_command("curves", "Draw a run's learning curves, task by task.")
    curves.add_argument("run", metavar="DIR", type=values.path, help="a folder written by train")
    curves.add_argument(
        "file", metavar="FILE", type=values.path, help="a .png, .svg or .pdf to write"
    )

    predict = add_command("predict", "Print a line of JSON for each example, in order.")
    _add_model_arguments(predict)
    predict.add_argument("data", metavar="DATA", help=_DATA_HELP)
    _add_split_argument(predict)

    tune = add_command("tune", "Search for the best settings, or resume an unfinished search.")
    tune.add_argument("data", metavar="DATA", nargs="+", help=_DATA_HELP)
    tune.add_argument(
        "--max-trials",
        metavar="N",
        type=values.positive,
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
    _add_loading_arguments(export)
    export.add_argument("folder", metavar="DIR", help="gets a folder with the next version number")
    return parser


def _add_model_arguments(parser: argparse.ArgumentParser, **options: Any) -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL_HELP, **options)
    parser.add_argument(
        "--parser", metavar="NAME", type=values.pipeline, help=f"tree-dmn: {_PARSER_HELP}"
    )
    _add_loading_arguments(parser)


def _add_loading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-sentences", **_WINDOW)
    parser.add_argument(
        "--reader",
        metavar="FOLDER",
        type=values.reader,
        **_UNSET,
        help='prose-dmn: where a copy of its reader is, or "none" for evidence alone',
    )


def _add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how files are read").add_argument
    add(
        "--columns",
        metavar="FIELD=NAME,...",
        type=values.columns,
        help="as in story=text,answer=label, or story=1,answer=2 for a table with no header; "
        "weight=NAME weighs the examples in training",
    )
    add("--format", choices=FORMATS, help="default: by a file's suffix, or else by how it begins")
    add("--question", metavar="TEXT", help="the question of the examples that have none")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add(
        "--classes",
        type=int,
        choices=[2, 5],
        help="of sentiment trees; 2 leaves neutral ones out (default: the model's, or 5)",
    )


def _add_split_argument(parser: argparse.ArgumentParser) -> None:
    _add_file_arguments(parser)
    parser.add_argument(
        "--split",
        choices=["train", "validation", "test"],
        default="test",
        help="the split of a named dataset; a file is read whole (default: test)",
    )


def _add_run_arguments(parser: argparse.ArgumentParser, settings_title: str) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", required=True, help="the folder for the model and its history")
    add(
        "--model",
        choices=MODEL_NAMES,
        help="default: linked-dmn, or dmn for CoNLL-U, sentiment trees and sentence pairs",
    )
    add(
        "--validation",
        metavar="DATA",
        action="append",
        default=[],
        help="default: a dataset's validation split, or a tenth of a file's stories",
    )
    add("--seed", metavar="N", type=values.seed, default=0, help="default: 0")
    add("--overwrite", action="store_true", help="start again in a folder that is not empty")
    add("--tensorboard", action="store_true", help="write TensorBoard logs under DIR")
    add(
        "--precision",
        choices=["float32", "mixed_float16", "mixed_bfloat16"],
        help="default: mixed_float16 on a GPU, and otherwise float32",
    )

    _add_file_arguments(parser)

    add = parser.add_argument_group("words").add_argument
    add(
        "--max-vocabulary", metavar="N", type=values.positive, help="words to know (default: 50000)"
    )
    add("--embeddings", metavar="SOURCE", help="a GloVe or word2vec text file, or a spaCy pipeline")
    add("--freeze-embeddings", **_SWITCH, help="do not train the word vectors")
    add(
        "--keep-punctuation",
        action=argparse.BooleanOptionalAction,
        help="read a story's marks as words (default: where there are tags)",
    )

    add(
        "--splitting",
        choices=["plain", "prose"],
        help="how a text becomes sentences (default: plain, or prose for long stories)",
    )

    number: dict[str, Any] = _UNSET | {"metavar": "N", "type": values.positive}
    add = parser.add_argument_group(
        "--model linked-dmn", "With --attending-decoder, it also labels, tags and translates."
    ).add_argument
    add("--learn-to-decline", **_SWITCH, help="also train on names that a story lacks")
    add("--whole-names", **_CHOICE, help="copy runs of words as typed (default: by the data)")
    add("--pronouns", **_SWITCH, help="follow sentences that refer back to earlier ones")
    add("--shortlist", **number, help="look closely at N sentences of a story of any length")

    add = parser.add_argument_group("--model prose-dmn").add_argument
    add(
        "--reader",
        metavar="NAME",
        type=values.reader,
        **_UNSET,
        help='a name on the Hugging Face hub, a folder, or "none" for evidence alone '
        "(default: deepset/tinyroberta-squad2)",
    )
    add("--passage-tokens", **number, help="about how much of a story reaches the reader")
    add("--lora-rank", **number, help="the rank of the reader's adapters")
    add("--adapted-blocks", **number, help="adapt only the reader's top blocks, which is quicker")
    add("--freeze-memory", **_CHOICE, help="with --from, train only the reader")

    add = parser.add_argument_group("--model dmn").add_argument
    add("--supervise-gates", **_SWITCH, help="learn from supporting facts; linked-dmn can too")
    add("--facts", choices=["sentences", "words"], **_UNSET, help="default: by the data")
    add("--bilinear-features", **_CHOICE, help="in the gate (default: on)")
    add("--bidirectional-input", **_CHOICE, help="default: for word facts or supervised gates")
    add("--bidirectional-episode", **_SWITCH, help="also go over the facts backwards")
    add("--share-gru", **_SWITCH, help="read the question with the story's GRU")
    add("--attending-decoder", **_CHOICE, help="default: for word facts and long answers")
    add("--copying", **_CHOICE, help="of unknown words, by that decoder (default: on)")

    add = parser.add_argument_group(
        "--model dmn-plus", "The last four undo the paper's steps from DMN to DMN+."
    ).add_argument
    add(
        "--recipe",
        choices=["paper", "modern"],
        **_UNSET,
        help="modern does better on hard tasks (default: paper). It is also for tree-dmn, and for "
        "dmn, whose default is a recipe of ours",
    )
    add("--sentence-encoder", choices=["positional", "gru"], **_UNSET, help="default: positional")
    add(
        "--fusion",
        metavar="{bidirectional,none}",
        type=values.fusion,
        **_UNSET,
        help="default: bidirectional",
    )
    add(
        "--episode",
        choices=["attention_gru", "gated_gru", "weighted_sum"],
        **_UNSET,
        help="how a pass sums the facts up (default: attention_gru)",
    )
    add("--update", choices=["untied_relu", "gru"], **_UNSET, help="default: untied_relu")

    add = parser.add_argument_group("--model tree-dmn").add_argument
    add("--parser", metavar="NAME", type=values.pipeline, **_UNSET, help=_PARSER_HELP)
    add(
        "--max-tree-depth", metavar="N", type=values.positive, **_UNSET, help="move deeper words up"
    )

    add = parser.add_argument_group(settings_title).add_argument
    add("--epochs", metavar="N", type=values.positive, help="the most epochs to train for")
    add(
        "--patience",
        metavar="N",
        type=values.positive,
        help="stop after N epochs with no lower loss",
    )
    add(
        "--perfect-epochs",
        metavar="N",
        type=values.count,
        help="stop after N epochs in a row with no validation error, or never with 0 (default: 5)",
    )
    add("--best-by", choices=["loss", "accuracy"], help="which epoch is kept (default: loss)")
    add("--batch-size", metavar="N", type=values.positive, help="examples in a batch")
    add("--learning-rate", metavar="RATE", type=values.rate, help="the optimizer's highest rate")
    add("--units", metavar="N", type=values.positive, **_UNSET, help="the memory's size")
    add("--passes", metavar="N", type=values.positive, **_UNSET, help="times to read")
    add("--dropout", metavar="RATE", type=values.fraction, **_UNSET, help="below 1")
    add("--l2", metavar="RATE", type=values.fraction, **_UNSET, help="weight penalty")
    add("--max-sentences", **_WINDOW)
