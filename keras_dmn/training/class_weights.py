"""Keras's `class_weight`, where a class is an answer."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.data.values import as_cell, as_text, as_weight
from keras_dmn.errors import DataError
from keras_dmn.text import tokenizer


class ClassWeights:
    """Multiplies each example's weight by its answer's. Answers match as they do for accuracy."""

    def __init__(self, weights: Any) -> None:
        if not isinstance(weights, Mapping):
            raise DataError(f'`class_weight` must be like {{"yes": 3}}. Received: {weights!r:.60}')
        texts = [as_text(as_cell(answer), "a key of `class_weight`") for answer in weights]
        keys = _keys(tokenizer.tokens(tf.constant(texts, tf.string)))
        values = [as_weight(weight, "a value of `class_weight`") for weight in weights.values()]
        self._weights = dict(zip(keys, values, strict=True))
        self._unused = dict(zip(keys, weights, strict=True))

    def __call__(self, chunk: Chunk) -> Chunk:
        chunk.refuse(
            chunk.is_tagged,
            "`class_weight` weighs whole answers, and cannot weigh tags. Use `sample_weight`.",
        )
        keys = _keys(chunk.words.answer)
        for key in self._unused.keys() & keys:
            del self._unused[key]
        factors = np.array([self._weights.get(key, 1) for key in keys], "float32")
        weights = chunk.columns["sample_weight"] * factors
        return dataclasses.replace(chunk, columns=chunk.columns | {"sample_weight": weights})

    def report(self) -> None:
        """Names the classes that no example had."""
        if not self._unused:
            return
        cause = (
            f"`class_weight` has the keys {list(self._unused.values())!r:.200}, which are no "
            'example\'s answer. Its keys are answers, as in {"yes": 3}, and not their numbers.'
        )
        if len(self._unused) == len(self._weights):
            raise DataError(cause)
        logging.getLogger("keras_dmn").warning(cause)


def _keys(tokens: tf.RaggedTensor) -> list[bytes]:
    folded = tokens.with_values(tokenizer.fold(tokens.values))
    return tf.strings.reduce_join(folded, 1, separator=" ").numpy().tolist()
