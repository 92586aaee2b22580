"""Reads the value of a flag, or says what it must be."""

import argparse
import math
import os
from pathlib import Path


def columns(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",")]
    if not all(field.strip() and name.strip() for field, _, name in pairs):
        raise argparse.ArgumentTypeError(f"must be like story=text,answer=label, not {text!r}")
    return {field: name for field, _, name in pairs}


def pipeline(text: str) -> str:
    """A folder is saved in the model, which may be used from another working folder."""
    return str(path(text).absolute()) if path(text).is_dir() else text


def reader(text: str) -> str | None:
    return None if text.lower() == "none" else pipeline(text)


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def port(text: str) -> int:
    return _whole_number_below(2**16, text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def count(text: str) -> int:
    return _whole_number_below(10**6, text)


def fusion(text: str) -> str | None:
    if text.lower() not in ("bidirectional", "none"):
        raise argparse.ArgumentTypeError(f"must be bidirectional or none, not {text!r}")
    return None if text.lower() == "none" else "bidirectional"


def window(text: str) -> int | None:
    return None if text.lower() == "none" else positive(text)


def seed(text: str) -> int:
    return _whole_number_below(2**32, text)


def _whole_number_below(limit: int, text: str) -> int:
    if not text.isdecimal() or int(text) >= limit:
        raise argparse.ArgumentTypeError(f"must be a whole number below {limit}, not {text!r}")
    return int(text)


def rate(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")
    return float(text)


def fraction(text: str) -> float:
    if not 0 <= _number(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a number from 0 up to 1, not {text!r}")
    return float(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
