"""A reader for each file format. Each yields a file's records, in order."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator

from keras_dmn.data.readers.babi import read_babi
from keras_dmn.data.readers.conllu import read_conllu
from keras_dmn.data.readers.delimited import find_header, is_table, read_table
from keras_dmn.data.readers.excel import read_excel
from keras_dmn.data.readers.headers import Header
from keras_dmn.data.readers.json_document import read_json
from keras_dmn.data.readers.json_lines import read_json_lines
from keras_dmn.data.readers.pairs import read_pairs, read_triples
from keras_dmn.data.readers.parquet import read_parquet
from keras_dmn.data.readers.sentiment_trees import read_sentiment_trees
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

Reader = Callable[[Source], Iterator[Record]]

# Their examples are single sentences, whose words make better facts than the whole does.
SENTENCE_READERS = (read_conllu, read_pairs, read_sentiment_trees)

FORMATS: dict[str, Reader] = {
    "babi": read_babi,
    "conllu": read_conllu,
    "csv": read_table,
    "json": read_json,
    "jsonl": read_json_lines,
    "pairs": read_pairs,
    "parquet": read_parquet,
    "trees": read_sentiment_trees,
    "triples": read_triples,
    "tsv": read_table,
    "xlsx": read_excel,
}
_BY_SUFFIX: dict[str, Reader] = {
    **{f".{name}": FORMATS[name] for name in ("conllu", "csv", "json", "jsonl", "parquet", "tsv")},
    ".ndjson": read_json_lines,
    ".xlsm": read_excel,
    ".xlsx": read_excel,
}
_BY_FIRST_LINE: dict[str, Reader] = {
    r"\{[^\t]*": read_json_lines,
    r"\([0-9] [^\t]*": read_sentiment_trees,
    r"#[^\t]*|[0-9-]+(\t[^\t]*){9}": read_conllu,
    r"[0-9]+\s[^\t]*|1 [^\t]*\?\s*\t.*": read_babi,
}
_NOT_READ = {
    **dict.fromkeys((".7z", ".bz2", ".tar", ".tgz", ".xz", ".zip", ".zst"), "Unpack it first."),
    **dict.fromkeys((".numbers", ".ods", ".xls", ".xlsb"), "Save it as .xlsx or .csv."),
    **dict.fromkeys((".arrow", ".feather"), "Save it as .parquet."),
}


def reader_for(source: Source) -> Reader:
    """Takes the format that was named, or tells it by the suffix or by how the file begins."""
    if (name := source.options.format) and name not in FORMATS:
        raise DataError(f"the format must be one of {', '.join(FORMATS)}. Received: {name!r}")
    if reader := FORMATS[name] if name else _BY_SUFFIX.get(source.suffix):
        return reader
    if advice := _NOT_READ.get(source.suffix):
        raise DataError(f"{source.path}: {source.suffix} files are not read. {advice}")
    opening = list(itertools.islice(filter(None, map(str.strip, source.lines())), 10))
    first_line = opening[0] if opening else ""
    header = None if first_line.startswith("{") else find_header(source)
    if header and not _is_only_a_pair(header, first_line, source):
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
        'For a text on each line, put the header "story" above them. --format names a format.'
    )


def _is_only_a_pair(header: Header, first_line: str, source: Source) -> bool:
    """Whether a line that names one field, such as "words⇥mots", is a word to translate."""
    fields = {*header.fields({})} - {None}
    if source.options.columns or len(fields) > 1 or "\t" not in first_line:
        return False
    above = itertools.islice(source.lines(), header.line_number - 1)
    if any(map(str.strip, above)):
        return True
    if fields == {"story"} and source.options.question:  # Stories that are yet to be answered.
        return False
    raise DataError(
        f"{source.place(header.line_number)}: {first_line!r:.60} may be a header, or a word and "
        "its translation. Give --format tsv or --format pairs."
    )


def with_own_options(sources: list[Source]) -> list[Source]:
    """Gives each option only to the files that it can be meant for."""
    if not all(source.suffix in _BY_SUFFIX for source in sources):
        sources = [_without(s, "format") if s.suffix in _BY_SUFFIX else s for s in sources]
    # Beside a table, `columns` and `question` are the table's, and other formats keep theirs.
    names_fields = [_names_its_fields(source) for source in sources]
    if not any(names_fields):
        return sources
    return [
        source if does else _without(source, "columns", "question")
        for source, does in zip(sources, names_fields, strict=True)
    ]


def _without(source: Source, *options: str) -> Source:
    plain = dataclasses.replace(source.options, **dict.fromkeys(options))
    return dataclasses.replace(source, options=plain)


def _names_its_fields(source: Source) -> bool:
    reader = reader_for(source)
    return reader in (read_excel, read_json, read_json_lines, read_parquet) or (
        reader is read_table and (source.suffix in _BY_SUFFIX or is_table(source))
    )
