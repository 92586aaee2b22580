"""An Excel workbook, of which one sheet is a table."""

import contextlib
import itertools
import zipfile
from collections.abc import Iterator
from typing import Any

from keras_dmn.data.readers import headers
from keras_dmn.data.readers.headers import Header
from keras_dmn.data.readers.libraries import explained
from keras_dmn.data.readers.packing import check_growth
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record, to_record
from keras_dmn.data.values import as_cell, as_text
from keras_dmn.errors import DataError


def read_excel(source: Source) -> Iterator[Record]:
    with explained(source, "an Excel workbook"), source.path.open("rb") as file:
        import openpyxl

        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_growth(source.path, source.path.stat().st_size, size)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with contextlib.closing(book):
            yield from _records(source, *_table(source, book))


def _table(source: Source, book: Any) -> tuple[Any, Header]:
    """Finds the one sheet that has examples. Others may hold notes or sums."""
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = [(sheet, header) for sheet in sheets if (header := _header(source, sheet))]
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in tables)
        raise DataError(
            f"{source.path}: the sheets {titles} all have examples. Hide all but one, or save "
            "each as a file of its own."
        )
    if not tables:
        first = next((row for sheet in sheets for row in _rows(sheet)), None)
        if first is None:
            raise DataError(f"{source.path} has no examples.")
        raise headers.missing(source, str(source.path), ",".join(first[1]))
    if len(sheets) > 1:
        source.note(f"only the sheet {tables[0][0].title!r} has examples, and is read.")
    return tables[0]


def _header(source: Source, sheet: Any) -> Header | None:
    rows = list(itertools.islice(_rows(sheet), headers.ROWS_SEARCHED))
    if rows and headers.are_numbered(source):
        return headers.numbered("", max(len(cells) for _, cells, _ in rows))
    candidates = (Header(number, "", cells) for number, cells, _ in rows)
    return headers.best(candidates, source, is_surely_table=True)


def _records(source: Source, sheet: Any, header: Header) -> Iterator[Record]:
    def place(number: int) -> str:
        return f"{source.path}, row {number}"

    fields = headers.checked_fields(header, source, place(header.line_number or 1))
    for number, cells, failures in _rows(sheet):
        if number == header.line_number - 1:
            headers.check_row_above(header, cells, source, place(number))
        if number <= header.line_number:
            continue
        for column in (n for n in failures if n < len(fields) and fields[n]):
            raise DataError(f"{place(number)}: a formula has failed with {cells[column]}.")
        cells += [""] * (len(fields) - len(cells))
        example = headers.example(header, fields, cells, source, place(number))
        yield to_record(example, place(number), source.task, source.options.question)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str], list[int]]]:
    """Yields each filled row's number, its cells as text, and the places of any like #N/A."""
    sheet.reset_dimensions()  # Some programs state a smaller table than they write.
    for number, row in enumerate(sheet.iter_rows(), 1):
        if cells := headers.trimmed([_text(cell.value) for cell in row]):
            yield number, cells, [n for n, cell in enumerate(row) if cell.data_type == "e"]


def _text(value: Any) -> str:
    value = as_cell(value)
    if isinstance(value, str) or value is None:
        return value or ""
    return as_text(value, "a cell").decode()
