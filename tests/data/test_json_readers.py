"""JSON documents, and the formats of SQuAD, HotpotQA and BoolQ."""

import json
import logging

import pytest
from helpers import json_lines, plain

from keras_dmn import DataError, limits, load

CONTEXT = "Zoë ran. She hid in the barn."
ANSWERS = [{"text": text, "answer_start": 19} for text in (" the barn", "barn", "the barn")]
WHERE = {"id": 7, "question": "Where?", "answers": ANSWERS}
WHY = {"question": "Why?", "answers": [], "is_impossible": True, "plausible_answers": ANSWERS}
HOTPOT = {
    "_id": "x1",
    "question": "Where is the key?",
    "answer": "barn",
    "context": [["Ada", ["Ada ran.", " ", " She has the key."]], ["", ["Rain."]], ["Ada", ["Hi."]]],
    "supporting_facts": [["", 0], ["Ada", 2]],
}
OWN = {"story": "Ada ran.", "question": "Who?", "answer": "Ada"}


def squad(*questions):
    return {"version": "2", "data": [{"paragraphs": [{"context": CONTEXT, "qas": questions}]}]}


@pytest.fixture
def loaded(write):
    return lambda document, **options: plain(load(write("a.json", json.dumps(document)), **options))


def test_squad(loaded):
    examples = loaded(squad(WHERE, WHY, {"question": "Who?"}))
    names = "answer", "other_answers", "answer_start", "answerable", "story_text"
    assert [tuple(example[name] for name in names) for example in examples] == [
        ("the barn", ["barn"], CONTEXT.index("the barn"), True, CONTEXT),
        ("", [], -1, False, CONTEXT),
        ("", [], -1, True, CONTEXT),
    ]


def test_hotpotqa_with_and_without_answers(loaded):
    labelled, unlabelled = loaded([HOTPOT, {k: HOTPOT[k] for k in ("question", "context")}])
    assert labelled == {
        "story": ["Ada ran.", "She has the key.", "Rain.", "Hi."],
        "question": "Where is the key?",
        "answer": "barn",
        "supporting": [2, 1],
        "task": "a",
        "sentence_headings": ["Ada", "Ada", "", "Ada"],
        "sentence_paragraphs": [0, 0, 1, 2],
    }
    assert unlabelled == labelled | {"answer": "", "supporting": []}


def test_facts_that_name_no_sentence_are_passed_over_with_one_note(loaded, caplog):
    row = HOTPOT | {"supporting_facts": [["", 1], ["Ada", 2], ["Bo", 0]]}
    with caplog.at_level(logging.INFO, "keras_dmn"):
        assert [example["supporting"] for example in loaded([row, row])] == [[1], [1]]
    assert caplog.text.count("passed over") == 1


def test_a_title_may_be_typed_differently_but_the_exact_one_wins(loaded):
    context = [["ADA", ["One."]], ["Ada", ["Two."]], ["Bo", ["Three."]]]
    row = HOTPOT | {"context": context, "supporting_facts": [["Ada", 0], [" bo.", 0]]}
    assert loaded([row])[0]["supporting"] == [1, 2]


def test_hugging_faces_exports_read_as_the_originals(write, loaded):
    def columns(rows, *names):
        return {name: [row[n] for row in rows] for n, name in enumerate(names)}

    def flat(row):
        answers = [list(answer.values()) for answer in row["answers"]]
        answers = columns(answers, "text", "answer_start")
        return {"context": CONTEXT, "question": row["question"], "answers": answers}

    hotpot = HOTPOT | {
        "context": columns(HOTPOT["context"], "title", "sentences"),
        "supporting_facts": columns(HOTPOT["supporting_facts"], "title", "sent_id"),
    }
    for rows, original in (([flat(WHERE), flat(WHY)], squad(WHERE, WHY)), ([hotpot], [HOTPOT])):
        assert plain(load(write("a.jsonl", json_lines(rows)))) == loaded(original)


def test_boolq(write):
    rows = [{"question": "did ada run", "passage": "Ada ran.", "answer": a} for a in (True, False)]
    examples = plain(load(write("a.jsonl", json_lines(rows))))
    assert [(e["story"], e["answer"]) for e in examples] == [
        (["Ada ran."], "true"),
        (["Ada ran."], "false"),
    ]


@pytest.mark.parametrize("document", [squad(WHERE, WHY), [HOTPOT]], ids=["SQuAD", "HotpotQA"])
def test_a_document_reads_the_same_however_it_was_saved(write, loaded, document):
    expected, text = loaded(document), json.dumps(document)
    pretty = "\ufeff" + json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    for saved in (pretty, text[0] + " " * limits.MAX_LINE_CHARACTERS + text[1:]):
        assert plain(load(write("a.json", saved))) == expected


def test_our_own_examples_are_ours_whatever_else_they_hold(write, loaded):
    rows = [OWN, OWN | {"data": [1], "paragraphs": 2, "context": [["a", []]], "answers": 3}]
    assert plain(load(write("a.json", json_lines(rows)))) == loaded(rows) == loaded([OWN] * 2)


def test_only_a_document_has_a_size_limit(write, loaded, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_BYTES", 50)
    assert len(load(write("a.json", json_lines([OWN, OWN])))) == 2
    with pytest.raises(DataError, match=r"a.json has \d+ bytes, and the limit .* is 50"):
        loaded([OWN])


@pytest.mark.parametrize(
    "document, message",
    [
        ([], "has no examples"),
        ([OWN, 3], "example 2: an example must have the keys"),
        (squad(WHY, {"id": 7, "question": "Who?"}), r"question 2 \(id 7\): .* has no answer"),
        (squad(WHERE | {"is_impossible": True}), r'\(id 7\): "is_impossible" is true, but'),
        (squad(WHERE | {"answers": "barn"}), r'\(id 7\): "answers" must be a list'),
        (squad(WHERE | {"answers": [{}]}), r'\(id 7\): an answer\'s "text" must be text'),
        (squad("Where?"), 'article 1, paragraph 1: "qas" must be a list of objects'),
        ({"data": [{"paragraphs": [{}]}]}, 'paragraph 1: the paragraph has no "context"'),
        ([HOTPOT | {"context": [["Ada", "Ada ran."]]}], r'example 1 \(id x1\): "context" must'),
        ([HOTPOT | {"context": None}], r'\(id x1\): "context" must'),
        ([HOTPOT | {"supporting_facts": [["Ada", -1]]}], r'\(id x1\): "supporting_facts" must'),
    ],
)
def test_a_mistake_is_named_with_its_example(loaded, document, message):
    with pytest.raises(DataError, match=f"a.json.*{message}"):
        loaded(document, require_answers=True)


def test_a_document_that_is_cut_off_is_named_with_its_line(write):
    with pytest.raises(DataError, match="a.json, line 3: the file must be one JSON document"):
        load(write("a.json", '[\n{"story":\n"Ada'))
