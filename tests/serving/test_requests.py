"""How a request's stories are matched with its questions."""

import pytest
import tensorflow as tf

from keras_dmn.serving.requests import read_request
from keras_dmn.text import splitting
from keras_dmn.text.words import Reading


def read(**inputs):
    tensors = {name: tf.constant(texts, tf.string) for name, texts in inputs.items()}
    return read_request(tensors, Reading()).take(slice(None))


@pytest.mark.parametrize("stories", [["Ada ran."], ["Ada ran.", "Bo sat.", "Ada ran."]])
def test_a_story_is_split_once_however_many_questions_it_has(stories, monkeypatch):
    def split(texts):
        seen.extend(texts.numpy())
        return plain(texts)

    seen, plain = [], splitting.RULES["plain"]
    monkeypatch.setitem(splitting.RULES, "plain", split)
    words = read(story=stories, question=["Who?", "How?", "Why?"])
    assert seen.count(b"Ada ran.") == 1
    assert words.sentences.to_list() == [[story.encode()] for story in (stories * 3)[:3]]
    assert words.question.to_list() == [[b"Who"], [b"How"], [b"Why"]]


def test_a_refused_question_leaves_its_story_to_the_others():
    words = read(story=["Ada ran."], question=["?", "Who?", b"\xff"])
    empty, accepted, not_text = words.status.numpy()
    assert b"question is empty" in empty and not accepted and b"not UTF-8" in not_text
    assert words.story.to_list() == [[], [[b"Ada", b"ran"]], []]


def test_trees_are_the_same_story_only_if_both_words_and_heads_are():
    words, heads = ["a b", "a b", "c d", "a b"], ["0 1", "2 0", "0 1", "0 1"]
    found = read(words=words, heads=heads, question=["Who?"] * 4)
    assert found.heads.to_list() == [[[0, 1]], [[2, 0]], [[0, 1]], [[0, 1]]]
    assert found.sentences.to_list() == [[text.encode()] for text in words]


def test_words_and_heads_must_be_equally_many():
    found = read(words=["a b", "c d"], heads=["0 1"], question=["Who?"] * 2)
    assert [b'"words" has 2, "heads" has 1' in s for s in found.status.numpy()] == [True] * 2
