"""Parquet, whose rows may have any of the shapes that a line of JSON has."""

from collections.abc import Iterator
from typing import Any

from keras_dmn.data.readers.json_shapes import records_in
from keras_dmn.data.readers.libraries import explained
from keras_dmn.data.readers.packing import check_growth
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.data.values import as_cell

_ROWS_AT_ONCE = 64  # A long story is stored once, however many rows repeat it.


def read_parquet(source: Source) -> Iterator[Record]:
    for number, row in enumerate(_rows(source), 1):
        example = {name: as_cell(value) for name, value in row.items()}
        # pandas stores its index as a column, which even an empty row has.
        if any(v is not None for name, v in example.items() if not name.startswith("__index_")):
            yield from records_in(example, f"{source.path}, row {number}", source)


def _rows(source: Source) -> Iterator[dict[str, Any]]:
    with explained(source, "a Parquet file"):
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(source.path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            size = sum(group.total_byte_size + group.num_rows for group in groups)
            check_growth(source.path, source.path.stat().st_size, size)
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                yield from batch.to_pylist()
