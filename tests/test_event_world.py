import importlib
import re
from collections import Counter
from pathlib import Path

import pytest

NUMBERS = {"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"}
CLOSED = {"", "yes", "no", "maybe", "none", "nothing", "nobody", *NUMBERS}


@pytest.fixture
def world(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("event_world")


def test_stories_and_logs_are_seeded(world):
    assert world.stories(200, 0)[:50] == world.stories(50, 0) != world.stories(50, 1)
    assert world.log(200, 20, 10, 0) == world.log(200, 20, 10, 0) != world.log(200, 20, 10, 2)


@pytest.mark.parametrize("held_out", [False, True])
def test_copied_answers_stand_in_a_supporting_sentence(world, held_out):
    examples = world.stories(3000, 0, held_out)
    assert 0.15 < sum(not example["answerable"] for example in examples) / 3000 < 0.21
    assert len(Counter(example["task"] for example in examples)) == 13
    for example in examples:
        story, answer, supporting = example["story"], example["answer"], example["supporting"]
        assert 1 <= len(story) <= 14
        assert all(len(sentence.split()) <= 26 for sentence in story)
        assert not re.search(r"[*{}|()]", " ".join(story) + example["question"])
        assert example["answerable"] == bool(answer) == bool(supporting)
        assert supporting == sorted(set(supporting))
        for part in set(answer.split(", ")) - CLOSED:
            assert not re.match(r"(the|an?|my|his|her|in|at|on|to) ", part)
            assert any(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", story[i]) for i in supporting)


def test_arithmetic_results_are_evenly_spread(world):
    answers = Counter(e["answer"] for e in world.stories(8000, 0) if e["task"] == "arithmetic")
    counts = [answers[word] for word in ("none", *NUMBERS)]
    assert max(counts) < 2.5 * min(counts)


def test_held_out_words_and_phrasings_are_apart_from_training(world):
    grammar = world.grammar
    for lists, side in ((grammar.WORDS, grammar.words), (grammar.PHRASINGS, grammar.phrasings)):
        for key in lists:
            assert not set(side(key, True)) & set(side(key, False)), key
    names = set(grammar.words("women", True) + grammar.words("men", True))
    assert not names & {example["answer"] for example in world.stories(3000, 0)}
    assert names & {example["answer"] for example in world.stories(300, 0, True)}


def test_a_parcel_is_where_its_last_sentence_says(world):
    sentences, questions = world.log(2000, 50, 200, 0, style="parcels")
    assert len(sentences) == 2000
    ids = re.compile(r"[A-Z]+-\d{5}")
    last = {ids.search(sentence)[0]: i for i, sentence in enumerate(sentences)}
    for question in questions:
        i = last.get(ids.search(question["question"])[0])
        assert question["supporting"] == ([] if i is None else [i])
        assert i is None or question["answer"] in sentences[i]


@pytest.mark.parametrize("seed", range(4))
def test_a_thing_is_where_its_last_holder_took_it(world, seed):
    sentences, questions = world.log(600, 30, 60, seed, style="people")
    for question in questions:
        name = re.search(r"[A-Z]+-\d+|(?<=the )(?!moment)\S+ [\w-]+", question["question"])[0]
        about = [i for i, text in enumerate(sentences) if re.search(rf"\b{name}\b", text)]
        assert bool(about) == question["answerable"]
        if about:
            assert about[-1] in question["supporting"]
            assert any(question["answer"] in sentences[i] for i in question["supporting"])


def test_a_log_refuses_bad_arguments(world):
    with pytest.raises(ValueError, match="style"):
        world.log(10, 5, 1, 0, style="ships")
    with pytest.raises(ValueError, match="at least one"):
        world.log(10, 0, 1, 0)
