"""The terminal, the notebook's table and the plots."""

import dataclasses
import html
import logging
import re
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from keras_dmn import Answer, DataError, ModelError, plot_history
from keras_dmn.explain import figures
from keras_dmn.explain.evidence import quotes
from keras_dmn.explain.terminal import answer_lines
from keras_dmn.explain.text import LONG_STORY

AWKWARD = "=<b>&lt; $x^$ [red] \x1b[2J"
SHOWN = "=<b>&lt; $x^$ [red] \\x1b[2J"
ANSWER = Answer(
    text="attic",
    confidence=0.9876,
    sentences=["Zoë took the key.", "ZOË went to the attic."],
    attention=np.array([[1, 0], [0.25, 0.75]]),
    dropped_sentences=3,
    unknown_words=1,
    question="Where is the key?",
    unknown_spellings=("Zoë",),
    evidence=[4],
    places=[3, 4],
)
ODD = Answer(AWKWARD, 1, [AWKWARD], np.ones((1, 1)), 0, 1, [AWKWARD], AWKWARD, ("\x9b",))


def table_rows(answer, **options):
    lines = list(answer_lines(answer, **options))
    start = next(number for number, line in enumerate(lines) if line.endswith("<- pass")) + 1
    return lines[start : lines.index("", start)]


def test_the_terminal_needs_no_colour():
    assert list(answer_lines(ANSWER)) == [
        "attic",
        "confidence 98.8%",
        "The first 3 sentences were dropped: the model reads only a story's end.",
        "",
        "Evidence",
        "  4  ZOË went to the attic.",
        "                     ^^^^^",
        "",
        "   1    2  <- pass",
        "100%  25%   3  Zoë took the key.",
        "               ~~~",
        "   .  75%  *4  ZOË went to the attic.",
        "               ~~~",
        "",
        "Each column is one pass of the memory, and shows its attention to each sentence.",
        "Sentences count from 0, and * marks the evidence.",
        "~ Unknown to the model: Zoë",
    ]
    coloured = "\n".join(answer_lines(ANSWER, colour=True))
    assert "\x1b[" in coloured
    assert re.sub("\x1b.*?m", "", coloured) == "\n".join(answer_lines(ANSWER))


def test_a_long_sentence_wraps_and_loses_nothing():
    long = dataclasses.replace(ANSWER, sentences=["word " * 40, "end"])
    lines = table_rows(long, width=50)
    assert max(map(len, lines)) <= 50 and " ".join(lines).count("word") == 40


def test_marks_stand_under_their_words_whatever_the_letters_width():
    sentences = ["Zoe\u0308 <b>园", "花" * 20 + "园"]
    wide = dataclasses.replace(ANSWER, sentences=sentences, unknown_spellings=("b", "园"))
    lines = [line[15:] for line in table_rows(wide, width=45)]
    assert lines == [sentences[0], "     ~ ~~", "花" * 15, "花" * 5 + "园", " " * 10 + "~~"]


def test_a_long_answer_keeps_its_confidence_in_a_plot(tmp_path):
    figure = dataclasses.replace(ANSWER, text="word " * 40).plot(tmp_path / "a.png")
    assert figure.get_suptitle().endswith("…  (98.8%)")


def test_users_text_stays_text_in_each_view(tmp_path):
    terminal, page = "\n".join(answer_lines(ODD)), ODD._repr_html_()
    assert terminal.count(SHOWN) == 3 and terminal.isascii() and "\x1b" not in terminal
    assert page.count(html.escape(SHOWN)) == 6 and "<b>" not in page
    figure = ODD.plot(tmp_path / "odd.png")  # It would fail if $x^$ were read as mathematics.
    assert figure.axes[0].get_yticklabels()[0].get_text() == f"{SHOWN}  ({SHOWN})"


def test_the_table_is_shaded_by_attention():
    page = ANSWER._repr_html_()
    shades = [float(shade) for shade in re.findall(r"([0-9.]+)\)\"", page)]
    assert_allclose(shades, 0.75 * ANSWER.attention.T.ravel(), atol=0.01)


def test_a_notebook_has_the_answer_then_the_evidence_and_then_the_passes():
    page = ANSWER._repr_html_()
    parts = [">attic</strong>", "were dropped", ">attic</mark>", "Unknown to", "one pass", "<table"]
    places = list(map(page.index, parts))
    assert places == sorted(places)
    assert page.count("<mark") == 1 and ">ZOË went to the attic.</td>" in page


@pytest.mark.parametrize(
    ("text", "span", "expected"),
    [
        ("Bo", (1, 16, 18), ["Bo has no lamp.", "Bo gave Bob and [Bo] a key."]),
        ("bo", None, ["[Bo] has no lamp.", "[Bo] gave Bob and [Bo] a key."]),
        ("lamp, key", None, ["Bo has no [lamp].", "Bo gave Bob and Bo a [key]."]),
        ("no", None, ["Bo has no lamp.", "Bo gave Bob and Bo a key."]),
        (".*", None, ["Bo has no lamp.", "Bo gave Bob and Bo a key."]),
    ],
)
def test_the_answer_is_marked_where_it_stands(text, span, expected):
    story = ["Bo has no lamp.", "Bo gave Bob and Bo a key.", "Bo left."]
    answer = Answer(text, 1, story, np.ones((1, 3)), 0, 0, evidence=[0, 1], span=span)
    found = [pieces for _, pieces in quotes(answer)]
    assert ["".join(f"[{p}]" if mark else p for p, mark in ps) for ps in found] == expected


