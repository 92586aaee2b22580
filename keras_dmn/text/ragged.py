"""Selects from ragged rows in a few ops. An answer's time goes mostly to the number of its ops."""

import tensorflow as tf


def split(texts: tf.Tensor, separator: str = "") -> tf.RaggedTensor:
    """Does what `tf.strings.split` does to a vector."""
    found = tf.raw_ops.StringSplitV2(input=texts, sep=separator)
    if texts.shape[0] == 1:
        return one_row(found.values)
    rows = tf.range(tf.size(texts, tf.int64) + 1)
    splits = sorted_places(found.indices[:, 0], rows)
    return tf.RaggedTensor.from_row_splits(found.values, splits, validate=False)


def one_row(items: tf.Tensor | tf.RaggedTensor) -> tf.RaggedTensor:
    count = items.nrows() if isinstance(items, tf.RaggedTensor) else tf.shape(items, tf.int64)[0]
    return tf.RaggedTensor.from_row_splits(items, tf.stack([0, count]), validate=False)


def sorted_places(ordered: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Does what `tf.searchsorted` does to two vectors."""
    rows = {"sorted_inputs": tf.expand_dims(ordered, 0), "values": tf.expand_dims(wanted, 0)}
    return tf.squeeze(tf.raw_ops.LowerBound(**rows, out_type=tf.int64), 0)


def _is_one_row(rows: tf.RaggedTensor) -> bool:
    return rows.row_splits.shape[0] == 2


def keep(rows: tf.RaggedTensor, is_kept: tf.Tensor) -> tf.RaggedTensor:
    """Keeps the items that `is_kept` marks. It has an entry for each of `rows.values`."""
    places = tf.reshape(tf.where(is_kept), [-1])
    if _is_one_row(rows):
        splits = tf.stack([0, tf.size(places, tf.int64)])
    else:
        splits = sorted_places(places, rows.row_splits)
    return tf.RaggedTensor.from_row_splits(tf.gather(rows.values, places), splits, validate=False)


def last(rows: tf.RaggedTensor, count: int | tf.Tensor | None) -> tf.RaggedTensor:
    """Keeps the last `count` items of each row, or all for `None`. Each row may have its own."""
    if count is None:
        return rows
    ends = rows.row_limits()
    places = tf.ragged.range(tf.maximum(rows.row_starts(), ends - count), ends)
    return places.with_values(tf.gather(rows.values, places.values))


def merged(rows: tf.RaggedTensor) -> tf.RaggedTensor:
    """Joins the inner rows of each row, as `merge_dims(1, 2)` does in more ops."""
    splits = tf.gather(rows.values.row_splits, rows.row_splits)
    return tf.RaggedTensor.from_row_splits(rows.values.values, splits, validate=False)


def owners(rows: tf.RaggedTensor) -> tf.Tensor:
    """Returns the row of each of `rows.values`. `value_rowids` pads all rows to the longest."""
    if _is_one_row(rows) and isinstance(rows.values, tf.Tensor):
        return tf.zeros(tf.shape(rows.values)[:1], tf.int64)
    splits = rows.row_splits
    ends_here = tf.raw_ops.DenseBincount(input=splits[1:], size=splits[-1], weights=splits[:0])
    return tf.cumsum(ends_here)


def padded(rows: tf.RaggedTensor, value: int | None = None) -> tf.Tensor:
    """Pads with `value`, or else with zeros or empty strings, and leaves no axis empty."""
    blank = tf.zeros([], rows.dtype) if value is None else tf.constant(value, rows.dtype)
    dense = rows.to_tensor(blank)
    missing = tf.nn.relu(1 - tf.shape(dense))
    result = tf.pad(dense, tf.expand_dims(missing, 1) * [0, 1], constant_values=blank)
    result.set_shape([None] * (rows.ragged_rank + 1) + rows.flat_values.shape[1:])
    return result


def side_by_side(left: tf.RaggedTensor, right: tf.RaggedTensor) -> tf.RaggedTensor:
    """Joins each row of `left` with that of `right`, as `tf.concat` does in many more ops."""
    shift = left.row_splits[-1]
    starts = tf.stack([left.row_starts(), right.row_starts() + shift], 1)
    limits = tf.stack([left.row_limits(), right.row_limits() + shift], 1)
    places = tf.ragged.range(tf.reshape(starts, [-1]), tf.reshape(limits, [-1])).values
    values = tf.gather(tf.concat([left.values, right.values], 0), places)
    splits = left.row_splits + right.row_splits
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)
