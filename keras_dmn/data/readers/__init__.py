"""A reader for each file format. Each yields a file's records, in order."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator

from keras_dmn.data.readers.babi import read_babi
from keras_dmn.data.readers.conllu import read_conllu
from keras_dmn.data.readers.delimited import find_header, is_table, read_pairs, read_table
from keras_dmn.data.readers.json_document import read_json
from keras_dmn.data.readers.json_lines import read_json_lines
from keras_dmn.data.readers.sentiment_trees import read_sentiment_trees
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

Reader = Callable[[Source], Iterator[Record]]

# Their examples are single sentences, whose words make better facts than the whole does.
SENTENCE_READERS = (read_conllu, read_pairs, read_sentiment_trees)

_BY_SUFFIX: dict[str, Reader] = {
    ".conllu": read_conllu,
    ".csv": read_table,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".tsv": read_table,
}
_BY_FIRST_LINE: dict[str, Reader] = {
    r"\{[^\t]*": read_json_lines,
    r"\([0-9] [^\t]*": read_sentiment_trees,
    r"#[^\t]*|[0-9-]+(\t[^\t]*){9}": read_conllu,
    r"[0-9]+\s[^\t]*|1 [^\t]*\?\s*\t.*": read_babi,
}


def reader_for(source: Source) -> Reader:
    """Tells a file's format by its suffix, or else by how it begins."""
    if reader := _BY_SUFFIX.get(source.path.suffix.lower()):
        return reader
    opening = list(itertools.islice(filter(None, map(str.strip, source.lines())), 10))
    first_line = opening[0] if opening else ""
    if not first_line.startswith("{") and find_header(source):
        return read_table
    for pattern, reader in _BY_FIRST_LINE.items():
        if re.fullmatch(pattern, first_line):
            return reader
    if source.options.columns:
        return read_table
    if "\t" not in first_line and (not opening or any(line[0].isdigit() for line in opening)):
        return read_babi
    if any("\t" in line for line in opening):
        return read_pairs
    raise DataError(
        f"{source.path}, line 1: the format is not known. A table needs a header or --columns, "
        "sentence pairs a tab, bAbI text a number before each line, and JSON Lines an object. "
        'For a text on each line, put the header "story" above them.'
    )


def with_own_options(sources: list[Source]) -> list[Source]:
    """Beside a table, `columns` and `question` are the table's, and other formats keep theirs."""
    names_fields = [_names_its_fields(source) for source in sources]
    if not any(names_fields):
        return sources
    plain = dataclasses.replace(sources[0].options, columns=None, question=None)
    return [
        source if does else dataclasses.replace(source, options=plain)
        for source, does in zip(sources, names_fields, strict=True)
    ]


def _names_its_fields(source: Source) -> bool:
    reader = reader_for(source)
    is_by_suffix = source.path.suffix.lower() in _BY_SUFFIX
    return reader in (read_json, read_json_lines) or (
        reader is read_table and (is_by_suffix or is_table(source))
    )
