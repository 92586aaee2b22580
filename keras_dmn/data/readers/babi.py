"""bAbI's text format, which `tfds_babi` parses."""

from collections.abc import Iterator

from keras_dmn.data.readers.packing import unpacked_name
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record
from keras_dmn.errors import DataError
from tfds_babi import BabiError, text_format


def read_babi(source: Source) -> Iterator[Record]:
    task = text_format.task_of(unpacked_name(source.path).name)
    try:
        for question in text_format.parse(source.lines(), str(source.path)):
            yield source.record(vars(question) | {"task": task}, question.line_number)
    except BabiError as error:
        raise DataError(str(error)) from None
