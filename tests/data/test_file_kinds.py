"""Compressed files, Parquet and Excel, missing values, and files that could be read in two ways."""

import datetime
import gzip
import json
import sys
import zipfile

import numpy as np
import openpyxl
import pandas
import pytest
import tensorflow as tf
from helpers import babi_text, json_lines, plain

from keras_dmn import DataError, limits, load
from keras_dmn.data import readers
from keras_dmn.data.loading import load_joined
from keras_dmn.data.readers.source import ReadOptions
from keras_dmn.data.tables import tables
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn_cli import arguments

ROWS = [
    {"story": "Ada ran.\nZoë sat.", "question": "How far?", "answer": 3},
    {"story": "Bo left.", "question": "How far?", "answer": None},
    {"story": "Chen came.", "question": "How far?", "answer": 2.1},
]
FRAME = pandas.DataFrame(ROWS)
HEADER = ["story", "question", "answer"]
TRIPLE = "Ada went home.\tWhere is Ada?\thome\n"


def column(examples, name="answer"):
    return [example[name] for example in plain(examples)]


def weights(examples):
    return [w for table in tables(examples) for w in table.columns["sample_weight"].numpy()]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return workbook


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.jsonl", json_lines(ROWS)),
        ("a.json", json.dumps(ROWS, indent=1)),
        ("a.csv", "\ufeff" + FRAME.to_csv(sep=";", lineterminator="\r\n")),
        ("qa2_x_train.txt", babi_text(1, "barn")),
        ("a.txt", "Go.\tVa !\n"),
    ],
    ids=range(5),
)
def test_a_gzip_file_reads_as_its_content(write, name, text):
    packed = write(name + ".gz", gzip.compress(text.encode()))
    assert plain(load(packed)) == plain(load(write(name, text)))


def test_parquet_and_excel_read_as_json_does(write, tmp_path):
    expected = plain(load(write("a.jsonl", json_lines(ROWS))))
    with_gap = FRAME.reindex([0, 7, 1, 2])
    with_gap.to_parquet(tmp_path / "a.parquet")
    with_gap.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    assert plain(load(tmp_path / "a.parquet")) == plain(load(tmp_path / "a.xlsx")) == expected


def test_parquet_may_hold_lists_and_hugging_faces_squad(tmp_path):
    answers = {"text": ["barn"], "answer_start": [11]}
    squad = {"context": "Ada ran to barn.", "question": "Where?", "answers": answers}
    pandas.DataFrame([squad]).to_parquet(tmp_path / "a.parquet")
    assert column(load(tmp_path / "a.parquet"), "answer_start") == [11]
    pandas.DataFrame([ROWS[0] | {"story": ["A. B."]}]).to_parquet(tmp_path / "a.parquet")
    assert column(load(tmp_path / "a.parquet"), "story") == [["A. B."]]


def test_a_workbooks_one_table_is_found_and_its_cells_become_text(workbook):
    values = ["007", "NA", True, datetime.date(2024, 1, 2)]
    table = [["Story time"], [], HEADER, *(["A.", "Q?", value] for value in values)]
    path = workbook(notes=[["Read me"]], table=table, hidden=table)
    assert column(load(path)) == ["007", "NA", "true", "2024-01-02"]
    numbered = load(workbook(a=[["yes", "A."]]), columns={"story": 2, "answer": 1}, question="Q?")
    assert column(numbered) == ["yes"]


@pytest.mark.parametrize(
    "sheets, message",
    [
        ({"a": [HEADER], "b": [HEADER]}, ": the sheets 'a', 'b' all have examples"),
        ({"a": [["text", "label"]]}, ': no header has the column "story".*--columns'),
        ({"a": [HEADER, ["A.", "Q?", "#N/A"]]}, ", row 2: a formula has failed"),
        ({"a": [["A.", "Q?", "b"], HEADER]}, ", row 1: this row looks like an example"),
        ({"a": [HEADER, [], [None, "Q?", "b"]]}, ", row 3: the story is empty"),
        ({"a": []}, " has no examples"),
    ],
    ids=range(6),
)
def test_a_bad_workbook_is_named_with_its_cause(workbook, sheets, message):
    with pytest.raises(DataError, match="a.xlsx" + message):
        load(workbook(**sheets))


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv.gz", b"story,question", " is damaged, or is not a gzip file"),
        ("a.csv.gz", gzip.compress(FRAME.to_csv().encode())[:-9], " is damaged"),
        ("a.parquet", b"story,question", " is damaged, or is not a Parquet file"),
        ("a.xlsx", b"story,question", " is damaged, or is not an Excel workbook"),
        ("a.xlsx.gz", gzip.compress(b"PK"), ": .*Unpack"),
        ("a.tar.gz", gzip.compress(b"\0"), ": .tar files are not read. Unpack"),
        ("a.xls", b"\xd0\xcf", ": .*Save it as .xlsx"),
        ("a.txt", TRIPLE, ", line 1: .*'home' stands in a third column.*--format triples"),
        ("a.txt", "words\tmots\nGo.\tVa !\n", ", line 1: .*--format tsv or --format pairs"),
        ("a.tsv", "Go.\tVa !\nwords\tmots\n", ", line 1: this row looks like an example"),
        ("a.csv", "A.,Q?,b\nstory,question,answer\nC.,Q?,d\n", ", line 1: this row looks like"),
    ],
    ids=range(11),
)
def test_a_damaged_or_ambiguous_file_is_named_with_its_cause(write, name, content, message):
    with pytest.raises(DataError, match=name + message):
        load(write(name, content))


