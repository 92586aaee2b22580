"""Reads the records of a bAbI text file or a JSON Lines file, a line at a time."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from keras_dmn import limits
from keras_dmn.data.records import Record, to_record
from keras_dmn.errors import DataError
from tfds_babi import BabiError, text_format

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read_records(path: Path) -> Iterator[Record]:
    """Yields the file's examples. Those that name no task take the file's name as theirs."""
    first_line = next((line for line in _lines(path) if line.strip()), "")
    is_json = path.suffix.lower() in _JSON_SUFFIXES or first_line.lstrip().startswith("{")
    reader = _read_json_lines if is_json else _read_babi_text
    return reader(_lines(path), path)


def _read_json_lines(lines: Iterable[str], path: Path) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            # Numbers stay as written, so that the answer 1.50 does not become 1.5.
            example = json.loads(line, parse_int=str, parse_float=str, parse_constant=_no_value)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{place}: each line must be one whole JSON object "
                f"({error.msg}, column {error.pos + 1})."
            ) from None
        except RecursionError:
            raise DataError(f"{place}: the JSON is nested too deeply.") from None
        yield to_record(example, place, path.stem)


def _no_value(constant: str) -> None:
    """Tables that are written as JSON have NaN for an empty cell."""


def _read_babi_text(lines: Iterable[str], path: Path) -> Iterator[Record]:
    task = text_format.task_of(path.name) or path.stem
    try:
        for question in text_format.parse(lines, str(path)):
            yield to_record(vars(question), f"{path}, line {question.line_number}", task)
    except BabiError as error:
        raise DataError(str(error)) from None


def _lines(path: Path) -> Iterator[str]:
    try:
        # Bad bytes are let through as surrogates, so that the error can name their line.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number in itertools.count(1):
                if not (line := file.readline(limits.MAX_LINE_CHARACTERS + 1)):
                    return
                _check_line(line, f"{path}, line {number}")
                yield line
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from None


def _check_line(line: str, place: str) -> None:
    if len(line.removesuffix("\n")) > limits.MAX_LINE_CHARACTERS:
        raise DataError(
            f"{place}: the line is longer than the limit of "
            f"{limits.MAX_LINE_CHARACTERS} characters."
        )
    try:
        is_text = b"\0" not in line.encode()
    except UnicodeEncodeError:
        is_text = False
    if not is_text:
        raise DataError(f"{place}: this is not UTF-8 text. Save the file as UTF-8.")
