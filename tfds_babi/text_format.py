"""bAbI's text format.

    1 Ada took the lamp.
    2 Ada walked to the barn.
    3 Where is the lamp?<TAB>barn<TAB>1 2

Lines are numbered from 1 in each story. A question asks about the sentences above it, and may list
the numbers of the lines that support its answer.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfds_babi.errors import BabiError

_NUMBERED_LINE = re.compile(r"\s*([0-9]{1,9})(?:\s+(.*))?", re.DOTALL)
# Ends at its question mark, or has spaces before its answer and supporting facts.
_QUESTION_WITHOUT_TAB = re.compile(r"\?(?: +[^\s.?!]+)?(?: +[0-9]+)*$")
_TASK_IN_FILE_NAME = re.compile(r"qa[0-9]+(?=_)", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    """A question with the story so far. `supporting` holds zero-based indices into `story`."""

    story: list[str]
    question: str
    answer: str
    supporting: list[int]
    story_number: int
    line_number: int


def task_of(file_name: str) -> str | None:
    """Returns "qa2" for "qa2_two-supporting-facts_train.txt", and None for other names."""
    match = _TASK_IN_FILE_NAME.match(file_name)
    return match[0].lower() if match else None


def parse(lines: Iterable[str], source: str) -> Iterator[Question]:
    """Yields each question in `lines`. Errors name the file as `source`."""
    story: list[str] = []
    sentence_index: dict[str, int] = {}
    story_number = last_number = 0
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{source}, line {line_number}"
        number, text = _split_number(line, last_number, place)
        last_number = number
        if number == 1:
            story, sentence_index = [], {}
            story_number += 1

        text, *fields = (field.strip() for field in text.split("\t"))
        if fields:
            answer, supporting = _read_answer(fields, sentence_index, place)
            yield Question(list(story), text, answer, supporting, story_number, line_number)
        elif _QUESTION_WITHOUT_TAB.search(text):
            raise BabiError(f"{place}: a question must be followed by a tab and its answer.")
        else:
            sentence_index[str(number)] = len(story)
            story.append(text)


def _split_number(line: str, last_number: int, place: str) -> tuple[int, str]:
    match = _NUMBERED_LINE.fullmatch(line.rstrip())
    if not match:
        raise BabiError(
            f"{place}: a line of bAbI text must start with its number and a space. "
            f"Received: {line.strip()[:60]!r}"
        )
    number = int(match[1])
    if number not in (1, last_number + 1):
        expected = f"{last_number + 1}, or 1 for a new story" if last_number else "1"
        raise BabiError(f"{place}: the line is numbered {number}, but should be {expected}.")
    if not match[2]:
        raise BabiError(f"{place}: the line has a number and no text.")
    return number, match[2]


def _read_answer(
    fields: list[str], sentence_index: dict[str, int], place: str
) -> tuple[str, list[int]]:
    answer, *rest = fields
    if not answer:
        raise BabiError(f"{place}: the answer is empty.")
    numbers = " ".join(rest).replace(",", " ").split()
    for number in numbers:
        if number not in sentence_index:
            raise BabiError(
                f"{place}: a supporting fact must be the number of an earlier sentence of the "
                f"story. Received: {number[:60]!r}"
            )
    return answer, [sentence_index[number] for number in numbers]
