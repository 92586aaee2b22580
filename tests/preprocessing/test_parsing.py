"""Trees from a corpus or from spaCy, moved onto the words that a model reads."""

import pytest
from helpers import PARSER, needs_parser
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_dmn import DataError, ModelError, Preprocessor
from keras_dmn.preprocessing import parsing


def heads(example, **options):
    batches = Preprocessor(["a"], **options).batches([example | {"question": "a"}], parser=PARSER)
    (batch,) = batches.as_numpy_iterator()
    rows = zip(batch["story"][0], batch["heads"][0], strict=True)
    return [row[words > 0].tolist() for words, row in rows]


def test_the_children_of_a_mark_that_is_not_read_move_up():
    example = {"words": ['"', "go", "-", "now", "."], "heads": [2, 0, 2, 3, 2]}
    assert heads(example) == [[0, 1]]
    assert heads(example, keep_punctuation=True) == [example["heads"]]


@pytest.mark.parametrize("given_heads", [[[2, 0]], [[2, 0, 2]], "2 0 2"])
def test_heads_without_words_are_of_our_tokens(given_heads):
    assert heads({"story": "Ada ran.", "heads": given_heads}) == [[2, 0]]


@pytest.mark.parametrize(
    "given_heads, message",
    [([0, 0], "several roots"), ([0, -1], "out of range"), ([0], '2 words, and "heads" has 1')],
)
def test_bad_heads_are_named(given_heads, message):
    with pytest.raises(DataError, match=f"example 1: .*{message}"):
        heads({"words": ["a", "b"], "heads": given_heads})


@needs_parser
def test_spacys_tree_is_aligned_to_our_words():
    assert heads({"story": "Mary went to the garden."}) == [[2, 0, 2, 5, 3]]
    # spaCy has three tokens for "well-known", and we have one.
    assert heads({"story": "A well-known cook left."}) == [[3, 3, 4, 0]]


@needs_parser
@settings(max_examples=30)
@given(st.lists(st.sampled_from([*"a.,'-(的 ", "don't", "went", "3.5", "\u00ad"]), max_size=12))
def test_any_sentence_gets_one_tree(pieces):
    (found,) = heads({"story": ["Ada " + "".join(pieces)]})
    assert found.count(0) == 1
    for head in found:
        for _ in found:
            head = head and found[head - 1]
        assert head == 0


@needs_parser
def test_each_distinct_sentence_is_parsed_once(monkeypatch):
    parsed, parse = [], parsing._parse
    monkeypatch.setattr(parsing, "_parse", lambda new, name: parsed.extend(new) or parse(new, name))
    for _ in range(2):
        heads({"story": "Eli hid. Eli hid. Eli woke."})
    assert [text for text, _ in parsed] == ["Eli hid.", "Eli woke."]


@needs_parser
def test_a_model_file_cannot_make_spacy_import_a_package():
    with pytest.raises(ModelError, match="spacy download this"):
        Preprocessor(["a"]).batches([{"story": "a", "question": "a"}], parser="this")
