"""CoNLL-U: a line of ten fields for each word, and an empty line after each sentence."""

import itertools
import re
from collections.abc import Iterator

from keras_dmn import limits
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

QUESTION = "What are the tags?"
_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # A range of words, or an empty node.


def read_conllu(source: Source) -> Iterator[Record]:
    tag_field = (source.options.columns or {}).get("tags", "upos")
    if tag_field not in _FIELDS:
        raise DataError(f"{source.path}: CoNLL-U's columns are {', '.join(_FIELDS)}.")
    lines = enumerate(source.lines(), 1)
    for is_sentence, block in itertools.groupby(lines, lambda line: bool(line[1].strip())):
        words = list(_words(block, source)) if is_sentence else []
        if not words:
            continue
        example = {"words": [word["form"] for _, word in words]}
        for name, field in {"heads": "head", "tags": tag_field}.items():
            if {word[field] for _, word in words} != {"_"}:  # "_" is a field left open.
                example[name] = [word[field] for _, word in words]
        yield source.record(example, words[0][0], QUESTION)


def _words(
    block: Iterator[tuple[int, str]], source: Source
) -> Iterator[tuple[int, dict[str, str]]]:
    count = 0
    for number, line in block:
        if line.lstrip().startswith("#"):
            continue
        values = [value.strip() for value in line.strip().split("\t")]
        if len(values) != len(_FIELDS):
            raise DataError(
                f"{source.place(number)}: a word of CoNLL-U has 10 fields with tabs between them, "
                f"and this line has {len(values)}."
            )
        if _NOT_A_WORD.fullmatch(values[0]):
            continue
        if values[0] != str(count := count + 1):
            raise DataError(
                f"{source.place(number)}: the word is numbered {values[0]:.20}, but should be "
                f"{count}. An empty line must end each sentence."
            )
        if count > limits.MAX_SENTENCE_WORDS:
            raise DataError(
                f"{source.place(number)}: the sentence is past the limit of "
                f"{limits.MAX_SENTENCE_WORDS} words."
            )
        yield number, dict(zip(_FIELDS, values, strict=True))
