"""CSV and TSV, and pairs of a sentence and its translation."""

import ast
import csv
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from keras_dmn import limits
from keras_dmn.data.readers.csv_rows import cells_of, csv_rows
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import ANNOTATIONS, Record, field_of, has_story, stand_in_for_story
from keras_dmn.errors import DataError

PAIR_QUESTION = "What is the translation?"
_SEPARATORS = "\t,;|"
_LINES_SEARCHED = 50
# An item of a list, and the space that NumPy puts before the next in place of a comma.
_LIST_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\d+)(\s+(?=['"\d]))?""")
_LIST_OPENINGS = {
    "story": ("['", '["'),
    **dict.fromkeys((*ANNOTATIONS, "other_answers", "sentence_headings"), ("[",)),
}
_HINT = "Name other columns as in --columns story=text,answer=label"


class Header(NamedTuple):
    line_number: int  # 0 for a table that has none.
    separator: str
    cells: list[str]


def read_table(source: Source) -> Iterator[Record]:
    columns = source.options.columns or {}
    header = _numbered_header(source) or find_header(source) or _refuse_header(source)
    place = source.place(header.line_number or 1)
    fields = _fields(header.cells, columns)
    for name in filter(None, fields):
        if fields.count(name) > 1:
            raise DataError(f'{place}: the column "{columns.get(name, name)}" appears twice.')
    for name in columns.keys() - fields:
        raise DataError(f'{place}: none of the columns {header.cells!r:.200} is "{columns[name]}".')
    if "question" not in fields and source.options.question is None:
        raise DataError(
            f'{place}: the table has no column "question". Give one for all rows with --question, '
            "or name the column with --columns question=NAME."
        )
    yield from _records(source, header, fields)


def read_pairs(source: Source) -> Iterator[Record]:
    """Reads a sentence, a tab and its translation from each line. More columns are credits."""
    source.note("read as sentence pairs, with no header. If it has one, give --columns.")
    width = max(2, len(next(_rows(source, "\t", 0))[1]))
    fields = ["story", "answer", *[None] * (width - 2)]
    yield from _records(source, Header(0, "\t", [""] * width), fields, PAIR_QUESTION)


def find_header(source: Source) -> Header | None:
    """Finds the row that names the story's column and the most others. A title may be above it."""
    columns, found = source.options.columns or {}, []
    is_table_by_name = source.path.suffix.lower() in (".csv", ".tsv")
    for number, line in enumerate(itertools.islice(source.lines(), _LINES_SEARCHED), 1):
        for separator in _SEPARATORS:
            cells = _trimmed(cells_of(line, delimiter=separator, skipinitialspace=True))
            fields = set(_fields(cells, columns)) - {None}
            is_named = has_story(cells, columns)
            # In a list of sentence pairs, "context" may be just a word to translate.
            if is_named or ("story" in fields and (len(fields) > 1 or is_table_by_name)):
                header = Header(number, separator if len(cells) > 1 else "\t", cells)
                found.append(((is_named, len(fields), len(cells) > 1), header))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def is_table(source: Source) -> bool:
    return bool(_numbered_header(source) or find_header(source))


def _fields(cells: list[str], columns: Mapping[str, str]) -> list[str | None]:
    stand_in = None if has_story(cells, columns) else stand_in_for_story(cells, columns)
    return ["story" if cell == stand_in else field_of(cell, columns) for cell in cells]


def _numbered_header(source: Source) -> Header | None:
    """Columns that are all named by their number mean that the table has no header."""
    numbers = (source.options.columns or {}).values()
    if not numbers or not all(number.isdecimal() for number in numbers):
        return None
    first = next((line for line in source.lines() if line.strip()), "")
    widths = {s: len(_trimmed(cells_of(first, delimiter=s))) for s in _SEPARATORS}
    separator = "\t" if widths["\t"] > 1 else max(widths, key=widths.__getitem__)
    return Header(0, separator, [str(n + 1) for n in range(widths[separator])])


def _refuse_header(source: Source) -> Header:
    story = (source.options.columns or {}).get("story", "story")
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            raise DataError(
                f'{source.place(number)}: no header has the column "{story}". {_HINT}, or as in '
                f"story=1,answer=2 if there is no header. The file begins: {line.strip()!r:.200}"
            )
    raise DataError(f"{source.path} has no examples.")


def _records(
    source: Source, header: Header, fields: list[str | None], question: str | None = None
) -> Iterator[Record]:
    for number, cells in _rows(source, header.separator, header.line_number):
        if len(cells) < len(fields) or len(_trimmed(cells)) > len(fields):
            raise DataError(
                f"{source.place(number)}: the row has {len(cells)} cells, and should have "
                f"{len(fields)}. A cell that contains {header.separator!r} must be in quotes."
            )
        if _trimmed(cells) == header.cells:
            raise DataError(f"{source.place(number)}: the header appears a second time.")
        pairs = zip(fields, cells, strict=False)
        example = {name: _value(name, cell.strip()) for name, cell in pairs if name}
        if not example.get("question", True) and source.options.question:
            del example["question"]
        yield source.record(example, number, question)


def _rows(source: Source, separator: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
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


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _value(name: str, cell: str) -> Any:
    """Reads a list back as JSON, pandas or NumPy wrote it. All else stays the text that it is."""
    if cell.startswith(_LIST_OPENINGS.get(name, ())) and len(cell) < limits.MAX_TEXT_BYTES:
        with_commas = _LIST_ITEM.sub(lambda item: item[1] + "," * bool(item[2]), cell)
        try:
            return value if isinstance(value := ast.literal_eval(with_commas), list) else cell
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            pass
    return cell
