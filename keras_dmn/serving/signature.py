"""The function that a server calls: strings in, and padded tensors out."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_dmn import limits
from keras_dmn.preprocessing import tokenizer
from keras_dmn.preprocessing.words import Words, longest_sentence, split_words

Outputs = dict[str, tf.Tensor]

# The most word places that are padded and read together, unless one story alone has more.
_WORDS_AT_ONCE = 2**13
_SLICES_SIDE_BY_SIDE = 4


def serve(
    answer_words: Callable[[Words], Outputs], max_sentences: int | None, story: Any, question: Any
) -> Outputs:
    """Answers each example, or gives it a `status` and empty outputs."""
    count = tf.size(question)
    at_least_one = [[0, tf.maximum(1 - count, 0)]]
    story, story_status = _screen(tf.pad(story, at_least_one, "CONSTANT", ""), "the story")
    question = tf.pad(question, at_least_one, "CONSTANT", "")
    question, question_status = _screen(question, "the question")
    words = split_words(tokenizer.sentences(story), question)
    status = words.status
    for earlier in (question_status, story_status):
        status = tf.where(earlier == "", status, earlier)
    words = words._replace(status=status).without_refused()

    outputs = _in_slices(answer_words, words, max_sentences)
    is_accepted = status == ""
    outputs["answer"] = tf.where(is_accepted, outputs["answer"], "")
    outputs["confidence"] = tf.where(is_accepted, outputs["confidence"], 0.0)
    return {key: rows[:count] for key, rows in outputs.items()}


def _screen(texts: tf.Tensor, subject: str) -> tuple[tf.Tensor, tf.Tensor]:
    """Empties any text that should not reach a regular expression, and says why."""
    size, limit = tf.strings.length(texts), limits.MAX_TEXT_BYTES
    too_long = [f"{subject} has ", tf.as_string(size), f" bytes, and the limit is {limit}."]
    status = tf.where(size > limit, tf.strings.join(too_long), "")
    texts = tf.where(size > limit, "", texts)
    is_text = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts
    status = tf.where(is_text, status, f"{subject} is not UTF-8 text.")
    return tf.where(is_text, texts, ""), status


def _in_slices(
    answer_words: Callable[[Words], Outputs], words: Words, max_sentences: int | None
) -> Outputs:
    """Spreads a batch over the cores, and keeps one huge story from padding all the others."""
    lengths = tf.minimum(words.story.row_lengths(), max_sentences or limits.MAX_STORY_SENTENCES)
    widths = tf.maximum(longest_sentence(words.story), 0)
    count = tf.size(lengths, tf.int64)
    columns = tf.maximum(tf.reduce_max(lengths), 1)

    def answer_from(start: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
        size = _slice_size(lengths[start:], widths[start:])
        rows = tf.range(start, start + size)
        outputs = answer_words(Words(*(tf.gather(part, rows) for part in words)))
        missing = tf.cast(columns, tf.int32) - tf.shape(outputs["sentences"])[1]
        outputs["sentences"] = tf.pad(outputs["sentences"], [[0, 0], [0, missing]], "CONSTANT", "")
        outputs["attention"] = tf.pad(outputs["attention"], [[0, 0], [0, 0], [0, missing]])
        return start + size, outputs

    once = tf.function(answer_from, input_signature=[tf.TensorSpec([], tf.int64)], autograph=False)
    _, specs = once.get_concrete_function().structured_outputs

    def add_slice(start: tf.Tensor, parts: dict[str, Any]) -> tuple[tf.Tensor, dict[str, Any]]:
        start, outputs = once(start)
        return start, {key: parts[key].write(parts[key].size(), outputs[key]) for key in parts}

    empty = {
        key: tf.TensorArray(spec.dtype, 0, dynamic_size=True, infer_shape=False)
        for key, spec in specs.items()
    }
    _, parts = tf.while_loop(
        lambda start, _: start < count,
        add_slice,
        (tf.constant(0, tf.int64), empty),
        parallel_iterations=_SLICES_SIDE_BY_SIDE,
    )
    return {key: tf.ensure_shape(parts[key].concat(), specs[key].shape) for key in parts}


def _slice_size(lengths: tf.Tensor, widths: tf.Tensor) -> tf.Tensor:
    """Returns how many of the first stories fit into `_WORDS_AT_ONCE` when padded, at least 1."""
    size = tf.size(lengths, tf.int64)

    def is_too_large(size: tf.Tensor) -> tf.Tensor:
        places = size * tf.reduce_max(lengths[:size]) * tf.reduce_max(widths[:size])
        return (size > 1) & (places > _WORDS_AT_ONCE)

    return tf.while_loop(is_too_large, lambda size: [size // 2], [size])[0]
