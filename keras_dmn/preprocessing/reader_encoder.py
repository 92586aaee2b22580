"""The encoder of a model that hands its evidence to a pretrained reader."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.preprocessing.batching import EncodedExamples
from keras_dmn.preprocessing.encoder import Encoded
from keras_dmn.preprocessing.prose_encoder import ProseEncoder
from keras_dmn.spans import choice_unit
from keras_dmn.text import index, ragged
from keras_dmn.text.words import Words

# A reader's cost hardly falls with the story's size, so a batch counts each as at least this large.
_LEAST_WORDS = 512


class ReaderEncoder(ProseEncoder):
    """Also gives the question as the reader's `prompt`, and the story as its `tokens`.

    Both hold ids plus 1, so that 0 is padding. `keras_dmn.spans` describes a row of `tokens`.

    Args:
        splitting: The name of the rule by which a text becomes sentences.
        max_sentences: How many of a story's last sentences are read, or `None` for all.
        tokenizer: The reader's `SubwordTokenizer`.
        choices: The answers that need not stand in the story. They go before it.
        prompt_tokens: The most tokens that the reader has room for before the passage.
    """

    def __init__(
        self,
        splitting: str,
        max_sentences: int | None,
        tokenizer: Callable[..., Any],
        choices: Sequence[str],
        prompt_tokens: int,
    ) -> None:
        super().__init__(splitting, max_sentences, choices)
        self.resources = self._tokenizer = tokenizer
        self._prompt_tokens = prompt_tokens

    def sizes(self, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        lengths, widths = super().sizes(words)
        return lengths, tf.maximum(widths, _LEAST_WORDS // tf.maximum(lengths, 1))

    def _for_reader(self, encoded: Encoded, headings: tf.RaggedTensor, words: Words) -> Encoded:
        prompt, status = self._prompt(tf.where(words.status == "", words.asked, ""))
        tokens, lengths = self._tokens(encoded.facts, headings)
        inputs = encoded.inputs | {"prompt": prompt, "tokens": tokens, "lengths": lengths}
        return encoded._replace(inputs=inputs, status=tf.where(status == "", words.status, status))

    def _prompt(self, questions: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        tokenizer: Any = self._tokenizer
        ids = tokenizer(tf.strings.strip(questions)).ids
        room = self._prompt_tokens - len(tokenizer.opening) - len(tokenizer.separator)
        lengths = ids.row_lengths()
        refusal = f" of the reader's tokens, and the limit is {room}."
        status = tf.where(lengths > room, "the question has " + tf.as_string(lengths) + refusal, "")
        ids = ragged.keep(ids, tf.gather(lengths <= room, ragged.owners(ids)))
        opening, separator = (
            _repeated(tf.constant(marks), ids) for marks in (tokenizer.opening, tokenizer.separator)
        )
        prompt = ragged.side_by_side(ragged.side_by_side(opening, ids), separator)
        return prompt.with_values(prompt.values + 1), status

    def _tokens(
        self, sentences: tf.RaggedTensor, headings: tf.RaggedTensor
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Returns the rows of `tokens`, and how many each sentence has."""
        owners = ragged.owners(sentences)
        starts = tf.gather(sentences.row_starts(), owners)
        units = tf.cast(tf.range(tf.size(owners, tf.int64)) - starts, tf.int32) + 1
        opens_section = index.changes(headings.values) | (units == 1)
        sections = tf.cumsum(tf.cast(opens_section, tf.int32))
        sections -= tf.gather(sections, starts) - 1
        titles = tf.where(opens_section & (headings.values != ""), headings.values + ":", "")

        def in_order(first: list[Any], title: tf.Tensor, sentence: tf.Tensor) -> tf.RaggedTensor:
            pairs = tf.reshape(tf.stack([title, sentence], 1), [-1])
            rows = tf.RaggedTensor.from_row_splits(pairs, 2 * sentences.row_splits, validate=False)
            return ragged.side_by_side(_repeated(tf.constant(first, pairs.dtype), rows), rows)

        choices = [*self._choices, "."] if self._choices else []
        choice_units = [*map(choice_unit, range(len(self._choices))), 0][: len(choices)]
        texts = in_order(choices, titles, sentences.values)
        units = in_order(choice_units, 0 * units, units).values
        sections = in_order([0] * len(choices), sections, sections).values

        found = self._tokenizer(texts.values, after_space=True)
        text_of = ragged.owners(found.ids)
        columns = [
            found.ids.values + 1,
            tf.gather(units, text_of),
            tf.gather(sections, text_of),
            found.starts.values,
            found.ends.values,
        ]
        splits = tf.gather(found.ids.row_splits, texts.row_splits)
        tokens = tf.RaggedTensor.from_row_splits(tf.stack(columns, 1), splits, validate=False)
        # A tokenizer may make a token of the space before an empty text.
        tokens = ragged.keep(tokens, tf.gather(texts.values != "", text_of))
        lengths = tf.boolean_mask(tf.cast(found.ids.row_lengths(), tf.int32), units > 0)
        return tokens, sentences.with_values(lengths)

    def _without_target(self, pool: EncodedExamples) -> np.ndarray:
        return pool.rows["answer"].lengths == 0


def _repeated(row: tf.Tensor, like: tf.RaggedTensor) -> tf.RaggedTensor:
    """Returns `row` once for each row of `like`."""
    splits = tf.range(like.nrows() + 1) * row.shape[0]
    return tf.RaggedTensor.from_row_splits(tf.tile(row, [like.nrows()]), splits, validate=False)
