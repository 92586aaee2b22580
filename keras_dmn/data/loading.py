"""Turns a file's path or a TFDS name into examples."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_dmn.data import readers
from keras_dmn.data.chunks import Chunk, checked, chunks
from keras_dmn.data.in_memory import numbered_records
from keras_dmn.data.joining import joinable
from keras_dmn.data.prefetching import ahead
from keras_dmn.data.readers.packing import unpacked_name
from keras_dmn.data.readers.source import ReadOptions, Source
from keras_dmn.data.splitting import choose, divided, split_by_story
from keras_dmn.data.spool import Spool
from keras_dmn.data.tables import (
    Examples,
    Table,
    fields_in_use,
    record_tables,
    tables,
    to_dataset,
)
from keras_dmn.errors import DataError
from keras_dmn.files import typed_path
from keras_dmn.text.words import Reading
from tfds_babi import Babi, BabiError
from tfds_babi.builder import FOLDERS


def load(
    source: Any,
    split: str | None = None,
    *,
    columns: Mapping[str, str | int] | None = None,
    question: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
    classes: int | None = None,
    phrases: bool | None = None,
    require_answers: bool = False,
) -> tf.data.Dataset:
    """Loads examples from a file, a TFDS name, a pandas frame or a list of dicts.

    A file may be JSON (which includes the formats of SQuAD and HotpotQA), JSON Lines, CSV, TSV,
    bAbI text, CoNLL-U, sentiment trees or sentence pairs, each of which may end in `.gz`. Parquet
    and Excel files need the extra `tables`. The whole file is checked before this function returns,
    so a mistake in it cannot stop a training run halfway. After that, the file is read again each
    time that the dataset is used.

    Args:
        source: The path of a file, the name of a bAbI dataset such as `"babi/en-10k_qa2"`, a pandas
            frame, or a list with a dict for each example.
        split: Which part of the data to load. A bAbI dataset has `"train"` (the default),
            `"validation"` and `"test"`, and also takes a TFDS slice. For any other source, `None`
            gives all examples, `"train"` gives about 90% of them and `"validation"` gives the rest.
            No story is in both parts.
        columns: The source's own names for the fields. For example, `{"story": "text"}` reads the
            story from the column "text". For a file without a header, give the columns' numbers,
            counted from 1. A frame's columns always go by their labels. `{"weight": NAME}` names a
            column that says how much each example counts in the loss.
        question: The question to use for every example that has none of its own.
        encoding: The encoding of the file, such as `"cp1252"`. The default is UTF-8.
        format: The file's format, where its name and its first lines leave that open. It is one of
            `"babi"`, `"conllu"`, `"csv"`, `"json"`, `"jsonl"`, `"pairs"`, `"parquet"`, `"trees"`,
            `"triples"`, `"tsv"` and `"xlsx"`.
        classes: The number of classes for sentiment trees. It is 5 by default. With 2, the neutral
            sentences are left out.
        phrases: Whether sentiment trees give their labelled phrases as well as their whole
            sentences. By default, only the split `"train"` does.
        require_answers: Whether to raise an error for an example that has not been labelled.

    Returns:
        A `tf.data.Dataset` with a dict for each example, in the order of the source. Every dict has
        the keys `story` (a vector of sentences), `question`, `answer`, `supporting` and `task`. It
        also has each of these keys if some example has a value for it: `story_text` (the story as
        it was typed), `answerable`, `other_answers`, `answer_start`, `sentence_headings`,
        `sentence_paragraphs`, `sentiment_classes`, `sample_weight`, `words`, `heads` and `tags`.

    Raises:
        DataError: If the source cannot be used. The message names the file, the line or the
            example, and the cause.

    Example:

    ```python
    import keras_dmn

    with open("stories.csv", "w") as file:
        print("text,question,answer", file=file)
        print("Ada took the key. Ada ran to the barn.,Where is the key?,barn", file=file)

    dataset = keras_dmn.load("stories.csv", columns={"story": "text"})
    for example in dataset.as_numpy_iterator():
        print(example["story"], example["answer"])
    ```
    """
    options = ReadOptions(columns, question, encoding, classes, format)
    is_named = isinstance(source, str | os.PathLike)
    if is_named and is_tfds_name(source):
        return joinable(_load_babi(os.fspath(source), split or "train"))
    if split not in (None, "train", "validation"):
        raise DataError(f'a file has the splits "train" and "validation". Received: {split!r}')
    if is_named:
        with_parts = split == "train" if phrases is None else phrases
        examples = _open_files([source], options, with_parts, require_answers)
    else:
        found = list(record_tables(numbered_records(source, question, options.columns)))
        examples = Examples(lambda: found)
    if split:
        with _naming(source if is_named else "the examples"):
            examples = split_by_story(examples)[split == "validation"]

    size, in_use, held = 0, set(), []
    for chunk in chunks(examples, require_answers):
        size += len(chunk)
        in_use |= fields_in_use(chunk)
        if not is_named:  # These are in memory anyway, and need no second check.
            held.append(chunk.columns)
    if held:
        return joinable(to_dataset(lambda: held, size, in_use))
    return joinable(to_dataset(lambda: (c.columns for c in chunks(examples)), size, in_use))


def load_joined(
    sources: Sequence[str],
    split: str,
    options: ReadOptions,
    with_parts: bool = False,
    require_answers: bool = True,
) -> Examples:
    """Checks and joins all of each file, and then `split` of each TFDS name."""
    files = [source for source in sources if not is_tfds_name(source)]
    names = [_load_babi(source, split) for source in sources if source not in files]
    return _join([_open_files(files, options, with_parts, require_answers), *names])


def load_for_training(
    sources: Sequence[str], validation_sources: Sequence[str], options: ReadOptions
) -> tuple[Examples, Examples]:
    """Returns training and validation examples, holding some out where a source has none."""
    files = [source for source in sources if not is_tfds_name(source)]
    names = [source for source in sources if source not in files]
    train: list[Any] = [_load_babi(name, "train") for name in names]
    # Training goes over its examples several times, so each file is read and split only once.
    spool = Spool[Table]()
    found = _spooling(_sources(files, options, with_parts=True), spool)
    if validation_sources:
        collections.deque(found, maxlen=0)
        train.insert(0, Examples(lambda: spool))
        return _join(train, True), load_joined(validation_sources, "validation", options)
    validation: list[Any] = [_load_babi(name, "validation") for name in names]
    if files:  # They are split together, because they may share stories.
        choice = choose(found)
        with _naming(", ".join(files)):
            kept, held_out = divided(Examples(lambda: spool), *choice)
        train, validation = [kept, *train], [held_out, *validation]
    return _join(train, True), _join(validation, True)


def _spooling(sources: list[Source], spool: Spool[Table]) -> Iterator[Chunk]:
    """Checks each file, and keeps its tables in `spool`."""
    for source in sources:
        for table in ahead(_tables_of(source, readers.reader_for(source))):
            spool.append(table := table.for_many_passes())
            yield checked(table, True, Reading())


def is_tfds_name(source: str | os.PathLike[str]) -> bool:
    name = os.fspath(source)
    return name.partition("/")[0].lower() == "babi" and not Path(name).is_file()


def has_single_sentences(sources: Sequence[str], options: ReadOptions) -> bool:
    """Whether one of `sources` is a file in a format whose stories are one sentence each."""
    files = _sources([source for source in sources if not is_tfds_name(source)], options, False)
    return any(readers.reader_for(file) in readers.SENTENCE_READERS for file in files)


def _join(parts: list[Any], reads_ahead: bool = False) -> Examples:
    return Examples(lambda: (table for part in parts for table in tables(part)), reads_ahead)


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


def _open_files(
    files: Sequence[Any], options: ReadOptions, with_parts: bool, require_answers: bool
) -> Examples:
    return _join([_open_file(s, require_answers) for s in _sources(files, options, with_parts)])


def _sources(files: Sequence[Any], options: ReadOptions, with_parts: bool) -> list[Source]:
    paths = [typed_path(file) for file in files]
    for path in paths:
        if not path.exists():
            hint = "" if path.suffix else f" {_KNOWN_NAMES}"
            raise DataError(f"{path} is neither a file nor a known dataset.{hint}")
        if not path.is_file():
            raise DataError(f"{path} is not a regular file. Name a file of examples.")
    stems = [unpacked_name(path).stem for path in paths]
    counts = collections.Counter(stems)
    tasks = [s if counts[s] == 1 else str(path) for s, path in zip(stems, paths, strict=True)]
    sources = [Source(*pair, options, with_parts) for pair in zip(paths, tasks, strict=True)]
    return readers.with_own_options(sources)


def _open_file(source: Source, require_answers: bool) -> Examples:
    read = readers.reader_for(source)
    for table in _tables_of(source, read):
        checked(table, require_answers, Reading())
    # The working folder may change.
    fixed = dataclasses.replace(source, path=source.path.absolute())
    return Examples(lambda: record_tables(read(fixed)))


def _tables_of(source: Source, read: readers.Reader) -> Iterator[Table]:
    found = record_tables(read(source))
    if (first := next(found, None)) is None:
        raise DataError(f"{source.path} has no examples.")
    yield first
    yield from found


@contextlib.contextmanager
def _naming(name: object) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