def test_facts_that_are_words_give_their_sentence_as_evidence():
    words = ["Dull", "Very", "good"]
    answer = Answer("4", 1, words, np.ones((1, 3)), 0, 0, evidence=[1], places=[0, 1, 1])
    assert quotes(answer) == [(1, [("Very good", False)])]
    assert "over 3 words" in answer._repr_html_()


def test_the_passes_of_a_long_story_fold_away_and_say_so():
    count = LONG_STORY + 1
    story, attention = [f"Fact {n}." for n in range(count)], np.arange(count)[None] / count
    long = Answer("a", 1, story, attention, 0, 0)
    assert [row.split("  ")[-1] for row in table_rows(long)] == story[-8:]
    assert "13 sentences with less attention are folded away. See --unfold." in answer_lines(long)
    assert len(table_rows(long, unfold=True)) == count
    assert len(table_rows(dataclasses.replace(long, tags=["N"] * count))) == count
    assert '"passes">' in long._repr_html_() and '"passes" open>' in ANSWER._repr_html_()


def test_many_unknown_words_are_counted():
    many = dataclasses.replace(ANSWER, unknown_spellings=tuple(f"w{n}" for n in range(15)))
    assert list(answer_lines(many))[-1].endswith("w11 and 3 more")
    assert re.search("15 words are unknown.*w0, .*w14<", many._repr_html_())


def test_a_tab_is_not_spelled_out(tmp_path):
    text = "a\tb"
    answer = Answer(text, 1, [text], np.ones((1, 1)), 0, 0, None, text, evidence=[0])
    lines = list(answer_lines(answer))
    assert lines[0] == text and lines[4:6] == ["  0  a b", "     ^^^"]
    assert table_rows(answer) == ["100%  *0  a b"]
    assert answer._repr_html_().count(text) == 4
    assert answer.plot(tmp_path / "a.png").get_suptitle() == "a b\na b  (100.0%)"


@pytest.mark.parametrize("count", [5, 100])
def test_a_plot_has_every_sentence_with_room_for_it(count, tmp_path):
    attention = np.random.default_rng(0).dirichlet(np.ones(count), 3)
    sentences = [f"Ada ran to barn number {n}." for n in range(count)]
    long = dataclasses.replace(ANSWER, sentences=sentences, attention=attention)
    figure = long.plot(tmp_path / "a.png")
    labels = [label for axes in figure.axes for label in axes.get_yticklabels()]
    assert [label.get_text().split("  ")[-1] for label in labels] == sentences
    assert_allclose(np.concatenate([a.images[0].get_array() for a in figure.axes]), attention.T)
    boxes = [label.get_window_extent() for label in labels]
    assert all(box.count_overlaps(boxes) == 1 and box.x1 < figure.bbox.x1 for box in boxes)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
def test_chinese_is_drawn_or_else_one_message_says_why_not(tmp_path, monkeypatch):
    messages = []
    monkeypatch.setattr(logging.getLogger("keras_dmn"), "warning", messages.append)
    chinese = dataclasses.replace(ANSWER, sentences=["小明", "花园"])
    has_font = any(ord("园") in code_points for _, code_points in figures._fonts())
    label = chinese.plot(tmp_path / "a.png").axes[0].get_yticklabels()[0].get_text()
    assert (label == "小明", len(messages)) == (has_font, not has_font)

    messages.clear()
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    chinese.plot(tmp_path / "a.png")
    assert len(messages) == 1 and "install a font" in messages[0]


def test_a_plots_mistakes_are_explained(tmp_path, monkeypatch):
    with pytest.raises(DataError, match="a.pgf must end in"):
        ANSWER.plot(tmp_path / "a.pgf")
    with pytest.raises(OSError, match="its folder does not exist"):
        ANSWER.plot(tmp_path / "nowhere" / "a.png")
    with pytest.raises(ModelError, match="no finished epoch"):
        plot_history(tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib.font_manager", None)
    with pytest.raises(ModelError, match=r'pip install ".\[plot\]"'):
        ANSWER.plot()


def test_learning_curves_have_a_panel_for_each_task(tmp_path):
    history = keras.callbacks.History()
    history.history = {"loss": [2, 1], "val_accuracy/_a": [0, 1], "val_accuracy/$x^$": [0.5, 0.7]}
    panels = plot_history(history, tmp_path / "a.svg").axes
    assert [axes.get_title() for axes in panels] == ["loss", "accuracy", "_a", "$x^$"]
    assert panels[3].lines[0].get_xydata().tolist() == [[1, 0.5], [2, 0.7]]
    stored_run = Path(__file__).parents[1] / "runs" / "stored" / "run-1"
    assert len(plot_history(stored_run, tmp_path / "b.pdf").axes[0].lines) == 2


def test_an_excerpt_is_numbered_and_a_missing_answer_is_said_in_words(tmp_path):
    found = Answer(
        "barn", 0.9, ["A barn.", "B."], np.ones((1, 2)), 0, 0, places=[3, 12], evidence=[3]
    )
    assert table_rows(found) == ["100%  * 3  A barn.", "100%   12  B."]
    declined = dataclasses.replace(found, text="", answerable=False, evidence=[])
    title = declined.plot(tmp_path / "a.png").get_suptitle()
    for view in (next(answer_lines(declined)), declined._repr_html_(), title, str(declined)):
        assert "The story does not say." in view
