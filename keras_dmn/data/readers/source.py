"""A file, and what the user has said about how to read it."""

import codecs
import functools
import io
import itertools
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keras_dmn import arguments, limits
from keras_dmn.data.optional_fields import OPTIONAL_FIELDS
from keras_dmn.data.readers import packing
from keras_dmn.data.records import FIELDS, Record, to_record
from keras_dmn.errors import DataError


@dataclass
class ReadOptions:
    """The arguments of `load` that say how to read. `None` is always the default."""

    columns: Mapping[str, Any] | None = field(default_factory=dict)
    question: str | None = None
    encoding: str | None = None
    classes: int | None = None
    format: str | None = None

    def __post_init__(self) -> None:
        arguments.one_of("classes", self.classes, [None, 2, 5])
        if not isinstance(self.columns, Mapping | None):
            raise DataError(f'columns must be like {{"story": "text"}}. Received: {self.columns!r}')
        self.columns = dict(_field_and_column(*pair) for pair in (self.columns or {}).items())
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise DataError(
                f"{self.encoding!r} is not an encoding. Some are cp1252, utf-16 and shift_jis."
            ) from None


def _field_and_column(first: object, second: object) -> tuple[str, str]:
    name, column = (str(side).strip().lower() for side in (first, second))
    if name not in FIELDS and column not in FIELDS:
        # Only here does "weight" name a field, because a table's own may be in kilograms.
        if "weight" in (name, column):
            return "sample_weight", column if name == "weight" else name
        raise DataError(f"{first}={second} names none of the fields {', '.join(FIELDS)}.")
    # Either side may name the field. In "story_text=story" it is the story, as in "text=story".
    is_reversed = name in OPTIONAL_FIELDS and column in FIELDS and column not in OPTIONAL_FIELDS
    return (column, name) if is_reversed or name not in FIELDS else (name, column)


@dataclass(frozen=True)
class Source:
    """`task` is for examples that name none, and `with_parts` asks for those only for training."""

    path: Path
    task: str
    options: ReadOptions
    with_parts: bool = False

    @property
    def suffix(self) -> str:
        return packing.unpacked_name(self.path).suffix.lower()

    def place(self, line_number: int) -> str:
        return f"{self.path}, line {line_number}"

    def record(self, example: Any, line_number: int, question: str | None = None) -> Record:
        """Takes an example under the fields' own names. `question` is the format's default."""
        question = self.options.question or question
        return to_record(example, self.place(line_number), self.task, question)

    def note(self, text: str) -> None:
        """Tells the user something about the file, once however often it is read."""
        _say_once(self.path.absolute(), text)

    def lines(
        self, longest: int = limits.MAX_LINE_CHARACTERS, keeps_bad_bytes: bool = False
    ) -> Iterator[str]:
        encoding, number = self.options.encoding or "UTF-8", 1
        try:
            # Bad bytes are let through as surrogates, so that the error can name their line.
            with (
                packing.opened(self.path) as content,
                io.TextIOWrapper(content, encoding, "surrogateescape") as file,
            ):
                for number in itertools.count(1):
                    if not (line := file.readline(longest + 1)):
                        return
                    self._check_length(line, number, longest)
                    if b"\0" in line.encode(errors="replace" if keeps_bad_bytes else "strict"):
                        raise UnicodeError
                    yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise DataError(
                f"{self.place(number)}: this is not {encoding} text. If the file is text, name its "
                "encoding, as in --encoding cp1252 or --encoding utf-16."
            ) from None
        except OSError as error:
            raise DataError(f"{self.path} cannot be read: {error.strerror}.") from None

    def _check_length(self, line: str, number: int, longest: int) -> None:
        if len(line) > longest and not line.endswith("\n"):
            raise DataError(
                f"{self.place(number)}: the line is longer than the limit of {longest} characters."
            )


@functools.cache
def _say_once(path: Path, text: str) -> None:
    logging.getLogger("keras_dmn").info(f"{path.name}: {text}")
