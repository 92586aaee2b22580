"""Finds a table's header, and reads its rows by it, whether they are lines or a sheet's."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from keras_dmn import limits
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import ANNOTATIONS, field_of, has_story, stand_in_for_story
from keras_dmn.errors import DataError

ROWS_SEARCHED = 50
# An item of a list, and the space that NumPy puts before the next in place of a comma.
_LIST_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\d+)(\s+(?=['"\d]))?""")
_LIST_OPENINGS = {
    "story": ("['", '["'),
    **dict.fromkeys((*ANNOTATIONS, "other_answers", "sentence_headings"), ("[",)),
}


class Header(NamedTuple):
    line_number: int  # 0 for a table that has none.
    separator: str
    cells: list[str]

    def fields(self, columns: Mapping[str, str]) -> list[str | None]:
        """Returns the field of each column, or `None` for one that is not read."""
        cells = self.cells
        stand_in = None if has_story(cells, columns) else stand_in_for_story(cells, columns)
        return ["story" if cell == stand_in else field_of(cell, columns) for cell in cells]


def best(candidates: Iterable[Header], source: Source, is_surely_table: bool) -> Header | None:
    """Picks the row that names the story's column and the most others. A title may be above it."""
    columns, found = source.options.columns or {}, []
    for header in candidates:
        fields, is_named = {*header.fields(columns)} - {None}, has_story(header.cells, columns)
        # In a list of sentence pairs, "context" may be just a word to translate.
        if is_named or ("story" in fields and (len(fields) > 1 or is_surely_table)):
            found.append(((is_named, len(fields), len(header.cells) > 1), header))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def are_numbered(source: Source) -> bool:
    """Columns that are all named by their number mean that the table has no header."""
    numbers = (source.options.columns or {}).values()
    return bool(numbers) and all(number.isdecimal() for number in numbers)


def numbered(separator: str, width: int) -> Header:
    return Header(0, separator, [str(n + 1) for n in range(width)])


def missing(source: Source, place: str, opening: str) -> DataError:
    story = (source.options.columns or {}).get("story", "story")
    return DataError(
        f'{place}: no header has the column "{story}". Name other columns as in --columns '
        "story=text,answer=label, or as in story=1,answer=2 if there is no header. "
        f"The file begins: {opening!r:.200}"
    )


def checked_fields(header: Header, source: Source, place: str) -> list[str | None]:
    columns = source.options.columns or {}
    fields = header.fields(columns)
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
    return fields


def check_row_above(header: Header, cells: list[str], source: Source, place: str) -> None:
    """Refuses to pass over what may be an example, as in a table sorted with its header."""
    fields = header.fields(source.options.columns or {})
    is_full = len(cells) == len(fields) > 1 and all(
        cell for cell, name in zip(cells, fields, strict=True) if name
    )
    if is_full and not source.options.format:
        raise DataError(
            f"{place}: this row looks like an example, but the header is below it. Move the header "
            "to the top. If the rows above it are a title, say what the file is, as in --format "
            "csv. For translations with no header, give --format pairs."
        )


def example(
    header: Header, fields: list[str | None], cells: list[str], source: Source, place: str
) -> dict[str, Any]:
    if trimmed(cells) == header.cells:
        raise DataError(f"{place}: the header appears a second time.")
    pairs = zip(fields, cells, strict=False)
    values = {name: _value(name, cell.strip()) for name, cell in pairs if name}
    if not values.get("question", True) and source.options.question:
        del values["question"]
    return values


def trimmed(cells: list[str]) -> list[str]:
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
