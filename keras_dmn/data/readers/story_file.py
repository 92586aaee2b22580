"""A file that is one story, such as a Markdown document."""

from typing import BinaryIO

from keras_dmn import limits
from keras_dmn.data.readers.source import ReadOptions
from keras_dmn.errors import DataError


def read_story(file: BinaryIO, name: str, options: ReadOptions) -> str:
    most, encoding = limits.LONG_STORIES.bytes, options.encoding or "UTF-8"
    if len(content := file.read(most + 1)) > most:
        raise DataError(f"{name} is larger than the limit of {most} bytes.")
    try:
        if "\0" in (text := content.decode(encoding)):
            raise UnicodeError
    except UnicodeError:
        raise DataError(
            f"{name} is not {encoding} text. Save a PDF or a Word file as text first. If it is "
            "text, name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    return text.removeprefix("\ufeff")
