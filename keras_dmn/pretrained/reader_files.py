"""The files of a reader's folder, and errors that name the one at fault."""

import importlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_dmn.errors import ModelError, how_to_install

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"

_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError)


def require(package: str) -> Any:
    """Imports a package of the `prose` extra."""
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise ModelError(
            f"A pretrained reader needs the package {package.partition('.')[0]}. "
            + how_to_install("prose")
        ) from error


@contextmanager
def reading(what: str | Path, *more_errors: type[Exception]) -> Iterator[None]:
    """Reports whatever goes wrong while a file is interpreted as that file's damage."""
    errors: tuple[type[Exception], ...] = _DAMAGE + more_errors
    try:
        yield
    except ModelError:
        raise
    except errors as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{what} is damaged or cannot be read: {cause}") from error


def read_json(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ModelError(f"{path.parent} is not a complete reader: it has no {path.name}.")
    with reading(path):
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict):
            raise ValueError("it is not a JSON object")
        return content
