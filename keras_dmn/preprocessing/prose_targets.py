"""What a model that points at its answer is taught: which sentences, and which spans."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.preprocessing.answer_places import find_answers
from keras_dmn.spans import MAY_SUPPORT, NO_ANSWER, SUPPORTS, choice_unit

# JSON's true and false are read as these texts, and stand for the first and the second choice.
_TRUTHS = ["true", "false"]
_WHOLE = 10**6  # Past the last character of any sentence.


class _Labelled(NamedTuple):
    story: list[str]
    answers: list[str]
    answerable: bool
    supporting: list[int]
    words_before: str | None


def prose_targets(
    chunk: Chunk, places: tf.RaggedTensor, choices: Sequence[str]
) -> dict[str, tf.RaggedTensor]:
    """Returns a batch's `supporting` and `answer`, for the sentences at `places`."""
    pairs = zip(_examples(chunk), places.to_list(), strict=True)
    marks, spans = zip(*(_targets(*pair, choices) for pair in pairs), strict=True)
    flat_marks, flat_spans = (
        tf.constant([item for row in rows for item in row], tf.int32) for rows in (marks, spans)
    )
    return {
        "supporting": places.with_values(flat_marks),
        "answer": tf.RaggedTensor.from_row_lengths(
            tf.reshape(flat_spans, [-1, 3]), list(map(len, spans))
        ),
    }


def _targets(
    example: _Labelled, places: list[int], choices: Sequence[str]
) -> tuple[list[int], list[tuple[int, int, int]]]:
    supporting, found = example.supporting, []
    if not example.answerable:
        spans = [(NO_ANSWER, 0, _WHOLE)]
    elif (choice := _choice(example.answers[0], choices)) is not None:
        spans = [(choice_unit(choice), 0, _WHOLE)]
    else:
        found = find_answers(example.story, example.answers, supporting, example.words_before)
        units = {place: unit for unit, place in enumerate(places, 1)}
        spans = [(units[p.sentence], p.start, p.end) for p in found if p.sentence in units]
    marked = set(supporting) or {place.sentence for place in found}
    mark = SUPPORTS if supporting or len(marked) == 1 else MAY_SUPPORT
    return [mark * (place in marked) for place in places], spans


def _choice(answer: str, choices: Sequence[str]) -> int | None:
    for names in ([choice.lower() for choice in choices], _TRUTHS[: len(choices)]):
        if answer.lower() in names:
            return names.index(answer.lower())
    return None


def _examples(chunk: Chunk) -> Iterator[_Labelled]:
    def decoded(*texts: bytes) -> list[str]:
        return [text.decode(errors="replace") for text in texts]

    lists = (chunk.columns[name].to_list() for name in ("story", "supporting", "other_answers"))
    names = ("answer", "answerable", "story_text", "answer_start")
    rows = zip(*lists, *(chunk.columns[name].numpy() for name in names), strict=True)
    for story, supporting, others, answer, answerable, text, start in rows:
        before = None if start < 0 else decoded(text)[0][:start]
        yield _Labelled(decoded(*story), decoded(answer, *others), answerable, supporting, before)
