"""Turns a request's strings into words, or into the reason why an example is refused."""

import tensorflow as tf

from keras_dmn import limits
from keras_dmn.text import ragged, splitting
from keras_dmn.text.annotations import Annotations
from keras_dmn.text.words import Reading, Words, split_outline

_SUBJECTS = {"story": "the story", "question": "the question"}


def read_request(inputs: dict[str, tf.Tensor], reading: Reading) -> Words:
    texts, statuses = {}, []
    for name, values in inputs.items():
        limit = limits.MAX_TEXT_BYTES if name == "question" else reading.limits.bytes
        texts[name], status = _screen(values, _SUBJECTS.get(name, f'"{name}"'), limit)
        statuses.append(status)
    if "heads" in texts:
        story, given, status = _read_trees(texts["words"], texts["heads"])
        outline = splitting.listed(story)
        statuses.append(status)
    else:
        outline, given = splitting.RULES[reading.splitting](texts["story"]), None
    words = split_outline(outline, texts["question"], reading, given)
    status = words.status
    for earlier in reversed(statuses):
        status = tf.where(earlier == "", status, earlier)
    return words._replace(status=status).without_refused()


def _screen(texts: tf.Tensor, subject: str, limit: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Empties any text that should not reach a regular expression, and says why."""
    size = tf.strings.length(texts)
    too_long = [f"{subject} has ", tf.as_string(size), f" bytes, and the limit is {limit}."]
    status = tf.where(size > limit, tf.strings.join(too_long), "")
    texts = tf.where(size > limit, "", texts)
    is_text = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts
    status = tf.where(is_text, status, f"{subject} is not UTF-8 text.")
    return tf.where(is_text, texts, ""), status


def _read_trees(
    words: tf.Tensor, heads: tf.Tensor
) -> tuple[tf.RaggedTensor, Annotations, tf.Tensor]:
    """Both have a line for each sentence, with spaces between its entries."""
    same_lines = _lines(words).row_lengths() == _lines(heads).row_lengths()
    status = tf.where(same_lines, "", '"heads" must have a line for each line of "words".')
    is_numbers = tf.strings.regex_full_match(heads, r"\s*([0-9]{1,9}(\s+|$))*")
    status = tf.where(is_numbers, status, '"heads" must be whole numbers from 0, with spaces.')
    story, numbers = (_lines(tf.where(status == "", texts, "")) for texts in (words, heads))
    split = tf.strings.split(story.values)
    numbers = tf.strings.to_number(tf.strings.split(numbers.values), tf.int32)
    return story, Annotations(split, numbers, ragged.last(split, 0)), status


def _lines(texts: tf.Tensor) -> tf.RaggedTensor:
    lines = tf.strings.strip(tf.strings.split(texts, "\n"))
    return ragged.keep(lines, lines.values != "")
