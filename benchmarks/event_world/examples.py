"""Picks a kind of story and questions about it, and types both out as a person would."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from . import asking, counting, custody, open_questions, plots, sequences, unanswerable, vignettes
from .asking import Question
from .draft import Draft
from .grammar import Grammar
from .mentions import as_asked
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
# The task, the writer, how many questions a story gives, and how often it is drawn.
_DRAFTS = [
    *[("events", open_questions.write, 3)] * 21,
    *[("changes", custody.write, 2)] * 13,
    *[("vignettes", vignettes.write, 2)] * 8,
    *[("arithmetic", counting.write, 1)] * 14,
    *[("sequences", sequences.write, 3)] * 5,
]
_DRAFT_SHARE = 0.6


class Asked(NamedTuple):
    task: str
    text: str
    answer: str | list[str]
    supporting: list[int]


def worded(g: Grammar, question: Question) -> str:
    slots, number = {}, "one"
    for letter, role in question.roles.items():
        if isinstance(role, str):
            slots[letter] = role
        elif isinstance(role, Place):
            slots |= {letter: role.phrase, f"at{letter}": role.at, f"to{letter}": role.to}
        elif letter == "S":
            slots |= {"S": as_asked(g, role, True), "s": as_asked(g, role, False)}
            number = role.number
        else:
            slots |= {letter: as_asked(g, role, False), f"{letter}_subject": role.phrase}
    slots["was"] = "were" if number == "many" else "was"
    return inflect(g.say(question.key, slots), "present", number)


def _copied(name: str, sentences: list[str]) -> str:
    """The name as it was typed, which may be with a capital at the start of a sentence.

    Empty if a phrasing left the name to be inferred, so that there is nothing to copy.
    """
    for form in (name, name.lower(), capitalized(name), name.lower().replace("'", "")):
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


def _simulated(g: Grammar) -> tuple[list[str], list[Asked]]:
    story, narrator = plots.tell(g)
    return story, [
        Asked(task, worded(g, each), each.answer, narrator.mentions.supporting(each.proof))
        for task, each in _chosen(narrator, story)
    ]


def _drafted(g: Grammar) -> tuple[list[str], list[Asked]]:
    task, write, count = g.pick(_DRAFTS)
    d, asked = Draft(g), []
    write(d)
    if any(text.count(" ") >= plots.MAX_WORDS for text in d.sentences):
        return [], []
    # The narrator has no name to copy.
    asks = [a for a in d.asks if not any(getattr(x, "kind", "") == "speaker" for x in a.answer)]
    for _ in range(count):
        # A story that gives one question has set the odds of its questions itself.
        wanted = g.chance(_UNANSWERABLE_SHARE)
        pool = [a for a in asks if a.weight and (count == 1 or wanted != bool(a.answer))]
        if not pool:
            continue
        (ask,) = g.random.choices(pool, [each.weight for each in pool])
        asks.remove(ask)
        answer, about = ask.answer, list(ask.roles.values())
        if isinstance(answer, list):
            about, answer = about + answer, [getattr(each, "name", each) for each in answer]
        proof = tuple((i, each) for i in ask.sentences for each in [None, *about] if answer)
        text = d.fill(ask.phrasing, dict(ask.roles), asking=True)
        asked.append(Asked(task, text, answer, d.mentions.supporting(proof)))
    return d.sentences, asked


def _run_on(g: Grammar, story: list[str]) -> tuple[list[str], list[int]]:
    """Leaves out some sentence breaks. Also returns where each sentence now stands."""
    joined, places = [], []
    for text in story:
        if joined and f"{joined[-1]} {text}".count(" ") < plots.MAX_WORDS and g.chance(0.25):
            joined[-1] += g.pick([" ", ", "]) + text
        else:
            joined.append(text)
        places.append(len(joined) - 1)
    return joined, places


def examples(g: Grammar) -> Iterator[dict[str, Any]]:
    """Yields up to three examples about one new story."""
    story, questions = _drafted(g) if g.chance(_DRAFT_SHARE) else _simulated(g)
    story, places = [text.removesuffix(".") for text in story], range(len(story))
    lower = g.chance(0.08)
    hasty = lower and g.chance(0.6)
    if hasty:
        story, places = _run_on(g, [text.replace("'", "").replace(",", "") for text in story])
    stop = "" if g.chance(0.04) else "."
    story = [(text.lower() if lower else text) + stop for text in story]
    if story and g.chance(0.7 if lower else 0.03):
        story[-1] = story[-1].removesuffix(".")
    seen = set()
    for task, text, answer, supporting in questions:
        supporting = sorted({places[i] for i in supporting})
        if isinstance(answer, list):
            names = [_copied(name, [story[i] for i in supporting]) for name in answer]
            if not all(names):
                continue
            answer = ", ".join(names)
        if text in seen:
            continue
        seen.add(text)
        if g.chance(0.15):
            text = text.replace("where is ", "where's ").replace("what is ", "what's ")
        text = capitalized(text) + ("" if g.chance(0.7 if lower else 0.06) else "?")
        text = text.replace("'", "") if hasty else text
        yield {
            "story": list(story),
            "question": text.lower() if g.chance(0.85 if lower else 0.05) else text,
            "answer": answer,
            "answerable": bool(answer),
            "supporting": supporting,
            "task": task,
        }
