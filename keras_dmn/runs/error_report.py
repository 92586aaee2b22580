"""Writes wrong answers, with their attention, to a file."""

import contextlib
import csv
import html
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from keras_dmn import files
from keras_dmn.errors import DataError
from keras_dmn.explain.html_table import answer_html
from keras_dmn.explain.text import json_text, printable
from keras_dmn.runs.evaluation import Outcome

_TEXTS = ("place", "task", "question", "expected", "answer")
_COLUMNS = (*_TEXTS, "confidence", "supporting", "dropped_sentences", "attention")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PAGES, _JSON_LINES = (".html", ".htm"), (".jsonl", ".ndjson")
# No program that opens these could read JSON Lines.
_OTHER_FORMATS = (
    *(".xls", ".xlsx", ".ods", ".parquet", ".feather", ".arrow", ".db", ".sqlite", ".pkl"),
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".md", ".tex", ".xml", ".yaml", ".yml"),
    *(".png", ".jpg", ".jpeg", ".svg", ".gz", ".bz2", ".xz", ".zst", ".zip", ".keras"),
)
_PAGE_START = '<!doctype html>\n<meta charset="utf-8">\n<title>Wrong answers</title>'


@contextlib.contextmanager
def error_writer(path: Path) -> Iterator[Callable[[Outcome], Any]]:
    """Gives a function that adds an answer to a table, a page or JSON Lines, as the name says."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise DataError(
            f"{path} cannot be written in that format. End the name in .csv for a spreadsheet, "
            "in .html for a page, or in .jsonl for JSON Lines."
        )
    separator = _SEPARATORS.get(suffix)
    encoding = "utf-8-sig" if separator else "utf-8"  # Excel needs the BOM.
    with files.replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as file:
        if separator:
            table = csv.writer(file, delimiter=separator)
            table.writerow(_COLUMNS)
            yield lambda outcome: table.writerow(_cells(outcome))
        elif suffix in _PAGES:
            print(_PAGE_START, file=file)
            yield lambda outcome: print(_section(outcome), file=file)
        else:
            if suffix not in _JSON_LINES:
                logging.getLogger("keras_dmn").info(
                    f"{path} is written as JSON Lines, with one object on each line."
                )
            yield lambda outcome: print(json_text(outcome.to_dict()), file=file)


def _section(outcome: Outcome) -> str:
    place, task, expected = (
        html.escape(printable(text)) for text in (outcome.place, outcome.task, outcome.expected)
    )
    facts = [
        f"Expected: <strong>{expected or 'no answer'}</strong>",
        *[f"Task: {task}"] * bool(task),
    ]
    if numbers := ", ".join(map(str, outcome.supporting)):
        facts.append(f"Supporting sentences, counted from 0: {numbers}")
    return f"<h2>{place}</h2><p>{'<br>'.join(facts)}</p>{answer_html(outcome.answer)}"


def _cells(outcome: Outcome) -> list[str]:
    answer, fields = outcome.answer, outcome.to_dict()
    story = "\n".join(
        " ".join([*(f"{weight:.2f}" for weight in weights), printable(sentence)])
        for weights, sentence in zip(answer.attention.T, answer.sentences, strict=True)
    )
    texts = [printable(fields[name]) for name in _TEXTS]
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    guarded = ["'" * text.lstrip().startswith(("=", "+", "-", "@")) + text for text in texts]
    supporting = " ".join(map(str, outcome.supporting))
    return [*guarded, f"{answer.confidence:.4f}", supporting, str(answer.dropped_sentences), story]
