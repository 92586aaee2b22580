import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_dmn.text import ragged

ROWS = st.lists(st.lists(st.integers(0, 9), max_size=5), min_size=1, max_size=4)


@given(ROWS, st.integers(1, 6))
def test_selections_agree_with_pythons(rows, count):
    tensor = tf.ragged.constant(rows, tf.int32, ragged_rank=1)
    assert ragged.last(tensor, count).to_list() == [row[-count:] for row in rows]
    kept = ragged.keep(tensor, tensor.values > count)
    assert kept.to_list() == [[item for item in row if item > count] for row in rows]
    assert ragged.owners(tensor).numpy().tolist() == [n for n, row in enumerate(rows) for _ in row]
    joined = ragged.side_by_side(tensor, kept).to_list()
    assert joined == [a + b for a, b in zip(rows, kept.to_list(), strict=True)]
    nested = tf.RaggedTensor.from_row_splits(tensor, [0, 1, len(rows)])
    assert ragged.merged(nested).to_list() == [rows[0], sum(rows[1:], [])]
    width = max(1, *map(len, rows))
    assert ragged.padded(tensor).numpy().tolist() == [(row + [0] * width)[:width] for row in rows]
