"""Tells from a command's arguments whether it will run a pretrained reader.

The process has to be set up before TensorFlow is imported, so the package cannot be asked.
"""

import json
import zipfile
from argparse import Namespace
from pathlib import Path

from keras_dmn_cli import values

_PRESETS = Path(__file__).parents[1] / "keras_dmn" / "presets"


def runs_reader(arguments: Namespace) -> bool:
    given = vars(arguments)
    if arguments.command == "playground":  # The page can switch to any preset.
        return True
    if "reader" in given:
        return given["reader"] is not None
    if arguments.command in ("train", "tune") and not given.get("start_from"):
        return given["model"] == "prose-dmn"
    return _has_reader(given.get("start_from") or given.get("model") or "")


def _has_reader(model: str) -> bool:
    path = values.path(model)
    files = [path / "model.keras", path, _PRESETS / model.lower() / "model.keras"]
    try:
        with zipfile.ZipFile(next(filter(Path.is_file, files))) as archive:
            return bool(json.loads(archive.read("config.json"))["config"].get("reader"))
    except Exception:  # Loading the model will say what is wrong with it.
        return False
