"""Short stories in everyday English, with questions whose answers are known by construction.

A reader trained on encyclopedia articles has seldom seen a later sentence overrule an earlier
one, or a question as plain as "Where is Priya?". These examples are mixed into its training.
The phrasings in the JSON files are model-written.
"""

import re
from typing import Any

from . import facts, moves, things
from .writer import Question, Writer

_KINDS = {moves.tell: 32, things.tell: 23, facts.tell: 45}
_UNANSWERABLE_SHARE = 0.2


def everyday_examples(count: int, seed: int, held_out: bool = False) -> list[dict[str, Any]]:
    """Returns examples with `story`, `question`, `answer`, `answerable`, `supporting` and `task`.

    The last supporting sentence holds the answer. With `held_out`, the names, places and things
    are ones that training never sees, and so are about half of the phrasings of events.
    """
    writer = Writer(seed, held_out)
    examples = []
    for _ in range(count):
        (tell,) = writer.random.choices(list(_KINDS), list(_KINDS.values()))
        answerable = not writer.chance(_UNANSWERABLE_SHARE)
        questions: list[Question] = []
        while not questions:
            story, found = tell(writer)
            questions = [question for question in found if bool(question.answer) == answerable]
        (question,) = writer.random.choices(questions, [each.weight for each in questions])
        examples.append(_as_typed(writer, story, question))
    return examples


def _as_typed(writer: Writer, story: list[str], question: Question) -> dict[str, Any]:
    """Adds capitals and punctuation, or leaves them out as a hurried person would."""
    story = [_capitalized(sentence).removesuffix(".") + "." for sentence in story]
    text = _capitalized(question.text)
    if writer.chance(0.04):
        story, text = [sentence.lower() for sentence in story], text.lower()
    elif writer.chance(0.15):
        text = text.lower()
    if writer.chance(0.15):
        text = text.removesuffix("?")

    answer = question.answer.removeprefix("the ").removeprefix("a ")
    if answer not in ("", "yes", "no"):
        sentence = story[question.supporting[-1]]
        answer = re.findall(rf"(?i)(?<!\w){re.escape(answer)}(?!\w)", sentence)[0]
    return {
        "story": story,
        "question": text,
        "answer": answer,
        "answerable": bool(answer),
        "supporting": list(question.supporting),
        "task": "everyday",
    }


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]