@pytest.mark.parametrize("name, module", [("a.parquet", "pyarrow"), ("a.xlsx", "openpyxl")])
def test_a_missing_library_is_named_with_its_extra(write, monkeypatch, name, module):
    for missing in (module, f"{module}.parquet"):
        monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(DataError, match=rf"needs {module}.*\[tables\]"):
        load(write(name, b""))


def test_a_file_that_unpacks_too_far_is_refused_before_it_is_parsed(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 10**6)
    blank = b"\n" * 2 * 10**6
    write("a.jsonl.gz", gzip.compress(blank) * 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", blank)
    pandas.DataFrame({"story": [blank]}).to_parquet(tmp_path / "a.parquet", compression="zstd")
    for name in ("a.jsonl.gz", "a.xlsx", "a.parquet"):
        with pytest.raises(DataError, match=f"{name} unpacks to more than the limit of 200 times"):
            load(tmp_path / name)


def test_a_json_documents_limit_is_on_its_unpacked_size(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_BYTES", 1000)
    with pytest.raises(DataError, match="has 2002 bytes"):
        load(write("a.json.gz", gzip.compress(b"[" + b"\n" * 2000 + b"]")))


def test_a_format_settles_what_a_file_is(write):
    path = write("a.txt", TRIPLE)
    assert column(load(path, format="triples")) == ["home"]
    headed = write("c.txt", "\t".join(HEADER) + "\n" + TRIPLE)
    assert column(load(headed, format="triples")) == ["home"]
    assert column(load(path, format="pairs")) == ["Where is Ada?"]
    assert column(load(write("b.tsv", "words\tmots\n"), format="pairs")) == ["mots"]
    titled = write("b.csv", "By,Ada,2024\nstory,question,answer\nC.,Q?,d\n")
    assert column(load(titled, format="csv")) == ["d"]
    mixed = [str(path), str(write("c.jsonl", json_lines(ROWS[:1])))]
    assert column(load_joined(mixed, "train", ReadOptions(format="triples"))) == ["home", "3"]
    with pytest.raises(DataError, match="must be one of babi, "):
        load(path, format="yaml")


def test_the_command_offers_every_format_and_a_run_reads_by_it(write):
    assert list(arguments.FORMATS) == list(readers.FORMATS)
    data = [str(write("a.txt", TRIPLE))]
    train, _ = RunSettings(data=data, validation=data, format="triples").load_examples()
    assert column(train) == ["home"]


def test_an_unfinished_run_may_name_the_format_that_its_file_was_read_by(write):
    data = [str(write("a.txt", TRIPLE))]
    was, same, other = (
        RunSettings(data=data, format=name).description() for name in (None, "pairs", "triples")
    )
    assert was == same != other


@pytest.mark.parametrize("line", ["words\tmots", "story\thistoire", "Words, words.\tDes mots."])
@pytest.mark.parametrize("credit", ["", "\tCC-BY 2.0 (France) Attribution: tatoeba.org #1 (CM)"])
def test_a_pair_that_looks_like_a_header_is_a_pair(write, line, credit):
    path = write(
        "a.txt", "".join(f"{pair}{credit}\n" for pair in ["Go.\tVa !", line, "Hi.\tSalut"])
    )
    assert column(load(path)) == ["Va !", line.split("\t")[1], "Salut"]


@pytest.mark.parametrize(
    "examples",
    [
        lambda: FRAME,
        lambda: FRAME.astype({"answer": "float32"}),
        lambda: FRAME.convert_dtypes(),
        lambda: {name: values.to_numpy() for name, values in FRAME.items()},
        lambda: [row | {"answer": row["answer"] or float("nan")} for row in ROWS],
        lambda: [row | {"answer": row["answer"] or pandas.NA} for row in ROWS],
        lambda: (FRAME[["story", "question"]], FRAME["answer"]),
        lambda: tf.data.Dataset.from_tensor_slices(FRAME.to_dict("list")),
    ],
)
def test_a_gap_is_no_answer_and_leaves_whole_numbers_whole(examples):
    found = [a for table in tables(examples()) for a in table.columns["answer"].numpy()]
    assert found == [b"3", b"", b"2.1"]


@pytest.mark.parametrize("gap", [float("nan"), np.float32("nan"), pandas.NA, pandas.NaT])
def test_a_gap_is_never_a_word(gap):
    for changes, message in [
        ({"story": gap}, 'no "story"'),
        ({"question": gap}, 'no "question"'),
        ({"story": ["A.", gap]}, "a sentence of the story must be text, and is missing"),
    ]:
        with pytest.raises(DataError, match=f"example 1: .*{message}"):
            load([ROWS[0] | changes])


@pytest.mark.parametrize("kind", [pandas.Series, pandas.array, tf.constant])
def test_a_story_may_be_any_vector_of_sentences(kind):
    assert column(load([ROWS[0] | {"story": kind(["A. B.", "C"])}]), "story") == [["A. B.", "C"]]


def test_a_column_is_a_weight_only_if_it_is_named_so(write):
    path = write("a.csv", "story,question,answer,weight\nA.,Q?,b,2.5\nC.,Q?,d,\n")
    assert weights(load(path)) == [1, 1]
    assert weights(load(path, columns={"weight": "weight"})) == [2.5, 1]
    assert column(load(path, columns={"weight": "answer"})) == ["2.5", ""]
    with pytest.raises(DataError, match='example 1: the example has no weight "w"'):
        load(ROWS, columns={"weight": "w"})
