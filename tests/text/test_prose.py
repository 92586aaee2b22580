import textwrap

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_dmn.text import prose, tokenizer

HANDBOOK = """\
# Kettle

Read this first.

## Care ##
You need:

- a cloth
- some vinegar, from
  Any shop

1. Unplug it. Wait.
2. Wipe it

```sh
# Not a heading. Really.
```

**Prices**

| Part. Name | Cost |
|---|---|
| Lid | 4 |

---
Warranty
--------
> It lasts two years.
"""


def read(*texts):
    found = prose.outline(tf.constant(texts, tf.string))
    sentences, headings = (
        [[item.decode() for item in row] for row in rows.to_list()] for rows in found[:2]
    )
    open_headings = [item.decode() for item in found.open_headings.numpy()]
    return prose.Outline(sentences, headings, found.opens_paragraph.to_list(), open_headings)


def split(text):
    return read(text).sentences[0]


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Lee met Mrs. Lee and Prof. Ito in St. Louis.|They ate.",
        "Bring fruit, e.g. Fuji apples, i.e. food.|The U.S. Army left.",
        "He lives in the U.S.|He is tall.",
        "She joined Acme Inc.|The firm grew.",
        "Parcel went to depot B.|Anna left.",
        "J. K. Rowling met John F. Kennedy.|So did J. A. Smith.",
        "See No. 5 and Fig. 2 in Li et al. (2020), approx. 3.5 pages.|I said no.|Ben left.",
        "On Jan. 5 example.com opens at 9 a.m. Monday and shuts at 5 p.m.|Ben knows.",
        '"Go!" she said.|"Why?" Ben asked.|"Now."|He went.',
        "anna went home.|ben met dr. lee.|where is he?|nobody knows",
        "It was... odd.|It is known.[1]|See a.com/b?c=d now.",
        "1. Open it.|Shut it.",
    ],
)
def test_sentences_end_only_where_they_should(marked):
    assert split(marked.replace("|", " ")) == marked.split("|")


def test_markdown_gives_sentences_headings_and_paragraphs():
    found = read(HANDBOOK)
    assert list(
        zip(found.sentences[0], found.headings[0], found.opens_paragraph[0], strict=True)
    ) == [
        ("Read this first.", "Kettle", True),
        ("You need:", "Kettle: Care", True),
        ("a cloth", "Kettle: Care", False),
        ("some vinegar, from Any shop", "Kettle: Care", False),
        ("1. Unplug it.", "Kettle: Care", False),
        ("Wait.", "Kettle: Care", False),
        ("2. Wipe it", "Kettle: Care", False),
        ("# Not a heading. Really.", "Kettle: Care", True),
        ("| Part. Name | Cost |", "Kettle: Care: Prices", True),
        ("| Lid | 4 |", "Kettle: Care: Prices", False),
        ("It lasts two years.", "Kettle: Warranty", True),
    ]


def test_open_headings_put_more_text_under_the_same_headings():
    (markdown,) = read("Top\n===\n### Old\n## Mid\n**Low**\nText.").open_headings
    assert read(markdown + "More.\n## Next\nLast.").headings == [["Top: Mid: Low", "Top: Next"]]


def test_the_texts_of_a_batch_do_not_affect_each_other():
    texts = ["# A\n```\ncode", "", "Ask Dr.", "Lee needs:", "- milk", HANDBOOK, "Title", "==="]
    alone = [read(text) for text in texts]
    for field, together in enumerate(read(*texts)):
        assert together == [found[field][0] for found in alone]
    assert read() == ([], [], [], [])


@pytest.mark.parametrize("case", [str, str.lower])
def test_wrapped_lines_are_joined_at_any_width(case):
    sentences = [
        case("The society was founded by Dr. Maria Gonzalez Ruiz in New York City in March 1921."),
        case("Its members then numbered 12."),
        case("They met the U.S. Forest Service, Acme Inc. and Mr. Lee on every second Tuesday."),
    ]
    texts = [textwrap.fill(" ".join(sentences), width) for width in range(38, 130)]
    assert read(*texts).sentences == [sentences] * len(texts)


@pytest.mark.parametrize("case", [str, str.lower])
@pytest.mark.parametrize("stop", ["", "."])
def test_a_sentence_on_each_line_needs_no_full_stops(case, stop):
    text = case(
        "Anna went to the kitchen in the morning\nBen met Dr. Lee in the garden at noon\n"
        f"Carla took the parcel to the post office\nDev left{stop}"
    )
    assert split(text) == text.split("\n")


def test_a_long_line_is_a_paragraph():
    line = "This sentence is here to make the line rather long. " * 3
    assert read(f"{line}\n{line}").opens_paragraph == [[True, False, False] * 2]


def test_line_endings_and_other_scripts():
    assert read("\ufeff" + HANDBOOK.replace("\n", "\r\n")) == read(HANDBOOK)
    assert split("他走了。「好！」她来了.我在家") == ["他走了。", "「好！」", "她来了.", "我在家"]
    assert split("A\x00b\x01c\x1fdone. Next\vline") == ["A\x00b\x01c\x1fdone.", "Next", "line"]


@pytest.mark.parametrize("unit", ["word ", "字", "a/", "$", "x+y+z "])
def test_a_sentence_that_is_too_long_is_cut(unit):
    pieces = split(unit * 1500)
    sizes = tokenizer.words(tf.constant(pieces)).row_lengths().numpy()
    assert sizes.min() > 200
    assert sizes.max() <= 400
    assert (" " if " " in unit else "").join(pieces) == (unit * 1500).strip()


FRAGMENTS = [
    "word",
    "Dr.",
    "B",
    "é",
    "字",
    "。",
    ".",
    "!",
    '"',
    " ",
    "  ",
    "\n",
    "\n\n",
    "\r",
    "\v",
]
FRAGMENTS += ["\f", "\x00", "\x01", "- ", "> ", "1. ", "|", "\n```\n", "\n\n---\n", ":", ","]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
def test_nothing_but_markup_is_lost(text):
    def visible(typed):
        return [mark for mark in typed if mark > " " and mark not in "->`|:"]

    assert visible("".join(split(text))) == visible(text)


def test_a_bold_line_with_nothing_under_it_is_a_sentence():
    text = "**Hours: 9 to 5**\n**Prices**\n\nTea is free.\n\n**Total: $40**"
    found = prose.outline(tf.constant([text, "Next."]))
    assert found.sentences.to_list()[0] == [
        b"**Hours: 9 to 5**",
        b"Tea is free.",
        b"**Total: $40**",
    ]
    assert found.headings.to_list()[0] == [b"", b"Prices", b"Prices"]
