"""Handbooks, notices, e-mails and local news: facts, some of which a later sentence changes.

In `topics.json`, `{s}` is the subject, `{old}` is the value that an update replaces, and every
other slot names a kind of value. A fact has questions for each slot, whether or not it is told.
"""

import re
from typing import Any

from .writer import Question, Writer, load, place_slots

_TOPICS = list(load("topics").values())
_RANGES = {"age": (18, 90), "year": (1950, 2024), "count": (12, 400)}
_AMOUNTS: dict[str, list[int | str]] = {
    "days": [7, 10, 14, 20, 21, 25, 28, 30, 45, "ten", "fourteen", "thirty"],
    "weeks": [2, 3, 4, 6, 8, 12, "two", "three", "four", "six"],
    "months": [3, 6, 9, 12, 18, 24, 30, 36, 48, 60],
    "years": [2, 5, 12, 20, "three", "eight", "fifteen"],
    "minutes": [20, 25, 30, 40, 45, 50, 60, 75, 90],
}
_HOURS = {"morning": (6, 10), "evening": (16, 22), "time": (8, 18)}


def tell(writer: Writer) -> tuple[list[str], list[Question]]:
    """Returns a text, and the questions that could be asked about it."""
    draw = writer.random
    topic = draw.choice(_TOPICS)
    if topic["subjects"] == ["{person}"]:
        subjects = [person.name for person in writer.people(2)]
    else:
        subjects = []
        while len(set(subjects)) < 2:
            subjects = [writer.phrasing(topic["subjects"]) for _ in range(2)]
    pairs = [(subject, fact) for subject in subjects for fact in topic["facts"]]
    draw.shuffle(pairs)
    told = pairs[: draw.choice([1, 2, 3, 4, 4, 5, 5, 5])]
    values = _Values(writer, subjects)

    # Each step tells a fact, or is an aside. A fact's second step is its update.
    steps: list[int | None] = list(range(len(told)))
    steps += [None] * (len(told) > 1 and writer.chance(0.5))
    updatable = [place for place, (_, fact) in enumerate(told) if "updates" in fact]
    steps += [place for place in updatable[:2] if writer.chance(0.35)]
    draw.shuffle(steps)

    story: list[str] = []
    known: list[dict[str, list[tuple[str, int]]]] = [{} for _ in pairs]
    for step in steps:
        if step is None:
            story.append(writer.phrasing(topic["asides"]))
            continue
        (subject, fact), history = pairs[step], known[step]
        template = writer.phrasing(fact["updates" if history else "says"])
        kinds = _kinds(template)
        if history and kinds[0] not in history:
            continue
        slots = {kind: values.new(kind) for kind in kinds}
        old = history[kinds[0]][-1][0] if history else ""
        for kind, value in slots.items():
            history.setdefault(kind, []).append((value, len(story)))
        story.append(template.format(s=subject, old=old, **slots))

    questions = []
    for (subject, fact), history in zip(pairs, known, strict=True):
        # The hardest questions to decline are those whose fact is told about something else.
        is_near = any(fact is other for _, other in told)
        questions += _questions(writer, values, subject, fact, history, 3 if is_near else 1)
    return story, questions


def _kinds(template: str) -> list[str]:
    return [slot for slot in re.findall(r"{(\w+)}", template) if slot not in ("s", "old")]


class _Values:
    """Draws the values of one text. They share a style, so equal values are spelled alike."""

    def __init__(self, writer: Writer, used: list[str]) -> None:
        self._writer, self._used = writer, list(used)
        self._currency = writer.random.choice(
            ["${}", "${}", "£{}", "€{}", "{} euros", "{} dollars"]
        )
        self._clock = writer.random.choice([(" a.m.", " p.m."), ("am", "pm"), (" AM", " PM"), None])
        self._date = writer.random.choice(["{0} {1}", "{1} {0}", "{1} {0}, 2025", "{0} {1} 2026"])
        self._spelled_out = writer.chance(0.3)

    def new(self, kind: str) -> str:
        """Returns a value that the text has not used, if one is left."""
        for _ in range(50):
            value = self._draw(kind)
            if value not in self._used:
                break
        self._used.append(value)
        return value

    def _draw(self, kind: str) -> str:
        writer, draw = self._writer, self._writer.random
        if kind in _RANGES:
            return str(draw.randint(*_RANGES[kind]))
        if kind in _AMOUNTS:
            options = [n for n in _AMOUNTS[kind] if isinstance(n, str) == self._spelled_out]
            return f"{draw.choice(options or _AMOUNTS[kind])} {kind}"
        if kind in _HOURS:
            hour, minutes = draw.randint(*_HOURS[kind]), draw.choice(["", "", ":15", ":30", ":45"])
            if self._clock is None:
                return f"{hour}{minutes or ':00'}"
            return f"{(hour - 1) % 12 + 1}{minutes}{self._clock[hour >= 12]}"
        match kind:
            case "person":
                return writer.people(1)[0].name
            case "city":
                return place_slots(writer.word("cities"))["place"]
            case "date":
                return self._date.format(draw.randint(1, 28), writer.word("months"))
            case "money":
                return self._currency.format(f"{draw.randint(19, 899)}{draw.choice(['', '.99'])}")
            case "fee":
                return self._currency.format(f"{draw.randint(3, 40)}{draw.choice(['', '.50'])}")
            case "sum":
                sums = [f"{draw.randint(20, 950)},000", f"{draw.randint(11, 99) / 10} million"]
                return self._currency.format(draw.choice(sums))
            case "weight":
                return f"{draw.randint(2, 60)} {draw.choice(['kg', 'kilograms', 'pounds'])}"
            case "phone":
                return f"{draw.choice(['', '(212) ', '415-'])}555-01{draw.randint(10, 99)}"
            case "email":
                name = draw.choice(["info", "help", "office", "desk", "admin", "forms", "team"])
                return f"{name}@example.{draw.choice(['com', 'org', 'net'])}"
        return writer.word(kind)


def _questions(
    writer: Writer,
    values: _Values,
    subject: str,
    fact: dict[str, Any],
    history: dict[str, list[tuple[str, int]]],
    untold_weight: int,
) -> list[Question]:
    questions = []
    for kind, phrasings in fact["asks"].items():
        text = writer.phrasing(phrasings).format(s=subject)
        if kind not in history:
            questions.append(Question(text, weight=untold_weight))
            continue
        *earlier, (value, place) = history[kind]
        wrong = earlier[-1][0] if earlier else values.new(kind)
        if wrong == value:  # The values of this kind have run out.
            continue
        weight = 4 if earlier else 1
        questions.append(Question(text, value, (place,), weight))
        for check in fact.get("checks", []):
            if _kinds(check) == [kind]:
                for claim, answer in [(value, "yes"), (wrong, "no")]:
                    text = check.format(s=subject, **{kind: claim})
                    questions.append(Question(text, answer, (place,), weight / 8))
    return questions
