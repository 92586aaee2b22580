"""The examples that the preset prose-en is trained and measured on.

DATA is a folder with hotpotqa/, 2wiki/, squad2/, boolq/ and covidqa/, as docs/results.md describes.
"""

import json
import random

from keras_dmn.data import readers
from keras_dmn.data.readers.source import ReadOptions, Source

FIELDS = (
    "story",
    "question",
    "answer",
    "answerable",
    "other_answers",
    "answer_start",
    "supporting",
)


def read(data, name, part):
    """Returns a file's examples as dicts, whose task is `name`."""
    (path,) = (data / name).glob(f"{part}.json*")
    source = Source(path, name, ReadOptions())
    names = (*FIELDS, "sentence_headings", "sentence_paragraphs")
    rows = [{key: getattr(r, key) for key in names} for r in readers.reader_for(source)(source)]
    examples = json.loads(json.dumps(rows, default=bytes.decode))
    truths = {"true": "yes", "false": "no"} if name == "boolq" else {}
    return [e | {"task": name, "answer": truths.get(e["answer"], e["answer"])} for e in examples]


def without_headings(example):
    return example | {"sentence_headings": [], "task": f"{example['task']}-no-headings"}


def without_paragraphs(example):
    flat = {"sentence_headings": [], "sentence_paragraphs": []}
    return example | flat | {"task": f"{example['task']}-flat"}


def in_documents(examples, reach, seed=0):
    """Puts each of SQuAD's paragraphs among up to `reach` of its neighbours on either side."""
    rng = random.Random(seed)
    paragraphs = list(dict.fromkeys(example["story"] for example in examples))
    numbers = {paragraph: number for number, paragraph in enumerate(paragraphs)}
    result = []
    for example in examples:
        own = numbers[example["story"]]
        first, last = max(own - rng.randint(0, reach), 0), own + rng.randint(0, reach)
        before = "".join(f"{paragraph}\n\n" for paragraph in paragraphs[first:own])
        start = example["answer_start"]
        result.append(
            example
            | {
                "story": before + "\n\n".join(paragraphs[own : last + 1]),
                "answer_start": start if start < 0 else len(before) + start,
                "task": f"{example['task']}-documents",
            }
        )
    return result


def answerable(examples):
    return [example for example in examples if example["answerable"]]


def sample(examples, count, seed=0):
    return random.Random(seed).sample(examples, min(count, len(examples)))
