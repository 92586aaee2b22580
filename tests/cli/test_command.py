import csv
import functools
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import json_lines, start_command

import keras_dmn
from keras_dmn.models.catalogue import MODELS
from keras_dmn.playground.server import Playground
from keras_dmn_cli.arguments import MODEL_NAMES, build_parser
from keras_dmn_cli.main import run
from keras_dmn_cli.printing import json_line, score_table

STORY = ["--story", "Zoë took the key. Zoë ran to the barn.", "--question", "Where is the key?"]
LABELS = {"fun": "NA", "dull": "007"}
KEYS = {"answer", "confidence", "sentences", "attention", "dropped_sentences", "unknown_words"}
KEYS |= {"answerable", "evidence", "span", "places"}


def in_new_process(*arguments, python=()):
    command = [sys.executable, *python, "-m", "keras_dmn_cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def here(capsys):
    def here(*arguments):
        code = run(build_parser().parse_args([str(argument) for argument in arguments]))
        return code, *capsys.readouterr()

    return here


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "run"
    return folder, in_new_process("train", "--out", folder, "--epochs", 3)


def test_train_with_no_data_shows_progress_and_ends_with_an_answer(demo):
    _, result = demo
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-1] == "Answer: orchard"
    starts = [line.split()[0] for line in result.stderr.splitlines()]
    assert starts == ["Reading", "Training"] + ["epoch", "people"] * 3


def test_ask(demo, here, tmp_path):
    code, output, _ = here("ask", demo[0], *STORY, "--plot", tmp_path / "a.png")
    assert code == 0 and output.startswith("barn\nconfidence ") and "Zoë took the key." in output
    assert (tmp_path / "a.png").is_file()


def test_ask_keeps_asking_while_the_story_grows(demo, here, monkeypatch):
    typed = ["Where is the key?", "", "a " * 501, "Zoë ran to the cellar. Where is the key?"]
    typed += ["/new", "Where is the key?"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(typed).encode())))
    code, output, notes = here("ask", demo[0] / "model.keras", *STORY[:2], "--json")
    answers = [json.loads(line) for line in output.splitlines()]
    assert [(a["answer"], len(a["sentences"])) for a in answers] == [("barn", 2), ("cellar", 3)]
    assert code == 0 and set(answers[0]) == KEYS
    assert "has 501 words" in notes and "the story is empty" in notes


