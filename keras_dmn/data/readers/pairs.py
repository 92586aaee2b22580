"""Lines with tabs and no header: a sentence and its translation, or a whole example."""

import re
from collections.abc import Iterator

from keras_dmn.data.readers.delimited import delimited_rows, find_header, read_table, table_records
from keras_dmn.data.readers.headers import Header
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

QUESTION = "What is the translation?"
_CREDIT = re.compile(r"\bCC[- ]?(BY|0)\b|attribution:|tatoeba|public domain|©", re.IGNORECASE)


def read_pairs(source: Source) -> Iterator[Record]:
    """Reads a sentence, a tab and its translation from each line. More columns are credits."""
    if not source.options.format:
        _refuse_other_columns(source)
        source.note("read as sentence pairs, with no header. If it has one, give --columns.")
    width = max(2, len(next(delimited_rows(source, "\t", 0), (0, []))[1]))
    fields = ["story", "answer", *[None] * (width - 2)]
    yield from table_records(source, Header(0, "\t", [""] * width), fields, QUESTION)


def read_triples(source: Source) -> Iterator[Record]:
    fields: list[str | None] = ["story", "question", "answer"]
    header = find_header(source)
    if header and {*fields} <= {*header.fields({})}:
        return read_table(source)
    return table_records(source, Header(0, "\t", [""] * 3), fields)


def _refuse_other_columns(source: Source) -> None:
    """The first line that has further columns shows what they are for."""
    rows = ((n, " ".join(cells[2:]).strip()) for n, cells in delimited_rows(source, "\t", 0))
    number, rest = next((row for row in rows if row[1]), (0, ""))
    if rest and not _CREDIT.search(rest):
        raise DataError(
            f"{source.place(number)}: the file has no header, and {rest!r:.60} stands in a "
            "third column. For a story, a question and an answer, give --format triples. For "
            "translations whose further columns do not matter, give --format pairs. For any other "
            "order, number the columns as in --columns story=2,answer=3."
        )
