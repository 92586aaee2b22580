import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_dmn import DataError, Preprocessor
from keras_dmn.preprocessing.answer_places import find_answers
from keras_dmn.preprocessing.prose_encoder import SHORTLIST, ProseEncoder
from keras_dmn.preprocessing.reader_encoder import ReaderEncoder
from keras_dmn.pretrained import find_reader

ENCODER = ProseEncoder("prose", None, ["yes", "no"])
TEXT = "# Kettles\n\nDr. Lee sells\nthem. It lasts 24 months.\n\n# Cups\n\nIt lasts 24 days."
EXAMPLE = {"story": TEXT, "question": "How long do kettles last?", "answer": "24 months"}


def rows(encoder, *examples):
    encoded = encoder.encode_all(list(examples))
    return [{k: v[n].tolist() for k, v in encoded.rows.items()} for n in range(len(examples))]


def terms_of(words):
    pairs = {(a[:6], b[:6]) for a, b in zip(words, words[1:], strict=False)}
    return {word[:6] for word in words} | pairs | {(word[:4],) for word in words}


WORDS = st.lists(st.sampled_from(["last", "lasted", "lastedly", "a", "é"]), min_size=1, max_size=4)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.lists(WORDS, min_size=1, max_size=3), WORDS), min_size=1, max_size=3))
def test_each_sentence_mentions_the_terms_that_it_shares_with_its_own_question(examples):
    typed = [
        {"story": list(map(" ".join, s)), "question": " ".join(q).upper()} for s, q in examples
    ]
    for (story, question), found in zip(examples, rows(ENCODER, *typed), strict=True):
        is_asked = [found["terms"][term - 1][-1] for _, term, _ in found["entries"]]
        assert sum(term[-1] for term in found["terms"]) == len(terms_of(question))
        for number, words in enumerate(story, 1):
            shared = sum(is_asked[e - 1] for s, e, _ in found["mentions"] if s == number)
            assert shared == len(terms_of(words) & terms_of(question))


def test_supporting_sentences_keep_their_numbering_or_else_follow_from_the_answer():
    numbered = EXAMPLE | {"story": "Dr. Lee sells. It lasts 24 months.", "supporting": [2]}
    twice = EXAMPLE | {"answer": "24"}
    examples = [EXAMPLE, numbered, twice, twice | {"answer_start": TEXT.index("24 days") + 2}]
    found = rows(ENCODER, *examples)
    assert [row["supporting"] for row in found] == [[0, 1, 0], [0, 0, 1], [0, 2, 2], [0, 0, 1]]
    (choice,) = rows(ENCODER, EXAMPLE | {"story": "No one came.", "answer": "no"})
    assert choice["supporting"] == [0]
    assert found[0]["answer"] == [[2, 9, 18]] and found[0]["paragraphs"] == [1, 1, 2]


@pytest.mark.parametrize(
    "answer, places",
    [("art", [(1, 0, 3)]), ("new  york", [(0, 8, 16)]), ("par", []), ("花园", [(2, 1, 3)])],
)
def test_an_answer_is_found_as_whole_words_in_any_case(answer, places):
    assert find_answers(["A party New York", "Art", "去花园了"], [answer], [], None) == places


def test_the_reader_gets_choices_headings_and_offsets_as_typed(reader):
    encoder = ReaderEncoder("prose", None, find_reader(reader).tokenizer(), ["yes", "no"], 40)
    declined = EXAMPLE | {"answer": "", "answerable": False}
    found, no, none = rows(encoder, EXAMPLE, EXAMPLE | {"answer": False}, declined)
    sentences = {1: "Dr. Lee sells them.", 2: "It lasts 24 months.", -2: "yes", -3: "no"}
    for unit, text in sentences.items():
        pieces = [text[start:end] for _, u, _, start, end in found["tokens"] if u == unit]
        assert "".join(pieces) == text.replace(" ", "")
    order = list(dict.fromkeys((unit, section) for _, unit, section, _, _ in found["tokens"]))
    assert order == [(-2, 0), (-3, 0), (0, 0), (0, 1), (1, 1), (2, 1), (0, 2), (3, 2)]
    assert found["lengths"] == [
        sum(row[1] == unit for row in found["tokens"]) for unit in (1, 2, 3)
    ]
    assert (no["answer"][0][0], none["answer"][0][0]) == (-3, -1)

    with pytest.raises(DataError, match="example 2: the question has .* and the limit is 37"):
        rows(encoder, EXAMPLE, EXAMPLE | {"question": "why " * 30})
    with pytest.raises(DataError, match="no example's answer stands in its story"):
        encoder.pools(encoder.read([EXAMPLE | {"answer": "billing"}]))


def test_a_long_story_is_narrowed_to_what_is_asked_and_to_where_that_leads():
    story = [f"The clerk filed the form number{n}x." for n in range(2000)]
    story[7], story[900] = "The kits belong to Zebedee.", "Zebedee lives in Hull."
    examples = [{"story": s, "question": "Where is the kitsch?"} for s in (story[:5], story)]
    (chunk,) = ENCODER.read(examples)
    short, long = ENCODER.encode(chunk.words).places.to_list()
    assert short == [0, 1, 2, 3, 4] and long == sorted(set(long))
    assert len(long) == SHORTLIST and {7, 900} <= set(long)


def test_words_are_counted_once_for_each_distinct_sentence_and_question():
    examples = [{"story": "Lee saw lee. Bo saw.", "question": "Who?"}] * 3
    counts, totals = ENCODER.count_words(examples)
    assert totals.tolist() == [2, 1]
    assert sorted(counts[counts > 0]) == [1] * 6 + [2, 2]


def test_any_model_can_split_as_prose_and_saves_that():
    examples = [EXAMPLE, {"words": ["a"], "heads": [0], "question": "Q?", "answer": "a"}]
    for rule, count in {"plain": 7, "prose": 3}.items():
        config = Preprocessor.from_data(examples, splitting=rule).get_config()
        (batch,) = Preprocessor.from_config(config).batches(examples)
        assert np.sum(tf.reduce_any(batch["story"] > 0, -1), 1).tolist() == [count, 1]
