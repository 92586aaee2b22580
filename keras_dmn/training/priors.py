"""Tells a classifier of many words how often each is said, before the first step.

It would otherwise learn that through the layers before it, and drive them into saturation.
"""

from typing import Any

import keras
import numpy as np

from keras_dmn.layers.decoder import Decoder
from keras_dmn.preprocessing.batching import EncodedExamples
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.spans import NO_ANSWER

_FEW_WORDS = 200  # Up to so many start well enough as equals.
_SAMPLE, _BATCH_SIZE = 256, 64
_LEAST_USES, _SURPRISE = 5, 20


def set_priors(model: Any, pools: Pools) -> None:
    decoder = model.answer_kind.decoder
    bias = getattr(getattr(decoder, "classifier", None), "bias", None)
    if not isinstance(decoder, Decoder) or bias is None:
        return
    if not bias.trainable or bias.shape[0] <= _FEW_WORDS:
        return
    if not bias.numpy().any():
        bias.assign(_log_frequencies(pools[0], bias.shape[0], decoder.max_words))
    elif not decoder.copies and model.optimizer.iterations.numpy() == 0:
        bias.assign_add(_surprises(model, pools[0], bias.shape[0]))


def _log_frequencies(examples: EncodedExamples, size: int, max_words: int) -> np.ndarray:
    answers = examples.rows["answer"]
    counts = np.bincount(answers.values[answers.values > 0], minlength=size)[:size]
    is_declined = answers.values[answers.starts] == NO_ANSWER
    counts[0] = np.count_nonzero((answers.lengths < max_words) | is_declined)  # The end's id.
    return np.log((counts + 0.1) / (counts.max() + 0.1))


def _surprises(model: Any, examples: EncodedExamples, size: int) -> np.ndarray:
    """Raises the words that new data says far more often than a trained model expects."""
    said, expected = np.zeros((2, size))
    sample = np.arange(0, len(examples), -(-len(examples) // _SAMPLE))
    for rows in examples.group(sample, _BATCH_SIZE):
        batch = keras.tree.map_structure(keras.ops.convert_to_tensor, examples.batch(rows))
        targets, logits, weights = model.answer_kind.score(batch, None, model(batch, training=True))
        is_scored = np.asarray(weights) > 0
        said += np.bincount(np.asarray(targets)[is_scored], minlength=size)
        expected += np.asarray(keras.ops.softmax(logits))[is_scored].sum(0)
    ratios = said / (expected + 1e-20)
    return np.log(np.where((said >= _LEAST_USES) & (ratios > _SURPRISE), ratios, 1))
