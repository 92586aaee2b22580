"""CSV and TSV."""

import csv
import itertools
from collections.abc import Iterator
from typing import Any

from keras_dmn.data.readers import headers
from keras_dmn.data.readers.csv_rows import cells_of, csv_rows
from keras_dmn.data.readers.headers import Header, trimmed
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

_SEPARATORS = "\t,;|"


def read_table(source: Source) -> Iterator[Record]:
    header = _numbered_header(source) or find_header(source) or _refuse_header(source)
    if (above := header.line_number - 1) > 0:
        cells = _cells(next(itertools.islice(source.lines(), above - 1, None)), header.separator)
        headers.check_row_above(header, cells, source, source.place(above))
    fields = headers.checked_fields(header, source, source.place(header.line_number or 1))
    yield from table_records(source, header, fields)


def find_header(source: Source) -> Header | None:
    def candidates() -> Iterator[Header]:
        for number, line in enumerate(itertools.islice(source.lines(), headers.ROWS_SEARCHED), 1):
            for separator in _SEPARATORS:
                cells = _cells(line, separator)
                yield Header(number, separator if len(cells) > 1 else "\t", cells)

    is_surely_table = bool(source.options.format) or source.suffix in (".csv", ".tsv")
    return headers.best(candidates(), source, is_surely_table)


def is_table(source: Source) -> bool:
    return bool(_numbered_header(source) or find_header(source))


def _cells(line: str, separator: str) -> list[str]:
    return trimmed(cells_of(line, delimiter=separator, skipinitialspace=True))


def _numbered_header(source: Source) -> Header | None:
    if not headers.are_numbered(source):
        return None
    first = next((line for line in source.lines() if line.strip()), "")
    widths = {s: len(trimmed(cells_of(first, delimiter=s))) for s in _SEPARATORS}
    separator = "\t" if widths["\t"] > 1 else max(widths, key=widths.__getitem__)
    return headers.numbered(separator, widths[separator])


def _refuse_header(source: Source) -> Header:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            raise headers.missing(source, source.place(number), line.strip())
    raise DataError(f"{source.path} has no examples.")


def table_records(
    source: Source, header: Header, fields: list[str | None], question: str | None = None
) -> Iterator[Record]:
    for number, cells in delimited_rows(source, header.separator, header.line_number):
        if len(cells) < len(fields) or len(trimmed(cells)) > len(fields):
            raise DataError(
                f"{source.place(number)}: the row has {len(cells)} cells, and should have "
                f"{len(fields)}. A cell that contains {header.separator!r} must be in quotes."
            )
        example = headers.example(header, fields, cells, source, source.place(number))
        yield source.record(example, number, question)


def delimited_rows(source: Source, separator: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Yields each row that is not empty, with the number of its first line."""
    quoting = csv.QUOTE_NONE if separator == "\t" and not _has_quoted_cells(source, skipped) else 0
    number = skipped + 1
    try:
        for lines_read, cells in _reader(source, separator, skipped, quoting):
            if any(map(str.strip, cells)):
                yield number, cells
            number = skipped + lines_read + 1
    except csv.Error as error:
        raise DataError(
            f"{source.place(number)}: a cell's quotes are not closed, or text follows them "
            f'({error}). Inside quotes, write " twice.'
        ) from None


def _reader(
    source: Source, separator: str, skipped: int, quoting: Any = csv.QUOTE_MINIMAL
) -> Iterator[tuple[int, list[str]]]:
    lines = (line.rstrip(" \n") + "\n" for line in itertools.islice(source.lines(), skipped, None))
    return csv_rows(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)


def _has_quoted_cells(source: Source, skipped: int) -> bool:
    """Spreadsheets put quotes around a TSV's cells. In corpora, quotes are part of the text."""
    try:
        cells = (cell for _, row in _reader(source, "\t", skipped) for cell in row)
        if not any("\t" in cell and "\n" in cell for cell in cells):
            return True
    except csv.Error:
        return False
    # Two stray quotes make whole rows look like one cell, and then each line has all its tabs.
    lines = itertools.islice(source.lines(), max(skipped - 1, 0), None)
    return len({line.count("\t") for line in lines if line.strip()}) > 1
