"""Picks questions about a story, and types both out as a person would."""

from collections.abc import Iterator
from typing import Any

from . import asking, plots, unanswerable
from .asking import Question
from .grammar import Grammar
from .mentions import as_object
from .narrator import Narrator, capitalized
from .verbs import inflect
from .world import Place

_TASKS = {
    "where": (asking.where, 19),
    "where-thing": (asking.where_thing, 24),
    "who": (asking.who, 13),
    "what": (asking.what, 12),
    "how-many": (asking.how_many, 11),
    "order": (asking.order, 11),
    "yes-no": (asking.yes_no, 17),
    "facts": (asking.facts, 40),
}
_DRAWS = [task for task, (_, weight) in _TASKS.items() for _ in range(weight)]
_UNANSWERABLE_SHARE = 0.175
# Nearly every story offers these answers, so they would crowd out the others of their task.
_SKIPPED = {"yes": 0.52, "one": 0.7, "none": 0.55, "nobody": 0.25, "nothing": 0.2}


def worded(g: Grammar, question: Question) -> str:
    slots, number = {}, "one"
    for letter, role in question.roles.items():
        if isinstance(role, str):
            slots[letter] = role
        elif isinstance(role, Place):
            slots |= {letter: role.phrase, f"at{letter}": role.at, f"to{letter}": role.to}
        elif letter == "S":
            slots |= {"S": role.phrase, "s": as_object(role)}
            number = role.number
        else:
            slots |= {letter: as_object(role), f"{letter}_subject": role.phrase}
    slots["was"] = "were" if number == "many" else "was"
    text = inflect(g.say(question.key, slots), "present", number)
    if g.chance(0.15):
        text = text.replace("where is ", "where's ").replace("what is ", "what's ")
    return capitalized(text) + ("" if g.chance(0.1) else "?")


def _copied(name: str, sentences: list[str]) -> str:
    """The name as it was typed, which may be with a capital at the start of a sentence.

    Empty if a phrasing left the name to be inferred, so that there is nothing to copy.
    """
    for form in (name, name.lower(), capitalized(name)):
        if any(form in sentence for sentence in sentences):
            return form
    return ""


def _chosen(narrator: Narrator, story: list[str]) -> Iterator[tuple[str, Question]]:
    g, found = narrator.g, {}
    for _ in range(min(len(story), 3)):
        if g.chance(_UNANSWERABLE_SHARE):
            pairs = list(unanswerable.questions(narrator, " ".join(story).lower()))
            yield g.random.choices(pairs, [question.weight for _, question in pairs])[0]
            continue
        for _ in range(14):
            task = g.pick(_DRAWS)
            if task not in found:
                found[task] = list(_TASKS[task][0](narrator.w))
            if left := found[task]:
                (i,) = g.random.choices(range(len(left)), [each.weight for each in left])
                if g.chance(_SKIPPED.get(str(left[i].answer), 0)):
                    continue
                yield task, left.pop(i)
                break


def examples(g: Grammar) -> Iterator[dict[str, Any]]:
    """Yields up to three examples about one new story."""
    story, narrator = plots.tell(g)
    stop, lower = "" if g.chance(0.04) else ".", g.chance(0.05)
    story = [(text.lower() if lower else text).removesuffix(".") + stop for text in story]
    if g.chance(0.06):
        story[-1] = story[-1].removesuffix(".")
    seen = set()
    for task, question in _chosen(narrator, story):
        supporting, answer = narrator.mentions.supporting(question.proof), question.answer
        if isinstance(answer, list):
            names = [_copied(name, [story[i] for i in supporting]) for name in answer]
            if not all(names):
                continue
            answer = ", ".join(names)
        text = worded(g, question)
        if text not in seen:
            seen.add(text)
            yield {
                "story": list(story),
                "question": text.lower() if g.chance(0.8 if lower else 0.07) else text,
                "answer": answer,
                "answerable": bool(answer),
                "supporting": supporting,
                "task": task,
            }
