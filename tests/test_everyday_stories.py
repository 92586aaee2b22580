import importlib
import re
from pathlib import Path

import pytest


@pytest.fixture
def everyday(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("everyday")


@pytest.mark.parametrize("held_out", [False, True])
def test_examples_are_seeded_and_their_answers_stand_in_the_story(everyday, held_out):
    examples = everyday.everyday_examples(1000, 0, held_out)
    assert examples[:50] == everyday.everyday_examples(50, 0, held_out)
    assert examples[:50] != everyday.everyday_examples(50, 1, held_out)
    assert 150 < sum(not example["answerable"] for example in examples) < 250
    for example in examples:
        story, answer, supporting = example["story"], example["answer"], example["supporting"]
        assert 1 <= len(story) <= 8
        assert example["answerable"] == bool(answer) == bool(supporting)
        assert sorted(supporting) == [place for place in range(len(story)) if place in supporting]
        assert not re.match(r"(?i)(the|an?) ", answer)
        if answer not in ("", "yes", "no"):
            assert re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", story[supporting[-1]])


def test_held_out_examples_have_names_of_their_own(everyday):
    words = everyday.writer.load("words")
    names = set(words["women"] + words["men"]) - set(words["surnames"])
    trained, held_out = (
        names & {example["answer"] for example in everyday.everyday_examples(1000, 0, part)}
        for part in (False, True)
    )
    assert len(held_out) > 10
    assert not trained & held_out
