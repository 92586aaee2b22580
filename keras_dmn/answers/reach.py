"""Counts what a model with a vocabulary can neither read nor say."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.text import index, ragged, tokenizer

_MOST_WORDS = 100_000  # Counting distinct words takes memory for each.
_ADVICE = "`model.grown(examples)` returns a model that knows them, as `train --from` does."


class Reach:
    """Goes over examples, and then says how many of their answers and words are beyond a model.

    Args:
        encoder: The model's encoder.
        table: The vocabulary's lookup table.
        answer_ids: The decoder gives the ids below this.
        max_words: The most words in an answer, or `None` where each word is a tag of its own.
        copies: Whether the decoder can also say any word of the story.
    """

    def __init__(
        self, encoder: Encoder, table: Any, answer_ids: int, max_words: int | None, copies: bool
    ) -> None:
        self._table, self._answer_ids, self._max_words = table, answer_ids, max_words
        self._encoder, self._copies = encoder, copies
        self._answers = self._missed = 0
        self._samples: dict[bytes, None] = {}
        self._unknown: dict[bytes, bytes] = {}

    def add(self, chunk: Chunk) -> None:
        self._add_unknown_words(chunk)
        answer = chunk.numbered.answer
        ids = self._table.lookup(tokenizer.fold(answer.values)).numpy()
        lengths = np.diff(answer.row_splits)
        owners = np.repeat(np.arange(len(chunk)), lengths)
        is_beyond = (ids < 0) | (ids >= self._answer_ids)
        if self._copies and is_beyond.any():
            is_beyond &= ~self._is_in_story(chunk)
        texts = answer.values
        if self._max_words is not None:
            texts, is_long = chunk.columns["answer"], lengths > self._max_words
            is_beyond = is_long | (np.bincount(owners, is_beyond, len(chunk)) > 0)
        self._answers += len(is_beyond)
        self._missed += int(is_beyond.sum())
        if len(self._samples) < 3:
            self._samples |= dict.fromkeys(texts.numpy()[is_beyond])

    def _add_unknown_words(self, chunk: Chunk) -> None:
        if len(self._unknown) == _MOST_WORDS:
            return
        story, question = chunk.story_words, chunk.numbered.question.values
        spellings = tf.concat([story.spellings, question], 0)
        keys, key_numbers = tf.unique(tokenizer.fold(spellings))
        is_unknown = self._table.lookup(keys).numpy()[key_numbers] < 0
        asked = len(story.spellings) + np.arange(len(question))
        if not (is_unknown.take(story.numbers).any() or is_unknown[asked].any()):
            return
        story = story.take(index.window(chunk.numbered, self._encoder.max_sentences).values.numpy())
        read = np.concatenate([story.numbers, asked])
        unknown = read[is_unknown[read]]
        firsts = np.sort(np.unique(key_numbers.numpy()[unknown], return_index=True)[1])
        firsts = unknown[firsts[: _MOST_WORDS - len(self._unknown)]]
        found = (tf.gather(keys, tf.gather(key_numbers, firsts)), tf.gather(spellings, firsts))
        self._unknown.update(zip(*(texts.numpy() for texts in found), strict=True))

    def _is_in_story(self, chunk: Chunk) -> np.ndarray:
        """Whether each word of each answer stands in its story, as the model reads that."""
        inputs = self._encoder.encode(self._encoder.completed(chunk.words)).inputs
        said, told = (
            ragged.owners(ids).numpy() * 2**32 + ids.values.numpy()
            for ids in (inputs["answer"], inputs["story"].merge_dims(1, 2))
        )
        return np.isin(said, told)

    def report(self, is_training: bool) -> None:
        """Warns, or refuses training data from which nothing can be learned."""
        unit = "tags" if self._max_words is None else "answers"
        missed = (
            f"cannot give {self._missed:,} of the {self._answers:,} {unit}, such as "
            f"{_some(self._samples)}"
        )
        if is_training and self._missed == self._answers:
            raise DataError(f"this model {missed}, so it would learn nothing. {_ADVICE}")
        faults = [f"The model {missed}. They count as wrong."] * bool(self._missed)
        if is_training and (count := len(self._unknown)):
            faults.append(
                f"The model does not know {'at least ' * (count == _MOST_WORDS)}{count:,} of the "
                f"data's words, such as {_some(self._unknown.values())}."
            )
        if faults:
            advice = [_ADVICE, "If `max_vocabulary` left them out, raise that."] * is_training
            logging.getLogger("keras_dmn").warning(" ".join(faults + advice))


def _some(texts: Iterable[bytes]) -> str:
    return ", ".join(f"{text.decode(errors='replace')!r:.40}" for text in list(texts)[:3])
