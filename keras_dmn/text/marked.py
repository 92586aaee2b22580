"""A sentence's words together with its punctuation marks, and where they stand as typed."""

import tensorflow as tf

from keras_dmn.text import ragged, tokenizer


@tokenizer.once_for_each_distinct
def tokens(sentences: tf.Tensor) -> tf.RaggedTensor:
    """Splits each sentence into its words and the marks between them."""
    found = tokenizer.tokens(sentences)
    return ragged.keep(found, _is_read(found))


def characters_of(
    sentences: tf.Tensor, first: tf.Tensor, last: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns where each sentence's `tokens` from `first` to `last` start and end as typed."""
    found = tokenizer.tokens(sentences)
    # Laid end to end, the tokens are exactly the characters that can be seen.
    characters = tf.strings.unicode_split(sentences, "UTF-8")
    columns = tf.ragged.range(tf.cast(characters.row_lengths(), tf.int32)).values
    seen = tf.pad(tf.boolean_mask(columns, ~tokenizer.is_blank(characters.values)), [[0, 1]])
    sizes = tf.strings.length(found.values, "UTF8_CHAR")
    ends = tf.cumsum(sizes)
    bounds = tf.gather(seen, tf.stack([ends - sizes, ends - 1], 1)) + [0, 1]
    bounds = ragged.keep(found.with_values(bounds), _is_read(found))
    # A refused example's sentence is empty, so it has no row of its own.
    table, starts = tf.pad(bounds.values, [[0, 1], [0, 0]]), tf.cast(bounds.row_starts(), tf.int32)
    most = tf.maximum(tf.cast(bounds.row_lengths(), tf.int32) - 1, 0)
    start, end = (tf.gather(table, starts + tf.minimum(token, most)) for token in (first, last))
    has_tokens = tf.cast(bounds.row_lengths() > 0, tf.int32)
    return start[:, 0] * has_tokens, end[:, 1] * has_tokens


def _is_read(found: tf.RaggedTensor) -> tf.Tensor:
    """Leaves out the middle of a row of marks, so that the limit on words also limits tokens."""
    is_mark = found.with_values(tokenizer.is_punctuation(found.values))
    column = tf.ragged.range(found.row_lengths()).values
    is_inner = (column > 0) & (tf.roll(column, -1, 0) > 0)
    return ~(
        is_inner & is_mark.values & tf.roll(is_mark.values, 1, 0) & tf.roll(is_mark.values, -1, 0)
    )
