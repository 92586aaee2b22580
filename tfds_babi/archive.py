"""Gets bAbI's text files out of the download, or out of a local archive or folder."""

import gzip
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import tensorflow_datasets as tfds

from tfds_babi.errors import BabiError
from tfds_babi.text_format import task_of

URL = "https://s3.amazonaws.com/text-datasets/babi_tasks_1-20_v1-2.tar.gz"
MAX_FILE_BYTES = 100_000_000  # The largest official file has under 10 MB.


class TaskFile(NamedTuple):
    task: str
    name: str
    lines: list[str]


def named_source() -> Path | None:
    local = os.environ.get("BABI_PATH")
    return Path(os.path.expanduser(local)) if local else None


def existing(source: Path) -> Path:
    if not source.exists():
        raise BabiError(f"BABI_PATH names {source}, which does not exist.")
    return source


def locate(downloads: tfds.download.DownloadManager) -> Path:
    """Returns the archive or folder that `BABI_PATH` names, or else downloads the archive."""
    if local := named_source():
        return existing(local)
    try:
        return Path(downloads.download(URL))
    except Exception as error:  # TFDS lets its HTTP library's many error types through.
        raise BabiError(
            f"bAbI could not be downloaded ({type(error).__name__}). Fetch {URL} by hand, then "
            "set the environment variable BABI_PATH to the file."
        ) from error


def read_both(
    source: Path, folder: str, tasks: tuple[str, ...]
) -> tuple[list[TaskFile], list[TaskFile]]:
    """Returns the training files and the test files."""
    return read(source, folder, tasks, "train"), read(source, folder, tasks, "test")


def read(source: Path, folder: str, tasks: tuple[str, ...], part: str) -> list[TaskFile]:
    """Returns the `part` ("train" or "test") file of each of `tasks` in `folder`."""

    def is_wanted(path: PurePath) -> bool:
        return (
            path.parent.name == folder
            and path.name.endswith(f"_{part}.txt")
            and task_of(path.name) in tasks
        )

    found = {}
    try:
        for path, content in _files(source, is_wanted):
            name = f"{source}: {folder}/{path.name}"
            if len(content) > MAX_FILE_BYTES:
                raise BabiError(f"{name} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
            found[task_of(path.name)] = name, content.decode("utf-8-sig").split("\n")
    except (OSError, EOFError, UnicodeDecodeError, tarfile.TarError, zlib.error) as error:
        raise BabiError(
            f"{source} is damaged, or is not bAbI's .tar.gz archive ({error}). "
            f"Fetch it again from {URL}"
        ) from error
    for task in tasks:
        if task not in found:
            raise BabiError(f"{source} has no file {folder}/{task}_*_{part}.txt.")
    return [TaskFile(task, *found[task]) for task in tasks]


def _files(source: Path, is_wanted: Callable[[PurePath], bool]) -> Iterator[tuple[PurePath, bytes]]:
    if source.is_dir():
        for path in sorted(filter(is_wanted, source.resolve().rglob("*.txt"))):
            with path.open("rb") as file:
                yield path, file.read(MAX_FILE_BYTES + 1)
        return
    with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and is_wanted(PurePath(member.name)):
                content = archive.extractfile(member)
                assert content is not None
                yield PurePath(member.name), content.read(MAX_FILE_BYTES + 1)
        # gzip compares its checksum only at the very end, which tarfile stops short of.
        while stream.read(1 << 20):
            pass
