import json

import pytest
from helpers import babi_archive, babi_text, json_lines, plain
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import keras_dmn
from keras_dmn import DataError, limits
from keras_dmn.data.loading import load_for_training
from keras_dmn.data.readers.source import ReadOptions

EXAMPLE = {
    "story": "Ada ran to the barn. Ada took the key.",
    "question": "Where?",
    "answer": "barn",
}
LINE = json.dumps(EXAMPLE) + "\n"
BABI = (
    "1 Ada took the key.\n2 What is held? \tkey\t1\n"
    "3 Ada took the lamp.\n4 And now?\tkey,lamp\t1 3\n"
)
reuses_files = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25
)


def test_babi_text(write):
    assert plain(keras_dmn.load(write("qa8_lists_train.txt", BABI)))[1] == {
        "story": ["Ada took the key.", "Ada took the lamp."],
        "question": "And now?",
        "answer": "key,lamp",
        "supporting": [0, 1],
        "task": "qa8",
    }


def test_json_lines_split_a_text_and_never_a_list(write):
    listed = EXAMPLE | {"story": ["One. Two.", "", "Three"], "supporting": [2], "task": "t"}
    first, second = plain(keras_dmn.load(write("mine.jsonl", json_lines([EXAMPLE, listed]))))
    assert first["story"] == ["Ada ran to the barn.", "Ada took the key."]
    assert first["task"] == "mine"
    assert (second["story"], second["supporting"]) == (["One. Two.", "Three"], [1])
    assert second["task"] == "t"


@pytest.mark.parametrize("name, text", [("a.txt", BABI), ("a.jsonl", LINE * 2), ("a", LINE)])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", " \n\t\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace('"story"', '"Story"').replace('"answer"', '" ANSWER"'),
        lambda text: text.replace("1 Ada", "1\tAda"),
    ],
)
def test_files_as_people_save_them(write, name, text, change):
    clean = plain(keras_dmn.load(write(name, text)))
    assert plain(keras_dmn.load(write(name, change(text)))) == clean


@pytest.mark.parametrize("written", ["3", "1.50", "true"])
def test_an_answer_that_is_not_a_string_keeps_its_spelling(write, written):
    path = write("a.jsonl", LINE.replace('"barn"}', written + "}"))
    assert plain(keras_dmn.load(path))[0]["answer"] == written


def changed(**fields):
    return json.dumps(EXAMPLE | fields)


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"story": "A', "one whole JSON object"),
        ("[1]", "must have the keys"),
        ("[" * 100_000, "nested too deeply"),
        ('{"story": "A."}', 'no "question"'),
        (changed(story=" ... "), "story is empty"),
        (changed(story=[]), "story is empty"),
        (changed(story={"a": 1}), "story must be text"),
        (changed(story="\ud800"), "not valid Unicode"),
        (changed(Story="B."), "appears twice"),
        (changed(question="?"), "question is empty"),
        (changed(answer=None), "no answer"),
        (changed(answer=["a"]), "answer must be text"),
        (changed(supporting=[2]), "does not have"),
        (changed(supporting=[-1]), "list of sentence indices"),
        (changed(story="a " * 501), "a sentence has 501 words, and the limit is 500"),
        (changed(story="a. " * 10_001), "10001 sentences, and the limit is 10000"),
        (changed(story="a" * 1_000_001), "1000001 bytes, and the limit is 1000000"),
        (changed(question="a " * 501), "question has 501 words"),
        (changed(answer="a " * 201), "answer has 201 tokens"),
        ("a" * (limits.MAX_LINE_CHARACTERS + 1), "longer than the limit"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_late_mistake_is_found_at_once_with_its_line(write, line, cause):
    path = write("bad.jsonl", LINE * 1500 + line)
    with pytest.raises(DataError, match=f"bad.jsonl, line 1501: .*{cause}"):
        keras_dmn.load(path, require_answers=True)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "has no examples"),
        (b"1 Ada left.\n", "has no examples"),
        (b"My stories\n1 Ada left.\n", "line 1: .*must start with its number"),
        (b"1 Ada left.\n3 Who?\tAda\n", "line 2: .*should be 2"),
        (b"1 Ada left.\n2\n", "line 2: .*no text"),
        (b"1 Ada left.\n2 Who left? Ada 1\n", "line 2: .*a tab"),
        (b"1 Ada left.\n2 Who left?\n", "line 2: .*a tab"),
        (b"1 Ada left.\n2 Who?\t\t1\n", "line 2: the answer is empty"),
        (b"1 Ada left.\n2 Who?\tAda\t2\n", "line 2: a supporting fact"),
        (b"1 Who?\tAda\n", "line 1: the story is empty"),
        (b"1 Ada left.\n2 Zo\xeb left.\n", "line 2: .*not UTF-8"),
        (BABI.encode("utf-16"), "line 1: .*not UTF-8"),
    ],
)
def test_broken_babi_text(write, content, message):
    with pytest.raises(DataError, match=f"bad.txt.*{message}"):
        keras_dmn.load(write("bad.txt", content))


