"""Formats text for a terminal. Users' text is shown, and never obeyed."""

import json
import re
import sys
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spells out escape codes and other control characters."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def json_line(value: Any) -> str:
    """Returns JSON that keeps letters readable where standard output is UTF-8."""
    is_utf8 = getattr(sys.__stdout__, "encoding", "").lower() == "utf-8"
    text = json.dumps(value, ensure_ascii=not is_utf8)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def score_table(scores: dict[str, Any]) -> list[str]:
    """Lays out what `score_by_task` returns."""
    rows = [(printable(task), score) for task, score in scores["tasks"].items()]
    if len(rows) > 1:
        rows.append(("all", scores))
    width = max(len("task"), *(len(task) for task, _ in rows))
    return [f"{'task':<{width}}  examples  accuracy    error"] + [
        f"{task:<{width}}  {s['examples']:>8}  {s['accuracy']:>8.2%}  {1 - s['accuracy']:>7.2%}"
        for task, s in rows
    ]


def trial_table(trials: list[Any]) -> list[str]:
    """Lays out what `SearchFolder.trials` returns."""
    names = list(trials[0].values)
    rows = [["trial", *names, "epochs", "validation", "state"]]
    for trial in trials:
        accuracy = "-" if trial.state == "diverged" else f"{trial.accuracy:.2%}"
        values = [trial.values[name] for name in names]
        rows.append([*map(str, [trial.number, *values, trial.epochs]), accuracy, trial.state])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]
