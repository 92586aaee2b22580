"""Fetches the files that a reader needs from the Hugging Face hub, or from its cache."""

import inspect
import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tqdm import tqdm

from keras_dmn.errors import ModelError
from keras_dmn.pretrained.architectures import read_architecture
from keras_dmn.pretrained.reader_files import CONFIG, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS, require
from keras_dmn.pretrained.tokenizer_files import older_files

_NAME_A_FOLDER = (
    "To use a copy on this computer, name its folder with --reader FOLDER, or with reader=FOLDER "
    "in Python."
)

Report = Callable[[int, int], None]
_report: ContextVar[Report | None] = ContextVar("report", default=None)


@contextmanager
def reporting_progress(report: Report) -> Iterator[None]:
    """Tells `report` the bytes so far and in all, while this thread downloads any weights."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def download(name: str, revision: str | None) -> Path:
    """Returns the cache's folder for that revision. The folder is named by its commit."""
    with _without_telemetry():
        config = _fetch(name, CONFIG, revision)
        if config is None:
            at = f" at the revision {revision}" if revision else ""
            raise ModelError(
                f"The reader {name} is not a folder, and the Hugging Face hub offers no such "
                f"model{at}. {_NAME_A_FOLDER}"
            )
        folder, commit = config.parent, config.parent.name
        kind, _ = read_architecture(folder, name)  # A wrong model is refused before its weights.
        _fetch(name, TOKENIZER_CONFIG, commit)
        if not _fetch(name, TOKENIZER, commit):
            for file in older_files(kind):
                _fetch(name, file, commit)
        _fetch(name, WEIGHTS, commit)
    return folder


def _fetch(name: str, file: str, revision: str | None) -> Path | None:
    """Returns the file's place in the cache, or `None` if the hub does not offer it."""
    hub = require("huggingface_hub")
    try:
        if revision and re.fullmatch("[0-9a-f]{40}", revision):  # A commit never changes.
            cached = hub.try_to_load_from_cache(name, file, revision=revision)
            if cached is not None:  # The cache also remembers that a file does not exist.
                return Path(cached) if isinstance(cached, str) else None
        options = {}
        if file == WEIGHTS:
            size = hub.get_hf_file_metadata(hub.hf_hub_url(name, file, revision=revision)).size
            logging.getLogger("keras_dmn").info(
                f"Downloading the reader {name} ({(size or 0) / 1e6:,.0f} MB) from the Hugging "
                f"Face hub into {hub.constants.HF_HUB_CACHE}. This happens once."
            )
            if report := _report.get():
                report(0, size or 0)
                # The client's earliest versions have no such hook.
                if "tqdm_class" in inspect.signature(hub.hf_hub_download).parameters:
                    options["tqdm_class"] = _reporting_bar(report, size or 0)
        return Path(hub.hf_hub_download(name, file, revision=revision, **options))
    except Exception as error:  # Their types depend on which HTTP library the hub's client uses.
        if _is_refusal(error) or _is_refusal(error.__cause__):
            return None
        raise ModelError(
            f"The reader {name} could not be downloaded from the Hugging Face hub. "
            f"{_NAME_A_FOLDER} The cause, for {file}: {error.__cause__ or error}"
        ) from error


def _reporting_bar(report: Report, size: int) -> type:
    """Makes a class of progress bar that reports and does not draw."""

    class Bar(tqdm):
        furthest = 0  # The client may keep one bar for the network and another for the disk.

        def __init__(self, *, name: str | None = None, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            self.n += n
            Bar.furthest = max(Bar.furthest, int(self.n))
            report(min(Bar.furthest, size), size)

    return Bar


def _is_refusal(error: BaseException | None) -> bool:
    return getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The client's own switch is an environment variable, which a library must leave alone."""
    constants = require("huggingface_hub.constants")
    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before
