import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keras_dmn import Preprocessor
from keras_dmn.preprocessing.batching import group_by_length, natural_order
from keras_dmn.preprocessing.id_encoders import IdEncoder, WordFactEncoder


@given(
    st.lists(st.tuples(st.integers(1, 3000), st.integers(1, 500)), min_size=1), st.integers(1, 40)
)
def test_each_example_is_in_one_batch_and_the_count_is_steady(sizes, batch_size):
    lengths, widths = np.array(sizes).T
    groups = group_by_length(lengths, widths, batch_size, np.random.default_rng(0))
    assert sorted(np.concatenate(groups)) == list(range(len(sizes)))
    assert max(map(len, groups)) <= batch_size
    assert len(groups) == len(group_by_length(lengths, widths, batch_size))


def test_batches_have_little_padding_and_vary_between_epochs():
    rng = np.random.default_rng(0)
    lengths, widths = rng.integers(1, 60, 5000), np.full(5000, 6)
    first, second = (group_by_length(lengths, widths, 100, rng) for _ in range(2))
    assert sum(lengths[rows].max() * len(rows) for rows in first) < 1.06 * lengths.sum()
    assert not {frozenset(rows) for rows in first} & {frozenset(rows) for rows in second}


def test_one_very_long_sentence_widens_no_other_story():
    groups = group_by_length(np.full(50, 20), np.array([500] + [6] * 49), 128)
    assert sorted(map(len, groups)) == [1, 49]


def test_one_long_answer_or_question_pads_no_other_example():
    examples = [{"story": "Ada ran.", "question": "Why?", "answer": "a b c"}] * 20
    examples += [examples[0] | {"answer": "a " * 100}, examples[0] | {"question": "why " * 400}]
    encoded = IdEncoder(Preprocessor.from_data(examples), None).encode_all(examples)
    assert sorted(map(len, encoded.group(np.arange(22), 64))) == [1, 1, 20]


def test_natural_order():
    assert sorted(["qa10", "b", "qa2"], key=natural_order) == ["b", "qa2", "qa10"]


def test_labels_of_different_lengths_share_batches_and_sentences_are_kept_apart():
    answers = ["billing", "technical support", "lost or stolen card", "a b c d e f g h i"]
    examples = [{"story": "Help me.", "question": "Why?", "answer": a} for a in answers] * 20
    encoded = WordFactEncoder(Preprocessor.from_data(examples), None).encode_all(examples)
    groups = encoded.group(np.arange(80), 30, np.random.default_rng(0))
    assert sorted(sorted(set(rows % 4)) for rows in groups) == [[0, 1, 2], [0, 1, 2], [3]]
