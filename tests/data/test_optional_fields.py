"""The typed text, unanswerable questions, further answers, headings and paragraphs."""

import numpy as np
import pandas
import pytest
import tensorflow as tf
from helpers import json_lines, plain

from keras_dmn import DataError, load
from keras_dmn.data.chunks import chunks
from keras_dmn.data.optional_fields import OPTIONAL_FIELDS

TEXT = "Dr. Zoë ran.\n\n***\nShe hid in the barn."
BASIC = {"story": ["Ada ran."], "question": "Who?", "answer": "Ada"}
EXAMPLES = [
    BASIC | {"story": TEXT, "answer": "barn", "other_answers": ["the barn"], "answer_start": 33},
    BASIC | {"answer": "", "answerable": False},
    BASIC
    | {
        "story": ["One.", "...", "Two."],
        "sentence_headings": ["A", "B", "C"],
        "sentence_paragraphs": [0, 1, 2],
        "sample_weight": 0.5,
    },
]
EXPECTED = {
    "story_text": [TEXT.encode(), b"", b""],
    "answerable": [True, False, True],
    "other_answers": [[b"the barn"], [], []],
    "answer_start": [33, -1, -1],
    "sentence_headings": [[b""] * 3, [b""], [b"A", b"C"]],
    "sentence_paragraphs": [[0] * 3, [0], [0, 2]],
    "sentiment_classes": [0] * 3,
    "sample_weight": [1, 1, 0.5],
}


def optional(table):
    columns = {name: table.columns[name] for name in OPTIONAL_FIELDS}
    return {k: c.to_list() if c.shape.rank > 1 else c.numpy().tolist() for k, c in columns.items()}


def read(examples):
    (chunk,) = chunks(examples, require_answers=True)
    return optional(chunk)


def dataset_of(example):
    return tf.data.Dataset.from_tensors({k: tf.constant(v) for k, v in example.items()})


def test_every_source_carries_the_fields(write):
    frame, dataset = pandas.DataFrame(EXAMPLES), load(EXAMPLES)
    files = write("a.csv", frame.to_csv()), write("a.jsonl", json_lines(EXAMPLES))
    for source in (
        EXAMPLES,
        frame,
        frame.to_dict("records"),
        *map(load, files),
        dataset,
        dataset.padded_batch(2),
        list(dataset.as_numpy_iterator()),
    ):
        assert read(source) == EXPECTED


def test_rows_are_taken_with_their_fields():
    taken = next(chunks(EXAMPLES)).take(np.array([2, 0]))
    assert optional(taken) == {name: [rows[2], rows[0]] for name, rows in EXPECTED.items()}


def test_a_table_always_has_the_columns_and_a_dataset_only_those_in_use():
    defaults = {name: rows[1:2] for name, rows in EXPECTED.items()} | {"answerable": [True]}
    assert read([BASIC]) == read(dataset_of(BASIC)) == defaults
    assert load([BASIC]).element_spec.keys().isdisjoint(OPTIONAL_FIELDS)
    assert load(EXAMPLES[1:2]).element_spec.keys() & OPTIONAL_FIELDS == {"answerable"}


@pytest.mark.parametrize("form", [lambda example: [example], dataset_of], ids=["list", "dataset"])
def test_a_text_is_kept_unless_its_sentences_are_numbered(form):
    example = BASIC | {"story": "Ada ran", "answer_start": 0}
    assert read(form(example))["story_text"] == [b"Ada ran"]
    for numbered in ({"supporting": [0]}, {"heads": [2, 0]}):
        found = read(form(example | numbered))
        assert (found["story_text"], found["answer_start"]) == ([b""], [-1])


@pytest.mark.parametrize(
    "change", [lambda story: story[1:], lambda story: tf.strings.regex_replace(story, r"\.", "")]
)
def test_a_changed_story_wins_over_its_old_text(change):
    dataset = load(EXAMPLES[:1]).map(lambda e: e | {"story": change(e["story"])})
    for source in (dataset, list(dataset.as_numpy_iterator())):
        found = read(source)
        assert (found["story_text"], found["answer_start"]) == ([b""], [-1])


def test_answerable_is_read_as_tables_write_it(write):
    cells = ["TRUE", "Yes", "1", "", "false", "no", "0", "0.0"]
    path = write("a.csv", "story,question,answerable\n" + "".join(f"a,b,{c}\n" for c in cells))
    assert [e["answerable"] for e in plain(load(path))] == [True] * 4 + [False] * 4


@pytest.mark.parametrize("start", ["here", -7, 1.5, [1, 2], 10**12])
def test_an_unreadable_offset_is_no_error(start):
    example = BASIC | {"story": "Ada ran.", "answer_start": start}
    assert read([example])["answer_start"] == read(dataset_of(example))["answer_start"] == [-1]


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"answerable": False}, '"answerable" is false, but the example has an answer'),
        ({"answerable": "maybe"}, '"answerable" must be true or false'),
        ({"other_answers": [["a"]]}, '"other_answers" must be text'),
        (
            {"sentence_headings": ["A", "B"]},
            '"sentence_headings" has 2 entries, and the story has 1',
        ),
        ({"sentence_paragraphs": "first"}, '"sentence_paragraphs" must be a list of paragraph'),
    ],
)
def test_other_content_is_refused_with_a_way_round_that_works(fields, cause):
    for source in ([BASIC | fields], dataset_of(BASIC | fields)):
        with pytest.raises(DataError, match=f"example 1: .*{cause}.*--columns story=story"):
            read(source)
    assert plain(load([BASIC | fields], columns={"story": "story"})) == plain(load([BASIC]))


def test_a_column_with_a_new_fields_name_can_still_be_mapped_from_either_side():
    rows = [{"story": "Ada ran.", "question": "Who?", "answerable": "maybe"}]
    for columns in ({"answer": "answerable"}, {"answerable": "answer"}):
        assert plain(load(rows, columns=columns))[0]["answer"] == "maybe"


def test_context_stands_in_only_for_a_missing_story(write):
    row = {"context": "Bo hid.", "question": "Who?"}
    table = write("a.csv", "Context,question\nBo hid.,Who?\n")
    for source in ([row], dataset_of(row), load(table)):
        assert next(chunks(source)).columns["story"].to_list() == [[b"Bo hid."]]
    both = write("b.csv", "context,story,question\nBo hid.,Ada ran.,Who?\n")
    for source in ([row | BASIC], both):
        assert plain(load(source))[0]["story"] == ["Ada ran."]
    assert len(load(write("pairs.txt", "go\tva\ncontext\tcontexte\n"))) == 2