def test_ask_reads_a_file_or_standard_input_once_for_several_questions(here, write, monkeypatch):
    text = "\ufeffZoë went to the barn.\r\nBo went to the attic.\r\n"
    questions = ["--question", "Where is Zoë?", "--question", "Where is Bo?", "--json"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    monkeypatch.setattr(keras_dmn, "load_model", functools.cache(keras_dmn.load_model))
    legacy = [write("b.txt", text[1:].encode("cp1252")), "--encoding", "cp1252"]
    for source in ([write("a.md", text)], ["-"], legacy):
        _, output, _ = here("ask", "babi-en", "--story-file", *source, *questions)
        assert [json.loads(line)["answer"] for line in output.splitlines()] == ["barn", "attic"]
    code, _, error = here("ask", "babi-en", "--story-file", legacy[0], *questions)
    assert code == 1 and "b.txt is not UTF-8 text" in error


def test_ask_folds_a_long_storys_passes_unless_told_not_to(here, monkeypatch):
    monkeypatch.setattr(keras_dmn, "load_model", functools.cache(keras_dmn.load_model))
    story = "Mary went to the garden. " + "John went to the office. " * 30
    asked = ["ask", "babi-en", "--story", story, "--question", "Where is Mary?"]
    folded, whole = here(*asked)[1], here(*asked, "--unfold")[1]
    assert folded.splitlines()[0] == "garden" and "Evidence\n" in folded
    assert "23 sentences with less attention are folded away" in folded
    assert whole.partition("<- pass")[2].count("John went") == 30 and "folded" not in whole


def test_the_playground_opens_on_events_en_and_loads_no_other_model(here, monkeypatch):
    served = []
    monkeypatch.setattr(Playground, "serve_forever", lambda server: served.append(server))
    code, output, _ = here("playground", "--port", 0)
    assert (code, output) == (0, f"{served[0].url}\n")
    assert served[0].start["model"] == "events-en"
    assert [name for name, desk in served[0].desks.items() if desk._model] == ["events-en"]


def test_curves(demo, here, tmp_path):
    assert here("curves", demo[0], tmp_path / "a.svg")[0] == 0
    assert "people" in (tmp_path / "a.svg").read_text()


def test_evaluate(demo, here, write, examples, tmp_path):
    right = [example | {"supporting": []} for example in examples[:9]]
    wrong = {"story": STORY[1], "question": STORY[3], "answer": "=Mars", "supporting": [0, 1]}
    data = write("a.jsonl", json_lines(right)), write("odd.jsonl", json_lines([wrong]))
    _, output, _ = here("evaluate", demo[0], *data, "--json", "--errors", tmp_path / "e.jsonl")
    error = json.loads((tmp_path / "e.jsonl").read_text())
    found = len({row.index(max(row)) for row in error["attention"]}) / 2
    evidence = {"supporting_found": found, "evidence_f1": 2 * found / (found + 1)}

    def scores(count, share):
        return {"examples": count, "accuracy": share, "exact_match": share, "f1": share}

    assert json.loads(output) == scores(10, 0.9) | evidence | {
        "tasks": {"odd": scores(1, 0) | evidence, "people": scores(5, 1), "things": scores(4, 1)}
    }
    assert (error["expected"], error["answer"]) == ("=Mars", "barn")
    assert error["place"].endswith("odd.jsonl, line 1")

    here("evaluate", demo[0], *data, "--errors", tmp_path / "e.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "e.csv").read_text("utf-8-sig")))
    assert row["expected"] == "'=Mars" and row["attention"].endswith(" Zoë ran to the barn.")
    assert (row["supporting"], row["dropped_sentences"]) == ("0 1", "0")
    assert "in .csv" in here("evaluate", demo[0], *data, "--errors", tmp_path / "e.xlsx")[2]
    assert "is being read" in here("evaluate", demo[0], *data, "--errors", data[0])[2]


@pytest.mark.slow
def test_a_table_of_texts_and_labels_trains_with_a_fixed_question(here, write, tmp_path):
    rows = "".join(f"{n} was {word};{label}\n" for n in range(40) for word, label in LABELS.items())
    flags = ["--columns", "story=text,answer=label", "--question", "Good?", "--model", "dmn"]
    flags += ["--units", 8, "--passes", 1, "--epochs", 30, "--learning-rate", 0.02]
    table = write("a.csv", f"Text;Label\n{rows}")
    code, _, notes = here("train", table, *flags, "--out", tmp_path / "r")
    assert code == 0
    assert "Validation had only 8 examples" in notes
    assert here("ask", tmp_path / "r", "--story", "7 was dull")[1].startswith("007\n")
    _, output, _ = here("predict", tmp_path / "r", write("b.csv", "story\n3 was fun\n"))
    assert json.loads(output)["answer"] == "NA"


def test_predict_needs_no_answers_and_keeps_the_order(demo, here, write, examples):
    unanswered = [{"story": e["story"], "question": e["question"]} for e in examples]
    _, output, _ = here("predict", demo[0], write("a.jsonl", json_lines(unanswered)))
    lines = [json.loads(line) for line in output.splitlines()]
    assert [line["sentences"] for line in lines] == [example["story"] for example in examples]
    assert set(lines[0]) == KEYS


def test_export_writes_the_next_version(here, tmp_path):
    (tmp_path / "4").mkdir()
    stored = Path(__file__).parents[1] / "models" / "stored" / "dmn-plus-1.keras"
    assert here("export", stored, tmp_path)[:2] == (0, f"{tmp_path / '5'}\n")
    assert (tmp_path / "5" / "saved_model.pb").is_file()


@pytest.mark.slow
def test_a_killed_run_resumes(here, write, examples, tmp_path):
    command = ["train", write("a.jsonl", json_lines(examples)), "--out", tmp_path / "run"]
    command += ["--model", "dmn-plus", "--units", 8, "--passes", 1, "--epochs", 12]
    with start_command(*command) as process:
        next(line for line in process.stderr if line.startswith("epoch 2/"))
        process.kill()
    code, _, progress = here(*command)
    assert code == 0 and "resuming after epoch" in progress and "epoch 1/" not in progress
    history = json.loads((tmp_path / "run" / "history.json").read_text())
    assert [epoch["epoch"] for epoch in history["epochs"]] == list(range(1, 13))


def test_a_mistake_gives_one_line_and_no_traceback(write, tmp_path):
    result = in_new_process("train", write("bad.jsonl", "\n{"), "--out", tmp_path / "run")
    assert (result.returncode, result.stdout) == (1, "")
    _, error = result.stderr.splitlines()
    assert error.startswith(f"keras-dmn: error: {tmp_path / 'bad.jsonl'}, line 2: ")
    assert not (tmp_path / "run").exists()


def test_other_mistakes(demo, here, write):
    for arguments, message in [
        (["ask", demo[0], "--story", "", "--question", "Why?"], "the story is empty"),
        (["ask", "nowhere", *STORY], "nowhere does not exist"),
        (["ask", "~$nobody", *STORY], "~$nobody does not exist"),
        (["ask", demo[0], *STORY, "--plot", "a.txt"], "a.txt must end in"),
        (["predict", demo[0], "~$nobody.csv"], "~$nobody.csv is neither"),
        (["evaluate", demo[0], "babi/en_qa0"], "babi/en_qa0 is neither"),
        (["train", "--out", demo[0]], "add --overwrite"),
        (["train", "--out", "unused", "--l2", "0.1"], "linked-dmn has no setting --l2"),
        (["tune", "nowhere.jsonl", "--out", "unused"], "nowhere.jsonl is neither"),
        (["train", "--out", write("file", "") / "run"], "Not a directory"),
    ]:
        code, output, error = here(*arguments)
        assert (code, output) == (1, "") and message in error


@pytest.mark.parametrize("flag", [["--epochs", "0"], ["--seed", "-1"], ["--learning-rate", "nan"]])
def test_bad_numbers_are_refused(flag, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["train", "--out", "run", *flag])
    assert "must be a" in capsys.readouterr().err


def test_help_does_not_import_tensorflow():
    result = in_new_process("train", "--help", python=["-X", "importtime"])
    assert result.returncode == 0 and "argparse" in result.stderr
    assert "tensorflow" not in result.stderr


def test_the_command_offers_every_model():
    assert list(MODELS) == MODEL_NAMES


def test_users_text_is_shown_and_not_obeyed():
    score = {"examples": 4, "accuracy": 0.75}
    assert score_table(score | {"tasks": {"\x1b[2J": score}}) == [
        "task     examples  accuracy    error",
        "\\x1b[2J         4    75.00%   25.00%",
    ]
    line = json_line("\x9b2J\u2028")
    assert line.isascii() and json.loads(line) == "\x9b2J\u2028"
