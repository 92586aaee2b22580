"""Writes wrong answers, with their attention, to a file."""

import contextlib
import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from keras_dmn import files
from keras_dmn.errors import DataError
from keras_dmn.explain.text import json_text, printable
from keras_dmn.runs.evaluation import Outcome

_TEXTS = ("place", "task", "question", "expected", "answer")
_COLUMNS = (*_TEXTS, "confidence", "supporting", "dropped_sentences", "attention")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


@contextlib.contextmanager
def error_writer(path: Path) -> Iterator[Callable[[Outcome], Any]]:
    """Gives a function that adds a row: to a table for `.csv` or `.tsv`, or else as JSON Lines."""
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise DataError(f"{path} cannot be written. For a spreadsheet, end the name in .csv.")
    separator = _SEPARATORS.get(path.suffix.lower())
    encoding = "utf-8-sig" if separator else "utf-8"  # Excel needs the BOM.
    with files.replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as file:
        if separator:
            table = csv.writer(file, delimiter=separator)
            table.writerow(_COLUMNS)
            yield lambda outcome: table.writerow(_cells(outcome))
        else:
            yield lambda outcome: print(json_text(_fields(outcome)), file=file)


def _fields(outcome: Outcome) -> dict[str, Any]:
    return {
        "place": outcome.place,
        "task": outcome.task,
        "question": outcome.answer.question,
        "expected": outcome.expected,
        "supporting": outcome.supporting,
    } | outcome.answer.to_dict()


def _cells(outcome: Outcome) -> list[str]:
    answer, fields = outcome.answer, _fields(outcome)
    story = "\n".join(
        " ".join([*(f"{weight:.2f}" for weight in weights), printable(sentence)])
        for weights, sentence in zip(answer.attention.T, answer.sentences, strict=True)
    )
    texts = [printable(fields[name]) for name in _TEXTS]
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    guarded = ["'" * text.lstrip().startswith(("=", "+", "-", "@")) + text for text in texts]
    supporting = " ".join(map(str, outcome.supporting))
    return [*guarded, f"{answer.confidence:.4f}", supporting, str(answer.dropped_sentences), story]
