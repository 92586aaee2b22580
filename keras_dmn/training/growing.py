"""Gives a trained model the words of new data."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_dmn.layers import WordEmbedding
from keras_dmn.preprocessing.preprocessor import MAX_VOCABULARY, Preprocessor
from keras_dmn.text import tokenizer


def carry_over(source: Any, target: Any, old_ids: np.ndarray) -> None:
    """Copies a model's weights into one with the same layers and a vocabulary from `merged`."""

    def has_vocabulary(layer: keras.Layer, model: Any) -> bool:
        size = model.preprocessor.vocabulary_size
        return isinstance(layer, WordEmbedding) and layer.vocabulary_size == size

    def copy_vectors(before: WordEmbedding, after: WordEmbedding) -> None:
        _copy_vectors(before, after, old_ids, source.recipe.disguises_words)

    for before, after in zip(source.layers, target.layers, strict=True):
        # DMN+ answers with another kind of decoder once answers have several words.
        if len(before.weights) != len(after.weights):
            continue
        _copy_same_shapes(before, after)
        if before is source.decoder:
            if hasattr(before, "said"):
                copy_vectors(before.said, after.said)
            added = after.vocabulary_size - before.vocabulary_size
            classifier = before.classifier.get_weights()
            after.classifier.set_weights([_with_columns(scores, added) for scores in classifier])
        elif has_vocabulary(before, source) and has_vocabulary(after, target):
            copy_vectors(before, after)


def _copy_same_shapes(source: keras.Layer, target: keras.Layer) -> None:
    for before, after in zip(source.weights, target.weights, strict=True):
        if before.shape == after.shape:
            after.assign(before)


def _copy_vectors(
    source: WordEmbedding, target: WordEmbedding, old_ids: np.ndarray, start_unknown: bool
) -> None:
    before, after = source.embeddings.numpy(), target.embeddings.numpy()
    rows = old_ids[: target.vocabulary_size]
    is_old = (rows >= 0) & (rows < source.vocabulary_size)
    if start_unknown:  # The model has learned what to do with unknown words.
        after[:] = before[-1]
    elif source.table_units:  # Pretrained vectors have a scale of their own.
        after *= before.std()
    after[:-1][is_old], after[-1] = before[rows[is_old]], before[-1]
    target.embeddings.assign(after)


def _with_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """A new word starts with the mean score of the old ones, so it displaces no answer."""
    mean = scores[..., 1:].mean(-1, keepdims=True)
    return np.concatenate([scores, mean.repeat(count, -1)], -1)


def merged(
    old: Preprocessor, examples: Any, max_vocabulary: int | None
) -> tuple[Preprocessor, np.ndarray]:
    """Returns `old` with the words of `examples` added, and each of its ids in `old`, or -1."""
    new = Preprocessor.from_data(
        examples,
        max_vocabulary=max_vocabulary or MAX_VOCABULARY,
        keep_punctuation=old.keep_punctuation,
        splitting=old.splitting,
        question=old.question,
    )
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
    odds = dict(zip((key for key, _ in old_words), old.event_odds, strict=False))
    ids = {key: number for number, key in enumerate(spellings, 1)}
    stems = {key: old_words[n - 1][0] for (key, _), n in zip(old_words, old.stems, strict=False)}
    changes = {
        "stems": [ids[stems.get(key, key)] for key in spellings] if stems else [],
        "has_unanswerable": old.has_unanswerable or new.has_unanswerable,
        "event_odds": [odds.get(key, 0.0) for key in spellings] if odds else [],
        "vocabulary": list(spellings.values()),
        "answer_words": answer_words,
        "max_answer_words": max(old.max_answer_words, new.max_answer_words),
        "no_space_before": sorted({*old.no_space_before, *new.no_space_before}),
        "no_space_after": sorted({*old.no_space_after, *new.no_space_after}),
        "capitalize": old.capitalize and new.capitalize,
        "max_supporting": max(old.max_supporting, new.max_supporting),
        "classes": new.classes or old.classes,
        "question": old.question if old.question == new.question else None,
    }
    both = Preprocessor.from_config(old.get_config() | changes)
    old_ids = {key: number for number, (key, _) in enumerate(old_words, 1)}
    return both, np.array([0] + [old_ids.get(key, -1) for key in spellings])
