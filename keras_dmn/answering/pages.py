"""Stretches of one story, split and indexed, which can be joined without being read again."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_dmn.errors import DataError
from keras_dmn.limits import StoryLimits
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.text import index, ragged, splitting
from keras_dmn.text.annotations import NO_HEAD
from keras_dmn.text.prose import Outline
from keras_dmn.text.words import STORIES, TEXTS, Reading, Words, split_outline


class Page(NamedTuple):
    """The first five have a row for each sentence. The rest describe the story up to this end."""

    typed: tf.Tensor
    headings: tf.Tensor
    opens_paragraph: tf.Tensor
    words: tf.RaggedTensor
    keys: tf.RaggedTensor
    open_headings: tf.Tensor
    sentence_count: tf.Tensor
    byte_count: tf.Tensor
    ends_paragraph: tf.Tensor

    def sentences(self) -> list[str]:
        return [sentence.decode(errors="replace") for sentence in self.typed.numpy()]

    def placed_after(
        self, before: "Page | None", text: bytes | list[bytes], limits: StoryLimits
    ) -> "Page":
        """Returns this page, which was read from `text`, as the one that follows `before`."""
        typed = text if isinstance(text, bytes) else b""
        starts_anew = bool(not before or before.ends_paragraph or _EMPTY_LINE.match(typed))
        ending = typed[len(typed.rstrip()) :]
        ends_paragraph = ending.count(b"\n") > 1 or (starts_anew and not self.sentence_count)
        page = self._replace(ends_paragraph=tf.constant(bool(ends_paragraph)))
        if not before:
            return page

        size, count = (
            self.byte_count + before.byte_count,
            self.sentence_count + before.sentence_count,
        )
        for unit, total, limit in zip(limits._fields, (size, count), limits, strict=True):
            if total > limit:
                raise DataError(f"the story has {total} {unit}, and the limit is {limit}.")
        # Read alone, its first sentence has opened a paragraph.
        opens = self.opens_paragraph & (starts_anew | (tf.range(len(self.typed)) > 0))
        return page._replace(opens_paragraph=opens, sentence_count=count, byte_count=size)

    def followed_by(self, pages: Sequence["Page"]) -> "Page":
        columns = zip(*(page[:_COLUMNS] for page in (self, *pages)), strict=True)
        return Page(*(tf.concat(column, 0) for column in columns), *pages[-1][_COLUMNS:])

    def asked(self, question: tf.Tensor, reading: Reading) -> Words:
        """Returns the story and one question as `split_outline` would, at the question's cost."""
        stand_in = splitting.listed(ragged.one_row(tf.constant(["a"])))
        asked = split_outline(stand_in, question, reading).without_refused()
        story = ragged.one_row(self.words)
        return asked._replace(
            sentences=ragged.one_row(self.typed),
            headings=ragged.one_row(self.headings),
            paragraphs=ragged.one_row(tf.cumsum(tf.cast(self.opens_paragraph, tf.int32))),
            story=story,
            heads=story.with_flat_values(tf.fill(tf.shape(self.words.values), NO_HEAD)),
            has_words=ragged.one_row(tf.ones_like(self.opens_paragraph)),
        )


_COLUMNS = 5
_EMPTY_LINE = re.compile(rb"[ \t\r]*\n")
_COUNT, _FLAG = tf.TensorSpec([], tf.int64), tf.TensorSpec([], tf.bool)
PAGE = Page(
    TEXTS, TEXTS, tf.TensorSpec([None], tf.bool), STORIES, index.KEYS, TEXTS, _COUNT, _COUNT, _FLAG
)


def read_page(outline: Outline, encoder: Encoder) -> tuple[Page, tf.Tensor]:
    """Splits and indexes one text. Also returns why it is refused, or an empty string."""
    words = split_outline(outline, tf.constant(["a"]), encoder.reading)
    typed, paragraphs = words.sentences.values, words.paragraphs.values
    page = Page(
        typed,
        words.headings.values,
        paragraphs != tf.pad(paragraphs, [[1, 0]])[:-1],
        words.story.values,
        encoder.index(words),
        outline.open_headings,
        tf.size(typed, tf.int64),
        tf.reduce_sum(tf.cast(tf.strings.length(typed), tf.int64)),
        tf.constant(False),
    )
    return page, tf.where(tf.size(typed) > 0, words.status[0], "")
