"""Gives a trained model the words of new data."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.layers import WordEmbedding
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.preprocessing.preprocessor import MAX_VOCABULARY, Preprocessor
from keras_dmn.text import tokenizer


def grown(
    model: MemoryNetwork, examples: Any, max_vocabulary: int = MAX_VOCABULARY, **changes: Any
) -> MemoryNetwork:
    """Returns a copy of `model` with a new optimizer, that also knows the words of `examples`."""
    old = model.require_preprocessor()
    new = Preprocessor.from_data(
        examples, max_vocabulary=max_vocabulary, keep_punctuation=old.keep_punctuation
    )
    preprocessor, old_ids = _merge(old, new)
    if not model.is_tagging and model.decoder.max_words < preprocessor.max_answer_words:
        changes["max_answer_words"] = None
    result = model.rebuilt(preprocessor=preprocessor, **changes)
    for source, target in zip(model.layers, result.layers, strict=True):
        # DMN+ answers with another kind of decoder once answers have several words.
        if len(source.weights) == len(target.weights):
            for before, after in zip(source.weights, target.weights, strict=True):
                if before.shape == after.shape:
                    after.assign(before)

    def copy_vectors(source: WordEmbedding, target: WordEmbedding) -> None:
        before, after = source.embeddings.numpy(), target.embeddings.numpy()
        rows = old_ids[: target.vocabulary_size]
        is_old = (rows >= 0) & (rows < source.vocabulary_size)
        if model.recipe.disguises_words:  # The model has learned what to do with unknown words.
            after[:] = before[-1]
        elif source.table_units:  # Pretrained vectors have a scale of their own.
            after *= before.std()
        after[:-1][is_old], after[-1] = before[rows[is_old]], before[-1]
        target.embeddings.assign(after)

    copy_vectors(model.get_layer("embedding"), result.get_layer("embedding"))
    if len(model.decoder.weights) == len(result.decoder.weights):
        if hasattr(model.decoder, "said"):
            copy_vectors(model.decoder.said, result.decoder.said)
        added = preprocessor.answer_words - old.answer_words
        classifier = model.decoder.classifier.get_weights()
        result.decoder.classifier.set_weights([_with_columns(w, added) for w in classifier])
    return result


def _with_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """A new word starts with the mean score of the old ones, so it displaces no answer."""
    mean = scores[..., 1:].mean(-1, keepdims=True)
    return np.concatenate([scores, mean.repeat(count, -1)], -1)


def _merge(old: Preprocessor, new: Preprocessor) -> tuple[Preprocessor, np.ndarray]:
    """Returns both vocabularies as one, and each of its ids in `old`, or -1."""
    old_words, new_words = (
        list(zip(tokenizer.fold(tf.constant(p.vocabulary)).numpy(), p.vocabulary, strict=True))
        for p in (old, new)
    )
    spellings: dict[bytes, str] = {}
    for key, spelling in old_words[: old.answer_words] + new_words[: new.answer_words]:
        spellings.setdefault(key, spelling)
    answer_words = len(spellings)
    for key, spelling in old_words + new_words:
        spellings.setdefault(key, spelling)
    changes = {
        "vocabulary": list(spellings.values()),
        "answer_words": answer_words,
        "max_answer_words": max(old.max_answer_words, new.max_answer_words),
        "no_space_before": sorted({*old.no_space_before, *new.no_space_before}),
        "no_space_after": sorted({*old.no_space_after, *new.no_space_after}),
        "capitalize": old.capitalize and new.capitalize,
        "max_supporting": max(old.max_supporting, new.max_supporting),
        "question": old.question if old.question == new.question else None,
    }
    merged = Preprocessor.from_config(old.get_config() | changes)
    old_ids = {key: number for number, (key, _) in enumerate(old_words, 1)}
    return merged, np.array([0] + [old_ids.get(key, -1) for key in spellings])
