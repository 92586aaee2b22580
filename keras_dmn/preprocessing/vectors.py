"""Reads pretrained word vectors from a GloVe or word2vec text file, or from a spaCy pipeline."""

import codecs
import itertools
import logging
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_dmn.data.readers.source import ReadOptions, Source
from keras_dmn.errors import DataError
from keras_dmn.files import typed_path
from keras_dmn.preprocessing.spacy_pipelines import load_pipeline
from keras_dmn.text import tokenizer

_ENTRIES_AT_ONCE = 10_000
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


class Vectors(NamedTuple):
    more_words: list[str]
    table: np.ndarray  # A row for each word asked for, and then for each of `more_words`.
    is_found: np.ndarray  # For each word asked for.


def read_vectors(source: str | os.PathLike[str], words: Sequence[str], room: int) -> Vectors:
    """Finds vectors for `words`, and for the source's first `room` other words.

    Sources list common words first, so of those that differ only in case the first is taken. A word
    without a vector gets a random one of the same scale.
    """
    rows = {key: row for row, key in enumerate(tokenizer.fold(tf.constant(words)).numpy())}
    found: dict[int, np.ndarray] = {}
    more_words: list[str] = []
    entries = _entries(os.fspath(source))
    while some := list(itertools.islice(entries, _ENTRIES_AT_ONCE)):
        typed = tf.constant([word for word, _, _ in some])
        is_one_word = tokenizer.tokens(typed).row_lengths() == 1
        is_one_word &= ~tokenizer.is_punctuation(typed)
        marked = zip(some, tokenizer.fold(typed).numpy(), is_one_word.numpy(), strict=True)
        for (word, numbers, place), key, can_be_typed in marked:
            if key not in rows and can_be_typed and len(more_words) < room:
                rows[key] = len(rows)
                more_words.append(word)
            if key in rows and rows[key] not in found:
                found[rows[key]] = _vector(numbers, place)

    is_found = np.array([row in found for row in range(len(words))])
    if not is_found.any():
        raise DataError(f"{source} has a vector for none of the data's words.")
    known = np.stack(list(found.values()))
    table = np.random.default_rng(0).normal(0, known.std(), (len(rows), known.shape[1]))
    table[list(found)] = known
    return Vectors(more_words, table.astype("float32"), is_found)


def _vector(numbers: Any, place: str) -> np.ndarray:
    try:
        vector = np.array(numbers, "float32")
    except ValueError:
        vector = np.array(np.nan)
    if not np.isfinite(vector).all():
        raise DataError(f"{place}: a word's vector has something other than a finite number.")
    return vector


def _entries(source: str) -> Iterator[tuple[str, Any, str]]:
    """Yields each word, its numbers and its place. Few are needed, so they are left unparsed."""
    path = typed_path(source)
    if path.is_file():
        yield from _file_entries(Source(path, "", ReadOptions()))
    elif path.suffix and not path.is_dir():
        raise DataError(f"{path} does not exist. Name a text file of vectors, or a spaCy pipeline.")
    else:
        vocabulary = load_pipeline(source).vocab
        for key, row in vocabulary.vectors.key2row.items():
            yield vocabulary.strings[key], vocabulary.vectors.data[row], source


def _file_entries(source: Source) -> Iterator[tuple[str, Any, str]]:
    size, promised, count, cut = 0, None, 0, []
    for number, line in enumerate(_text_lines(source), 1):
        # Words may hold other kinds of space, so the line is not split at those.
        pieces = list(filter(None, line.rstrip("\n").replace("\t", " ").split(" ")))
        if not pieces:
            continue
        if not size and len(pieces) == 2 and all(map(str.isdecimal, pieces)):  # word2vec's header.
            promised, size = map(int, pieces)
            continue
        size = size or len(pieces) - 1
        if not 0 < size < len(pieces) or (len(pieces) > size + 1 and _NUMBER.fullmatch(pieces[1])):
            raise DataError(
                f"{source.place(number)}: a line must have a word and {size or 'its'} numbers, "
                f"and this one has {len(pieces) - 1}."
            )
        count += 1
        if _ESCAPED_BYTE.search(word := " ".join(pieces[:-size])):
            cut.append(number)
        else:
            yield word, pieces[-size:], source.place(number)
    if cut:
        logging.getLogger("keras_dmn").warning(
            f"{source.place(cut[0])}: a word ends in the middle of a UTF-8 character. Such words "
            f"are passed over, and the file has {len(cut):,}."
        )
    if promised is not None and count < promised:
        raise DataError(f"{source.path} is cut off: it has {count} of its {promised} words.")


def _text_lines(source: Source) -> Iterator[str]:
    try:
        for number, line in enumerate(source.lines(keeps_bad_bytes=True), 1):
            if not line.isascii() and not _is_text_but_for_a_cut(line):
                raise DataError(f"{source.place(number)}: this is not UTF-8 text.")
            yield line
    except DataError as error:
        cause = str(error).partition(" If the file is text")[0]
        raise DataError(f"{cause} Vectors must be in a UTF-8 text file, or its .gz.") from None


def _is_text_but_for_a_cut(line: str) -> bool:
    """The word2vec tool cuts a long word after a number of bytes, even inside a character."""
    word, *rest = line.encode(errors="surrogateescape").split(maxsplit=1)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(word, final=False)
        b"".join(rest).decode()
    except UnicodeDecodeError:
        return False
    return True
