"""The entry point: reads the arguments, runs a command, and turns mistakes into messages."""

import argparse
import contextlib
import gc
import importlib
import logging
import os
import sys
from typing import TextIO

from keras_dmn_cli import environment
from keras_dmn_cli.arguments import build_parser
from keras_dmn_cli.workload import runs_reader

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main() -> int:
    arguments = build_parser().parse_args()
    environment.prepare(runs_reader(arguments))
    try:
        _import_commands()
        return run(arguments)
    except KeyboardInterrupt:
        print("keras-dmn: interrupted.", file=sys.stderr)
        return _INTERRUPTED


def _import_commands() -> None:
    """TensorFlow's modules are never garbage, and searching them for some takes seconds."""
    gc.disable()
    importlib.import_module("keras_dmn_cli.commands")
    gc.freeze()
    gc.enable()


def run(arguments: argparse.Namespace) -> int:
    """Runs a command in this process, and returns its exit code."""
    from keras_dmn import DataError, ModelError
    from keras_dmn_cli import commands
    from keras_dmn_cli.printing import Notes, note

    results, log = sys.stdout, logging.getLogger("keras_dmn")
    log.handlers, log.propagate = [Notes()], False
    log.setLevel(logging.INFO)
    try:
        # Whatever a library prints is progress, and must not mix with the results.
        with contextlib.redirect_stdout(sys.stderr):
            for line in getattr(commands, arguments.command)(arguments):
                _print_result(line, results)
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (DataError, ModelError, OSError) as error:
        note(f"keras-dmn: error: {_message(error)}")
        return 1
    return 0


def _print_result(line: str, results: TextIO) -> None:
    encoded = line.encode(results.encoding, "backslashreplace")
    try:
        print(encoded.decode(results.encoding), file=results, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), results.fileno())  # Python flushes it at exit.
        raise OSError(error.errno, error.strerror, "standard output") from error


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and not error.filename2:
        return f"{error.filename}: {error.strerror}."
    return str(error)
