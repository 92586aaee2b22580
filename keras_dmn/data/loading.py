"""Turns a file's path or a TFDS name into a dataset of examples."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_dmn.data.chunks import record_chunks, to_dataset
from keras_dmn.data.readers import read_records
from keras_dmn.data.splitting import split_by_story
from keras_dmn.errors import DataError
from tfds_babi import Babi, BabiError
from tfds_babi.builder import FOLDERS


def load(
    source: str | os.PathLike[str], split: str | None = None, *, require_answers: bool = False
) -> tf.data.Dataset:
    """Loads examples from a bAbI text file, a JSON Lines file or a TFDS name.

    A file is checked to its end before this returns, and is then read as it is needed.

    Args:
        source: A path, or a name such as `"babi/en-10k_qa2"` or `"babi/en_all"`.
        split: For a name, `"train"` (the default), `"validation"`, `"test"` or a TFDS slice. For
            a file, `None` for all of it, or `"train"` or `"validation"` for about 90% or 10%, cut
            between stories.
        require_answers: Whether an example without an answer is an error.

    Returns:
        A dataset of dicts with `story` (a vector of sentences), `question`, `answer`,
        `supporting` and `task`, in the source's order.

    Raises:
        DataError: If the source cannot be used. The message names the file, the line and the cause.
    """
    if is_tfds_name(source):
        return _load_babi(os.fspath(source), split or "train")
    if split not in (None, "train", "validation"):
        raise DataError(f'a file has the splits "train" and "validation". Received: {split!r}')
    examples = _load_file(Path(source).expanduser(), require_answers)
    if split is None:
        return examples
    train, validation = _split_file(examples, source)
    return train if split == "train" else validation


def load_joined(sources: Sequence[str], split: str) -> tf.data.Dataset:
    """Loads examples with answers: `split` of each TFDS name, and all of each file."""
    return _join(
        [load(s, split if is_tfds_name(s) else None, require_answers=True) for s in sources]
    )


def load_for_training(
    sources: Sequence[str], validation_sources: Sequence[str] = ()
) -> tuple[tf.data.Dataset, tf.data.Dataset]:
    """Returns training and validation examples, holding some out where a source has none."""
    if validation_sources:
        return load_joined(sources, "train"), load_joined(validation_sources, "validation")
    names = [source for source in sources if is_tfds_name(source)]
    files = [source for source in sources if source not in names]
    parts = []
    if files:
        # Files are split together, because they may share stories.
        parts.append(_split_file(load_joined(files, "train"), ", ".join(files)))
    if names:
        parts.append((load_joined(names, "train"), load_joined(names, "validation")))
    return _join([train for train, _ in parts]), _join([validation for _, validation in parts])


def is_tfds_name(source: str | os.PathLike[str]) -> bool:
    name = os.fspath(source)
    return name.partition("/")[0].lower() == "babi" and not Path(name).is_file()


def _join(datasets: list[tf.data.Dataset]) -> tf.data.Dataset:
    return functools.reduce(tf.data.Dataset.concatenate, datasets)


def _load_babi(name: str, split: str) -> tf.data.Dataset:
    config = name.partition("/")[2].lower()
    if config not in Babi.builder_configs:
        raise DataError(f"{name} is neither a file nor a known dataset. {_KNOWN_NAMES}")
    builder = Babi(config=config)
    try:
        builder.download_and_prepare(
            download_config=tfds.download.DownloadConfig(try_download_gcs=False)
        )
        return builder.as_dataset(split=split)
    except BabiError as error:
        raise DataError(str(error)) from error
    except (ValueError, tf.errors.OpError) as error:
        raise DataError(f"{name} cannot be read from {builder.data_dir}: {error}") from error


_KNOWN_NAMES = (
    "Datasets are named babi/FOLDER_qa1 to babi/FOLDER_qa20, or babi/FOLDER_all, where FOLDER is "
    f"one of {', '.join(FOLDERS)}."
)


def _load_file(path: Path, require_answers: bool) -> tf.data.Dataset:
    if not path.exists():
        hint = "" if path.suffix else f" {_KNOWN_NAMES}"
        raise DataError(f"{path} is neither a file nor a known dataset.{hint}")
    if not path.is_file():
        raise DataError(f"{path} is not a regular file. Name a bAbI text or JSON Lines file.")
    size = sum(map(len, record_chunks(read_records(path), require_answers)))
    if not size:
        raise DataError(f"{path} has no examples.")
    path = path.absolute()
    return to_dataset(lambda: (c.columns for c in record_chunks(read_records(path), False)), size)


def _split_file(examples: tf.data.Dataset, name: object) -> tuple[tf.data.Dataset, tf.data.Dataset]:
    try:
        return split_by_story(examples)
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
