"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator

from keras_dmn.data.readers.json_shapes import records_in
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError

# Numbers stay as written, so that the answer 1.50 does not become 1.5. NaN is an empty cell.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json_lines(source: Source) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        place = source.place(number)
        try:
            example = DECODER.decode(line)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{place}: each line must be one whole JSON object "
                f"({error.msg}, column {error.pos + 1})."
            ) from None
        except RecursionError:
            raise DataError(f"{place}: the JSON is nested too deeply.") from None
        yield from records_in(example, place, source)
