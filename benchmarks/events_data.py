"""The examples that the preset events-en is trained and measured on.

NOVELS is a folder with train/ and test/, each with books as .txt files.
"""

import functools
import random
import re

import tensorflow as tf
import tensorflow_datasets as tfds

import tfds_babi  # noqa: F401  Registers the dataset.
from keras_dmn.text import prose

_DIRECTIONS = {"n": "north", "s": "south", "e": "east", "w": "west"}
_NAME_INSIDE_A_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b(?!\.? [A-Z])")


@functools.cache
def babi(split):
    """Returns bAbI's examples, with their answers spelled as a person would."""
    examples = []
    for batch in tfds.load("babi/en-10k_all", split=split).ragged_batch(4096):
        columns = {k: v.to_list() if hasattr(v, "to_list") else v.numpy() for k, v in batch.items()}
        names = ("story", "question", "answer", "supporting", "task")
        for story, question, answer, supporting, task in zip(*map(columns.get, names), strict=True):
            words = [_DIRECTIONS.get(word, word) for word in answer.decode().split(",")]
            examples.append(
                {
                    "story": [sentence.decode() for sentence in story],
                    "question": question.decode(),
                    "answer": ", ".join(words),
                    "answerable": True,
                    "supporting": supporting,
                    "task": task.decode(),
                }
            )
    return examples


def task_number(example):
    return int(re.search(r"\d+", example["task"])[0])


def books(novels, part):
    """Returns each book's sentences."""
    texts = [path.read_text("utf-8-sig") for path in sorted((novels / part).glob("*.txt"))]
    sentences = prose.outline(tf.constant(texts)).sentences.to_list()
    found = [[sentence.decode() for sentence in book] for book in sentences]
    return [[sentence for sentence in book if re.search(r"[^\W_]", sentence)] for book in found]


def scattered(example, noise, rng):
    """Puts a story's sentences, in order, at random places among those of `noise`."""
    story = example["story"]
    places = sorted(rng.sample(range(len(story) + len(noise)), len(story)))
    sentences = list(noise)
    for place, sentence in zip(places, story, strict=True):
        sentences.insert(place, sentence)
    return example | {"story": sentences, "supporting": [places[n] for n in example["supporting"]]}


def among_lookalikes(examples, sentences, lookalikes, seed):
    """Buries bAbI's stories in what a long story's shortlist would hold.

    Those are novels' sentences that read most like events, and others with the same words.
    """
    rng = random.Random(seed)
    short = [sentence for sentence in sentences if len(sentence.split()) <= 30]
    verbs = re.compile(r"\b(went|came|walked|moved|journeyed|travelled|took|got|left|gave|where)\b")
    nouns = re.compile(r"\b(garden|kitchen|office|bedroom|hall|milk|apple|north|south|east|west)\b")
    with_verbs, with_nouns = (list(filter(words.search, short)) for words in (verbs, nouns))
    with_names = list(filter(_NAME_INSIDE_A_SENTENCE.search, short + lookalikes))
    result = []
    for example in examples:
        people = sorted({sentence.split()[0] for sentence in example["story"]} - {"The"}) or [
            "Mary"
        ]
        noise = []
        for pool in rng.choices(
            [lookalikes, with_verbs, with_nouns, with_names], [4, 3, 1, 2], k=rng.randint(4, 24)
        ):
            sentence = rng.choice(pool)
            if pool is with_names:
                sentence = _NAME_INSIDE_A_SENTENCE.sub(rng.choice(people), sentence, count=1)
            noise.append(sentence)
        result.append(scattered(example, noise, rng) | {"task": f"{example['task']}-in-novels"})
    return result


def with_asides(examples, sentences, seed):
    """Puts a few of novels' sentences into stories, though never just before a pronoun."""
    rng = random.Random(seed)
    pronoun = re.compile(r"(?i)\b(he|she|they|it|him|her|them|there|his|their|i|we|me|us|my)\b")
    short = [s for s in sentences if len(s.split()) <= 20 and not pronoun.match(s.lstrip("\"'“‘"))]
    result = []
    for example in examples:
        story, places = [], []
        for sentence in example["story"]:
            while not pronoun.search(sentence) and rng.random() < 0.4:
                story.append(rng.choice(short))
            places.append(len(story))
            story.append(sentence)
        story += rng.sample(short, rng.randint(0, 2))
        supporting = [places[n] for n in example["supporting"]]
        result.append(example | {"story": story, "supporting": supporting, "task": "asides"})
    return result
