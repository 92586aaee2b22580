"""Formats notes, JSON and tables for a terminal."""

import logging
import os
import shutil
import sys
from typing import Any

from keras_dmn.explain.text import json_text, printable

_MORE_SCORES = {
    "token_accuracy": ("token accuracy", ".2%"),
    "supporting_found": ("supporting found", ".1%"),
    "chrf": ("chrF", ".1f"),
    "bleu": ("BLEU", ".1f"),
    "exact_match": ("exact match", ".1%"),
    "f1": ("F1", ".1%"),
    "evidence_f1": ("evidence F1", ".1%"),
}


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def terminal_style() -> tuple[int, bool]:
    """Returns standard output's width, and whether it takes colour."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return shutil.get_terminal_size((200, 0)).columns, os.isatty(1) and not is_plain


def json_line(value: Any) -> str:
    """Returns JSON that keeps letters readable where standard output is UTF-8."""
    is_utf8 = getattr(sys.__stdout__, "encoding", "").lower() == "utf-8"
    return json_text(value, ensure_ascii=not is_utf8)


def score_table(scores: dict[str, Any]) -> list[str]:
    """Lays out what `score_by_task` returns."""
    rows = [(printable(task), score) for task, score in scores["tasks"].items()]
    if len(rows) > 1:
        rows.append(("all", scores))
    shown = [name for name in _MORE_SCORES if any(name in score for _, score in rows)]
    if all(score.get("f1", score["accuracy"]) == score["accuracy"] for _, score in rows):
        shown = [name for name in shown if name not in ("exact_match", "f1")]  # They add nothing.
    table = [["task", "examples", "accuracy", "  error", *(_MORE_SCORES[n][0] for n in shown)]]
    for task, s in rows:
        more = [format(s[n], _MORE_SCORES[n][1]) if n in s else "-" for n in shown]
        shares = f"{s['accuracy']:.2%}", f"{1 - s['accuracy']:.2%}"
        table.append([task, str(s["examples"]), *shares, *more])
    width = max(len(row[0]) for row in table)
    return _aligned([[task.ljust(width), *rest] for task, *rest in table])


def trial_table(trials: list[Any]) -> list[str]:
    """Lays out what `SearchFolder.trials` returns."""
    names = list(trials[0].values)
    rows = [["trial", *names, "epochs", "validation", "state"]]
    for trial in trials:
        accuracy = "-" if trial.state == "diverged" else f"{trial.accuracy:.2%}"
        values = [trial.values[name] for name in names]
        rows.append([*map(str, [trial.number, *values, trial.epochs]), accuracy, trial.state])
    return _aligned(rows)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]
