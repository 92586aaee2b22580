"""Tables, CoNLL-U, sentiment trees and sentence pairs."""

import contextlib
import csv
import io
import re

import numpy as np
import pandas
import pytest
from helpers import plain
from hypothesis import given
from hypothesis import strategies as st

from keras_dmn import DataError, load
from keras_dmn.data import readers
from keras_dmn.data.loading import load_for_training, load_joined
from keras_dmn.data.readers.source import ReadOptions, Source

ROWS = [
    ["Story", "QUESTION", "answer"],
    ['Ada said "go, now". She ran.', "Who is it?", "007"],
    ["Bruno left; Chen came.", "Who?", "NA"],
    ["Zoë has three.", "How many?", "3"],
]
CONLLU = """\
# text = Ada's here.
1-2\tAda's\t_\t_\t_\t_\t_\t_\t_\t_
1\tAda\t_\tPROPN\tNNP\t_\t3\t_\t_\t_
2\t's\t_\tAUX\tVBZ\t_\t3\t_\t_\t_
2.1\tis\t_\tAUX\t_\t_\t_\t_\t_\t_
3\there\t_\tADV\tRB\t_\t0\t_\t_\t_

1\t#\t_\tSYM\tNN\t_\t0\t_\t_\t_
"""
TREES = "(4 (2 A) (3 (4 gem) (2 .)))\n(2 (2 It) (2 (2 does) (1 n't)))\n(0 (0 8\u00a01\\/2))\n"


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def fields(examples, *names):
    return [tuple(example[name] for name in names) for example in plain(examples)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Runs one reader alone, which is quick enough for property tests."""
    path = tmp_path_factory.mktemp("readers") / "file"

    def read(reader, text, **options):
        path.write_bytes(text.encode())
        return list(reader(Source(path, "", ReadOptions(**options))))

    return read


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.csv", table(ROWS)),
        ("a.CSV", "\ufeff" + table(ROWS, ";").replace("\n", "\r\n")),
        ("a.tsv", table(ROWS, "\t")),
        ("a.txt", "".join("\t".join(row) + "\n" for row in ROWS)),
        ("a.csv", "Story\nStory, March\n\n" + table(ROWS).replace("\n", "\n,,\n\n")),
        ("a.csv", table([["", *row, "", ""] for row in ROWS])),
    ],
    ids=["clean", "Excel", "quoted TSV", "plain TSV", "title and empty rows", "empty columns"],
)
def test_a_table_reads_the_same_however_it_was_saved(write, name, text):
    assert fields(load(write(name, text)), "story", "question", "answer", "task") == [
        (['Ada said "go, now".', "She ran."], "Who is it?", "007", "a"),
        (["Bruno left; Chen came."], "Who?", "NA", "a"),
        (["Zoë has three."], "How many?", "3", "a"),
    ]


def test_long_cells_load_and_the_limit_of_the_csv_module_is_left_alone(write):
    default = 131_072
    assert csv.field_size_limit() == default
    story = "a" * (default + 1)
    source = Source(write("a.csv", f'story,question\n{story},Q?\n"cut'), "", ReadOptions())
    records = readers.read_table(source)
    assert next(records).story == story.encode()
    assert csv.field_size_limit() == default
    with pytest.raises(DataError, match="not closed"):
        next(records)
    assert csv.field_size_limit() == default


def test_columns_a_question_and_an_encoding_can_be_named(write):
    options = {"question": "Good?", "encoding": "cp1252"}
    named = write("a.csv", "Text,Label\nCafé,1\n".encode("cp1252"))
    numbered = write("b.csv", "1,Café\n".encode("cp1252"))
    for examples in (
        load(named, columns={"story": "text", "answer": "LABEL"}, **options),
        load(numbered, columns={"story": 2, "answer": 1}, **options),
    ):
        assert fields(examples, "story", "question", "answer") == [(["Café"], "Good?", "1")]


def test_a_frame_reads_as_the_csv_that_it_writes(tmp_path):
    frame = pandas.DataFrame(
        {"Story": [["A b", "C"], "D."], "question": "E?", "answer": [3, None], "supporting": [1, 0]}
    )
    frame.to_csv(tmp_path / "a.csv")
    assert fields(load(frame), "answer") == [("3",), ("",)]
    for examples in (load(frame), load(tmp_path / "a.csv")):
        assert fields(examples, "story", "supporting") == [(["A b", "C"], [1]), (["D."], [0])]


def test_lists_that_numpy_wrote_are_read_back(write):
    story, heads = np.array(["A' b", "C"]), np.array([2, 0, 2])
    rows = [["story", "question", "heads"], [story, "Q?", ""], ["a b c", "Q?", heads]]
    found = fields(load(write("a.csv", table(rows))), "story", "heads")
    assert found == [(["A' b", "C"], [[], []]), (["a b c"], [[2, 0, 2]])]


def test_a_column_that_is_only_called_words_never_replaces_the_story(write):
    path = write("a.csv", "story,question,words,tags\nAda ran far,Q?,3,sport\n")
    with pytest.raises(DataError, match="line 2: .*--columns story=story"):
        load(path)
    assert plain(load(path, columns={"story": "story"}))[0].keys().isdisjoint({"words", "tags"})


def test_a_tables_options_leave_files_of_other_formats_alone(write):
    texts = {"a.csv": "text,label\nb,c\n", "b.txt": "Go.\tVa !\n", "c.txt": "(3 (3 gem))\n"}
    options = ReadOptions({"story": "text", "answer": "label"}, "Good?")
    examples = load_joined([str(write(*pair)) for pair in texts.items()], "train", options)
    questions = ["Good?", "What is the translation?", "What is the sentiment?"]
    assert fields(examples, "question") == [(question,) for question in questions]


def test_mistakes_in_pythons_arguments_are_explained():
    with pytest.raises(DataError, match="columns must be like"):
        load([], columns="story=text")
    with pytest.raises(DataError, match="lists of one length"):
        load({"story": ["a", "b"], "question": ["c"]})


def test_conllu_gives_words_heads_and_tags(write):
    path = write("a.conllu", CONLLU)
    assert fields(load(path), "words", "heads", "tags", "answer") == [
        ([["Ada", "'s", "here"]], [[3, 3, 0]], [["PROPN", "AUX", "ADV"]], "PROPN AUX ADV"),
        ([["#"]], [[0]], [["SYM"]], "SYM"),
    ]
    assert fields(load(path, columns={"tags": "xpos"}), "answer") == [("NNP VBZ RB",), ("NN",)]


def test_sentiment_trees_give_five_classes_or_two_and_their_phrases(write):
    path = write("a.txt", TREES)
    assert fields(load(path), "story", "answer") == [
        (["A gem ."], "very-positive"),
        (["It doesn't"], "neutral"),
        (["8\u00a01/2"], "very-negative"),
    ]
    phrases = fields(load(path, classes=2, phrases=True), "story", "answer")
    assert phrases[:4] == [
        *[([text], "positive") for text in ("A gem .", "gem", "gem .")],
        (["n't"], "negative"),
    ]


def test_no_phrase_of_a_held_out_sentence_is_trained_on(write):
    path = write("a.txt", "".join(f"(4 (3 a{n}) (1 b{n}))\n" for n in range(20)))
    train, validation = (
        fields(e, "story") for e in load_for_training([str(path)], [], ReadOptions())
    )
    assert (len(train), len(validation)) == (18 * 3, 2)
    trained_words = {word for ([text],) in train for word in text.split()}
    assert not trained_words & {word for ([text],) in validation for word in text.split()}


def test_a_sentences_translations_stay_on_one_side(write):
    path = write("a.txt", "".join(f'Say "{n // 2}".\tDis {n}.\tCC-BY\n' for n in range(40)))
    assert fields(load(path), "story", "answer")[0] == (['Say "0".'], "Dis 0.")
    train, held_out = (fields(load(path, split), "story") for split in ("train", "validation"))
    assert len(held_out) == 4 and not [story for story in held_out if story in train]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv", "", " has no examples"),
        ("a.csv", "story,question,answer\n", " has no examples"),
        ("a.csv", b"PK\x03\x04\0\0", ", line 1: this is not UTF-8"),
        ("a.csv", table(ROWS).encode("cp1252"), ", line 4: .*--encoding"),
        ("a.csv", "text,label\na,b\n", ', line 1: no header has the column "story".*--columns'),
        ("a.csv", "story,answer\na,b\n", ", line 1: .*--question"),
        ("a.csv", "story,question\na,b\n", ", line 2: the example has no answer"),
        ("a.csv", table(ROWS) + "a,b,c,d\n", ", line 5: the row has 4 cells, and should have 3"),
        ("a.csv", table(ROWS) + "a,b\n", ", line 5: the row has 2 cells"),
        ("a.csv", table(ROWS) + '"cut', ", line 5: a cell's quotes are not closed"),
        ("a.csv", table(ROWS) + "a " * 501 + ",b,c", ", line 5: a sentence has 501 words"),
        ("a.conllu", CONLLU[:-9], ", line 8: a word of CoNLL-U has 10 fields"),
        ("a.conllu", CONLLU.replace("\n\n", "\n"), ", line 7: .*An empty line must end"),
        ("a.conllu", CONLLU.replace("RB\t_\t0", "RB\t_\t1"), ", line 3: a sentence has no root"),
        ("a.txt", TREES[:-3], ", line 3: the tree is cut off"),
        ("a.txt", TREES + "(7 a)", ", line 4: a line must be one tree"),
        ("a.txt", "My pairs\nGo.\tVa !\n", ", line 1: the row has 1 cells"),
        ("a.txt", "Go.;Va !\n", ", line 1: the format is not known"),
        ("a.txt", "Go.\tVa !\nRun.\n", ", line 2: the row has 1 cells"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_line_and_cause(write, name, content, message):
    with pytest.raises(DataError, match=name + message):
        load(write(name, content), require_answers=True)


CELLS = st.text("aé \"',;|\t\n的", max_size=8).map(lambda text: re.sub(" +\n", "\n", f"x{text}x"))
WORDS = st.lists(st.text('aé#",.的', min_size=1, max_size=4), min_size=1, max_size=5)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_a_table_that_is_written_is_read_back(read, rows, separator):
    records = read(readers.read_table, table([ROWS[0], *rows], separator))
    assert [tuple(x.decode() for x in (r.story, r.question, r.answer)) for r in records] == rows


@given(st.lists(WORDS, min_size=1, max_size=3))
def test_sentences_that_are_written_are_read_back(read, sentences):
    texts = [" ".join(words).encode() for words in sentences]
    conllu = "\n".join(
        "".join(f"{n + 1}\t{word}\t_\tX\t_\t_\t{n}\t_\t_\t_\n" for n, word in enumerate(words))
        for words in sentences
    )
    trees = "".join(f"(3 {' '.join(f'(2 {word})' for word in words)})\n" for words in sentences)
    pairs = "".join(f"a {text.decode()}\tb\n" for text in texts)
    assert [r.story[0] for r in read(readers.read_conllu, conllu)] == texts
    assert [r.story[0] for r in read(readers.read_sentiment_trees, trees)] == texts
    assert [r.story[2:] for r in read(readers.read_pairs, pairs)] == texts


PIECES = [*'\t\n\r,;"#()[]{}:?. 01a\0', "story", "question", "(3 ", "\t_" * 9, "1 a?\t"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_examples_or_our_error(read, text):
    def guess(source):
        return readers.reader_for(source)(source)

    for reader in (guess, readers.read_table, readers.read_conllu, readers.read_sentiment_trees):
        with contextlib.suppress(DataError):
            assert all(", line " in record.place for record in read(reader, text))
