"""Measures a LinkedDMN on everyday stories, on bAbI, and on logs in which every sentence counts.

Each row is added to a file of JSON Lines as soon as it is done.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from keras_dmn_cli import environment

environment.tune_process()

import event_world  # noqa: E402  The environment has to come first.
import numpy as np  # noqa: E402
from events_data import babi  # noqa: E402

import keras_dmn  # noqa: E402
from keras_dmn.text import overlap  # noqa: E402

HERE = Path(__file__).parent


def percent(values):
    return round(100 * float(np.mean(values)), 2)


def is_right(answer, example):
    """Compares as SQuAD does, without case, articles or marks. A list may be in any order."""
    if not example["answerable"] or not answer.answerable:
        return answer.answerable == example["answerable"]
    right = [example["answer"], *example.get("other_answers", ())]
    if example["task"] != "qa19":  # A route's steps have an order.
        right = [", ".join(sorted(text.lower().split(", "))) for text in right]
        return bool(overlap.exact_match(", ".join(sorted(answer.text.lower().split(", "))), right))
    return bool(overlap.exact_match(answer.text, right))


def scores(examples, answers):
    right = np.array(list(map(is_right, answers, examples)))
    is_sure = np.array([answer.confidence > 0.9 for answer in answers])
    by_task = defaultdict(list)
    for example, hit in zip(examples, right, strict=True):
        by_task[example["task"]].append(hit)
        if not example["answerable"]:
            by_task["without an answer"].append(hit)
    return {
        "questions": len(examples),
        "right": percent(right),
        "confident": percent(is_sure),
        "confident_and_wrong": percent(~right[is_sure]) if is_sure.any() else None,
        "by_task": {task: percent(hits) for task, hits in sorted(by_task.items())},
    }


def written_stories(part):
    lines = (HERE / f"event_stories_{part}.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def stories_row(model, part):
    examples = written_stories(part)
    return scores(examples, list(model.answer_all(examples)))


def simulated_row(model, part):
    examples = event_world.stories(3000, seed=7 + (part == "test"), held_out=True)
    return scores(examples, list(model.answer_all(examples)))


def babi_row(model, part):
    examples = babi(part)
    answers, f1 = list(model.answer_all(examples)), defaultdict(list)
    for example, answer in zip(examples, answers, strict=True):
        f1[example["task"]].append(overlap.set_f1(answer.evidence, example["supporting"]))
    result = scores(examples, answers)
    result["mean_error"] = round(100 - np.mean(list(result["by_task"].values())), 3)
    return result | {"evidence_f1": percent(list(map(np.mean, f1.values())))}


def logs_row(model, part):
    """100,000 events about 1,000 things, whose names and places training has not had.

    Nor has it had some of the phrasings. The last log has only what training drew from.
    """
    result = {}
    for name in ("people", "parcels", "people, in known words"):
        style, held_out = name.partition(",")[0], "," not in name
        seed = 7 + (part == "test")
        log, examples = event_world.log(100_000, 1000, 500, seed, held_out, style=style)
        story = model.read("\n".join(log))
        answers = [story.answer(example["question"]) for example in examples]
        result[name] = scores(examples, answers)
        is_long = [e["task"] == "log-where" and len(e["answer"].split()) == 3 for e in examples]
        hits = np.array(list(map(is_right, answers, examples)))[is_long]
        result[name]["places_of_three_words"] = [len(hits), percent(hits) if len(hits) else None]
    return result


ROWS = {"stories": stories_row, "simulated": simulated_row, "babi": babi_row, "logs": logs_row}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--model", default="events-en", help="default: %(default)s")
    parser.add_argument("--part", default="test", choices=["validation", "test"])
    parser.add_argument("--out", type=Path, default=HERE / "records/events.jsonl")
    arguments = parser.parse_args()
    model = keras_dmn.load_model(arguments.model)
    for row in arguments.rows:
        figures = {"row": row, "part": arguments.part, "model": Path(arguments.model).name}
        with arguments.out.open("a") as file:
            print(line := json.dumps(figures | ROWS[row](model, arguments.part)), file=file)
        print(line, flush=True)


if __name__ == "__main__":
    main()
