"""Tells a line break in the middle of a sentence from one that ends it."""

import tensorflow as tf

from keras_dmn.text import sentence_ends
from keras_dmn.text.sentence_ends import ABBREVIATION, ANY, CLOSER, FIRST_WORD, LEADING

# Text wrapped at 40 columns may have no line that reaches them.
NARROWEST = 30
_WIDEST = 200
# A finished line that is longer than this is taken for a whole paragraph.
PARAGRAPH_WIDTH = 130
# People and proportional fonts wrap less evenly than programs do.
_FULL_SHARE = 0.8
# A block is wrapped if this share of its lines shows it, so one odd line in a log does not count.
# It takes more to show it where no line ends in a full stop.
_TELLING_SHARE, _TELLING_SHARE_WITHOUT_STOPS = 0.08, 0.2

STOP = rf"[.?!…。｡．？！؟۔।॥]{CLOSER}*"
_DANGLING = (
    r"(?:,| (?:the|an?|of|and|or|but|to|from|with|by|for|at|as|than|was|were|its|their|your|our))"
)


def continues(
    lines: tf.Tensor, widths: tf.Tensor, may_continue: tf.Tensor, blocks: tf.Tensor
) -> tf.Tensor:
    """Marks the lines that go on from the line above.

    Args:
        lines: Lines without their indentation and bullets.
        widths: The number of characters in each line as it was typed.
        may_continue: False for the lines that the markup sets apart from the line above.
        blocks: A rising number that the lines of one stretch of prose share.
    """
    heads, tails = tf.strings.substr(lines, 0, 48), sentence_ends.last_bytes(lines)

    def above(values: tf.Tensor) -> tf.Tensor:
        return tf.roll(values, 1, 0)

    def ends_in(pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(tails, ANY + pattern)

    def starts_with(pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(heads, pattern + ANY)

    def count(marks: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.segment_sum(tf.cast(marks, tf.float32), blocks), blocks)

    # A writer who wraps breaks a line only when the next word does not fit on it.
    width = tf.gather(tf.math.segment_max(tf.where(widths > _WIDEST, 0, widths), blocks), blocks)
    first_words = tf.strings.regex_replace(heads, rf" {ANY}", "", replace_global=False)
    needed = above(widths) + 1 + tf.strings.length(first_words)
    did_not_fit = tf.cast(needed, tf.float32) > _FULL_SHARE * tf.cast(width, tf.float32)
    was_full = may_continue & did_not_fit & (width >= NARROWEST) & (above(widths) <= _WIDEST)

    has_stop = ends_in(STOP)
    is_lower = starts_with(r"\p{Ll}+(?:[^\pL]|$)")
    is_open = may_continue & ~above(has_stop)
    # A lower-case start means nothing in a block whose lines all have one.
    is_cased = count(starts_with(r"[^\pL]*\p{Lu}") & ~may_continue) > 0
    reads_on = is_open & ((is_lower & is_cased) | above(ends_in(_DANGLING)))

    plain = tf.strings.regex_replace(lines, rf"(?:^\d{{1,3}}|\b{ABBREVIATION})\.", "")
    has_inner_stop = tf.strings.regex_full_match(plain, rf"{ANY}(?:{STOP} |。.){ANY}")
    size = count(tf.ones_like(may_continue))
    stops = count(has_stop)
    share = tf.where(stops > 0, _TELLING_SHARE, _TELLING_SHARE_WITHOUT_STOPS)
    is_wrapped = count((reads_on & was_full) | has_inner_stop) >= share * size
    # One wrapped sentence may have a name at each break, and then only its last stop shows it.
    is_one_sentence = (
        (stops == 1) & (size == 2) & has_stop & (width >= 36) & ~starts_with(FIRST_WORD)
    )

    is_paragraph = above(has_stop & (widths > PARAGRAPH_WIDTH) & ~ends_in(rf"\b{ABBREVIATION}\."))
    return (
        (was_full & (is_wrapped | is_one_sentence) & ~is_paragraph)
        | (reads_on & is_lower & (stops > 0))
        | (may_continue & above(ends_in(rf" (?:{LEADING})\.")))
    )
