"""The function that a server calls: strings in, and padded tensors out."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_dmn import internals
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.serving.requests import Request, read_request
from keras_dmn.text import graphs
from keras_dmn.text.words import TEXTS, Words

Outputs = dict[str, tf.Tensor]

# The most word places that are padded and read together, unless one story alone has more.
_WORDS_AT_ONCE = 2**13
_SLICES_SIDE_BY_SIDE = 4
_SHORT_BYTES = 10_000
# The outputs whose last axis has up to one entry for each fact.
_PADDING = {"sentences": "", "tags": "", "attention": 0.0, "places": -1, "evidence": -1}
_WHEN_REFUSED = _PADDING | {"answer": "", "answerable": False, "confidence": 0.0, "span": -1}
_WHEN_REFUSED |= {"sentence_count": 0}


def serve(
    answer_words: Callable[[Words], Outputs], encoder: Encoder, inputs: dict[str, tf.Tensor]
) -> Outputs:
    """Answers each example, or gives it a `status` and empty outputs."""
    request = read_request(inputs, encoder.reading)
    outputs = _in_slices(answer_words, request, encoder)
    return {key: rows[: request.size] for key, rows in _finished(outputs).items()}


def with_short_path(
    answer_text: Callable[[tf.Tensor, tf.Tensor], Outputs],
    serve_any: Callable[[tf.Tensor, tf.Tensor], Outputs],
) -> Callable[[tf.Tensor, tf.Tensor], Outputs]:
    """Spares a request for one short story all that it takes to handle a batch."""

    def serve_one(*texts: tf.Tensor) -> Outputs:
        with tf.device("/CPU:0"):
            return _finished(answer_text(*(tf.ensure_shape(text, [1]) for text in texts)))

    # Merged into the caller's graph, each would cost time even when the other is chosen.
    def apart(function: Callable[..., Outputs]) -> Any:
        return tf.function(
            lambda *texts: internals.simplified(function, TEXTS, TEXTS)(*texts),
            input_signature=[TEXTS, TEXTS],
            autograph=False,
            experimental_attributes={"_noinline": True},
        )

    short = graphs.InTurn(apart(serve_one))

    def either(story: tf.Tensor, question: tf.Tensor) -> Outputs:
        texts = tf.concat([story, question], 0)
        is_plain = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts
        is_plain &= tf.strings.length(texts) <= _SHORT_BYTES
        is_one = (tf.size(story) == 1) & (tf.size(question) == 1) & tf.reduce_all(is_plain)
        return tf.cond(
            is_one, lambda: short(story, question), lambda: apart(serve_any)(story, question)
        )

    return either


def _finished(outputs: Outputs) -> Outputs:
    """Empties the outputs of refused examples, and cuts off padding that no example needs."""
    is_accepted = outputs["status"] == ""
    for key in sorted(_WHEN_REFUSED.keys() & outputs.keys()):
        rows = tf.reshape(is_accepted, [-1] + [1] * (outputs[key].shape.rank - 1))
        outputs[key] = tf.where(rows, outputs[key], _WHEN_REFUSED[key])
    # Slices were padded to the most that any of them might need.
    width = tf.maximum(tf.reduce_max(outputs["sentence_count"]), 1)
    outputs |= {key: outputs[key][..., :width] for key in _PADDING.keys() & outputs.keys()}
    width = tf.reduce_max(tf.math.count_nonzero(outputs["evidence"] >= 0, 1))
    outputs["evidence"] = outputs["evidence"][:, : tf.maximum(width, 1)]
    return outputs


def _in_slices(
    answer_words: Callable[[Words], Outputs], request: Request, encoder: Encoder
) -> Outputs:
    """Spreads a batch over the cores, and keeps one huge story from padding all the others."""
    lengths, widths = (tf.gather(s, request.story_rows) for s in encoder.sizes(request.parts))
    count = tf.size(lengths, tf.int64)
    columns = tf.maximum(encoder.most_facts(request.parts), 1)

    def answer_from(start: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
        size = _slice_size(lengths[start:], widths[start:])
        outputs = answer_words(request.take(slice(start, start + size)))
        for key in sorted(_PADDING.keys() & outputs.keys()):
            missing = tf.cast(columns, tf.int32) - tf.shape(outputs[key])[-1]
            paddings = [[0, 0]] * (outputs[key].shape.rank - 1) + [[0, missing]]
            outputs[key] = tf.pad(outputs[key], paddings, "CONSTANT", _PADDING[key])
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
