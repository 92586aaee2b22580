import collections
import random

import pytest
from helpers import json_lines, plain

import keras_dmn
from keras_dmn.data.splitting import split_by_story


def growing_stories(count, task="t"):
    return [
        {
            "story": ["Once upon a time.", f"{task} {n} began.", "It went on.", "It ended."][
                :length
            ],
            "question": "Which?",
            "answer": f"{task}{n}",
            "task": task,
        }
        for n in range(count)
        for length in (2, 3, 4)
    ]


def answers(dataset):
    return {example["answer"] for example in plain(dataset)}


def test_no_story_falls_on_both_sides_whatever_the_order():
    examples = growing_stories(50)
    held_out = answers(split_by_story(examples)[1])
    random.shuffle(examples)
    train, validation = split_by_story(examples)
    assert (len(plain(train)), len(plain(validation))) == (135, 15)
    assert answers(validation) == held_out
    assert not held_out & answers(train)


def test_every_task_gets_its_share():
    _, validation = split_by_story(growing_stories(100, "big") + growing_stories(2, "small"))
    assert collections.Counter(e["task"] for e in plain(validation)) == {"big": 30, "small": 3}


def test_a_file_has_train_and_validation_splits(write):
    path = write("a.jsonl", json_lines(growing_stories(10)))
    assert [len(keras_dmn.load(path, split)) for split in (None, "train", "validation")] == [
        30,
        27,
        3,
    ]
    with pytest.raises(keras_dmn.DataError, match="'test'"):
        keras_dmn.load(path, "test")


def test_one_story_cannot_be_split(write):
    with pytest.raises(keras_dmn.DataError, match="one.jsonl: .*too few different stories"):
        keras_dmn.load(write("one.jsonl", json_lines(growing_stories(1))), "train")