@pytest.mark.parametrize("name", ["babi/en-10k_qa21", "babi", "bab/en_qa1", "missing.jsonl"])
def test_an_unknown_name_is_named(name):
    with pytest.raises(DataError, match=f"{name} is neither a file nor a known dataset"):
        keras_dmn.load(name)


def test_tfds_names(write, tmp_path, monkeypatch):
    monkeypatch.setenv("BABI_PATH", str(write("babi.tar.gz", babi_archive())))
    monkeypatch.setattr("tensorflow_datasets.core.constants.DATA_DIR", str(tmp_path / "tfds"))
    assert len(keras_dmn.load("babi/en_qa1")) == 18
    assert (tmp_path / "tfds" / "babi" / "en_qa1").is_dir()
    train, validation = load_for_training(
        ["babi/en_qa1", str(write("a.txt", babi_text(10, "x")))], [], ReadOptions()
    )
    assert (len(plain(train)), len(plain(validation))) == (36, 4)
    with pytest.raises(DataError, match="dev"):
        keras_dmn.load("babi/en_qa1", split="dev")


words = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=8)
texts = st.builds(str.__add__, words, st.text(st.characters(codec="utf-8"), max_size=20))


@reuses_files
@given(st.lists(texts, min_size=1, max_size=4), texts, words, st.booleans())
def test_what_is_written_is_read_back(write, story, question, answer, escape):
    example = {
        "story": story,
        "question": question,
        "answer": answer,
        "supporting": [0],
        "task": "t",
    }
    path = write("a.jsonl", json.dumps(example, ensure_ascii=escape))
    assert plain(keras_dmn.load(path)) == [example]


@reuses_files
@given(st.sampled_from([BABI, LINE]), st.integers(0, 80), st.binary(max_size=6))
def test_any_damage_gives_examples_or_our_error(write, text, place, junk):
    path = write("a", text.encode()[:place] + junk + text.encode()[place + 2 :])
    try:
        examples = plain(keras_dmn.load(path))
    except DataError as error:
        assert str(path) in str(error)
    else:
        assert examples and all(example["story"] for example in examples)


def test_indices_may_be_written_as_a_table_writes_whole_numbers(write):
    example = {"story": "Ada ran. Bo ran.", "question": "Who?", "supporting": [1.0, 0.0]}
    (loaded,) = plain(keras_dmn.load(write("a.jsonl", json.dumps(example))))
    assert loaded["supporting"] == [1, 0]


def test_datasets_with_different_optional_fields_can_be_concatenated(write):
    listed = EXAMPLE | {"story": ["One."], "sentence_headings": ["A"], "other_answers": ["b"]}
    typed, other = keras_dmn.load([EXAMPLE]), keras_dmn.load([listed])
    joined = plain(typed.concatenate(other).concatenate(keras_dmn.load(write("a.txt", BABI))))
    assert [example["story_text"] for example in joined] == [EXAMPLE["story"], "", "", ""]
    assert [example["sentence_headings"] for example in joined[:2]] == [["", ""], ["A"]]
