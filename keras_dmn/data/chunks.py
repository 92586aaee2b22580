"""Splits tables of examples into words, and refuses those that cannot be used."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.columns import Columns
from keras_dmn.data.optional_fields import PER_SENTENCE, WAY_ROUND
from keras_dmn.data.prefetching import ahead
from keras_dmn.data.records import ANNOTATIONS, error_at
from keras_dmn.data.tables import Examples, Table, tables
from keras_dmn.errors import DataError
from keras_dmn.limits import StoryLimits
from keras_dmn.text import numbered, ragged, splitting, tokenizer
from keras_dmn.text.annotations import Annotations
from keras_dmn.text.graphs import traced_after
from keras_dmn.text.numbered import Numbered
from keras_dmn.text.words import NUMBERS, TEXTS, Reading, Words, split_words

EAGER_CHUNKS = 16  # For no more than these, a graph would not repay its tracing.


@dataclass(frozen=True)
class Chunk(Table):
    """A checked table, with its words and without the sentences that have none."""

    # Some parts of `numbered` have places in the `spellings` of their name, in place of strings.
    numbered: Words
    spellings: dict[str, tf.Tensor]

    @functools.cached_property
    def words(self) -> Words:
        typed = {
            name: tf.ragged.map_flat_values(tf.gather, spellings, getattr(self.numbered, name))
            for name, spellings in self.spellings.items()
        }
        return self.numbered._replace(**typed)

    @property
    def is_tagged(self) -> np.ndarray:
        """Whether each example's answer is a tag for each of its words."""
        if "tags" not in self.columns:
            return np.zeros(len(self), bool)
        return self.columns["tags"].merge_dims(1, 2).row_lengths().numpy() > 0

    @property
    def story_words(self) -> Numbered:
        """Has a row for each sentence of all the stories."""
        return numbered.from_rows(self.spellings["story"], self.numbered.story.values)

    def refuse(self, is_bad: Any, cause: str) -> None:
        """Raises an error that names the first example that `is_bad` marks, if there is one."""
        for row in np.flatnonzero(is_bad):
            raise error_at(self.places[row], cause)


def chunks(
    examples: Any,
    require_answers: bool = False,
    reading: Reading = Reading(),  # noqa: B008  It cannot be changed.
    question: str | None = None,
) -> Iterator[Chunk]:
    """Reads and checks anything that `tables` takes, in order."""
    found: Iterator[Chunk] = (
        checked(table, require_answers, reading) for table in tables(examples, question)
    )
    if isinstance(examples, Examples) and examples.reads_ahead:
        found = ahead(found)
    if (first := next(found, None)) is None:
        raise DataError("the data has no examples.")
    return itertools.chain([first], found)


def _split(table: Table, reading: Reading) -> tuple[Words, dict[str, tf.Tensor]]:
    """Returns what a `Chunk` has as `numbered` and `spellings`."""
    columns = table.columns
    if "words" in columns:
        return _split_annotated(columns, reading)
    story, headings = (columns.numbered(name) for name in ("story", "sentence_headings"))
    if reading.keep_punctuation and reading.convention != tokenizer.Convention():
        found = numbered.of(tokenizer.tokens(story.spellings, reading.convention))
        found = found.take(story.numbers)
    else:
        found = table.tokens or numbered.tokens(story)
        found = found if reading.keep_punctuation else found.without_punctuation()
    words = _split_numbers(reading.limits)(
        found.rows(),
        tf.gather(tf.strings.length(story.spellings), story.numbers),
        story.rows(),
        headings.rows(),
        *(columns[name] for name in ("sentence_paragraphs", "question", "answer")),
    )
    parts = {"story": found, "sentences": story, "headings": headings}
    return words, {name: part.spellings for name, part in parts.items()}


@functools.cache
def _split_numbers(limits: StoryLimits) -> Callable[..., Words]:
    def split(found: tf.RaggedTensor, sizes: tf.Tensor, *texts: Any) -> Words:
        options: Any = {"reading": Reading(limits=limits), "measured": (found, sizes)}
        return split_words(*texts, **options)

    signature = [NUMBERS, tf.TensorSpec([None], tf.int32), NUMBERS, NUMBERS, NUMBERS, TEXTS, TEXTS]
    return traced_after(EAGER_CHUNKS, split, *signature)


def _split_annotated(columns: Columns, reading: Reading) -> tuple[Words, dict[str, tf.Tensor]]:
    texts = [columns[name] for name in ("story", *PER_SENTENCE, "question", "answer")]
    given = Annotations(*(columns[name].values for name in ANNOTATIONS))
    words, spellings = functools.partial(split_words, reading=reading, given=given)(*texts), {}
    for name in ("story", "sentences", "headings"):
        spellings[name], numbers = tf.unique(getattr(words, name).flat_values)
        words = words._replace(**{name: getattr(words, name).with_flat_values(numbers)})
    return words, spellings


def _split_again(table: Table, rule: str) -> Table:
    """Splits each story that was typed as one text by `rule`. Any other keeps its sentences."""
    columns = table.columns
    # A table's stories are split plainly already.
    if rule == "plain" or not tf.reduce_any(is_typed := columns["story_text"] != ""):
        return table
    texts, numbers = tf.unique(columns["story_text"])
    outline, count = splitting.RULES[rule](texts), tf.size(numbers)
    rows = tf.where(is_typed, count + numbers, tf.range(count))
    found = {
        "story": outline.sentences,
        "sentence_headings": outline.headings,
        "sentence_paragraphs": outline.paragraph_numbers(),
    }
    changed = {k: tf.gather(tf.concat([columns[k], new], 0), rows) for k, new in found.items()}
    for name in columns.keys() & ANNOTATIONS:  # A story that is a text has none of these.
        blank = tf.RaggedTensor.from_row_lengths(
            columns[name].flat_values[:0], tf.zeros_like(outline.sentences.values, tf.int64)
        )
        both = tf.concat([columns[name], outline.sentences.with_values(blank)], 0)
        changed[name] = tf.gather(both, rows)
    return Table(columns | changed, table.places, table.is_part)


def checked(table: Table, require_answers: bool, reading: Reading) -> Chunk:
    table = _split_again(table, reading.splitting)
    columns, (words, spellings) = table.columns, _split(table, reading)
    status = _status(table, words, require_answers)
    for row in np.flatnonzero(status != b""):
        raise error_at(table.places[row], status[row].decode())

    has_words = words.has_words
    if not has_words.values.numpy().all():
        aligned = [name for name in (*ANNOTATIONS, "sentence_paragraphs") if name in columns]
        columns = columns | {name: ragged.keep(columns[name], has_words.values) for name in aligned}
        for name, part in {"story": "sentences", "sentence_headings": "headings"}.items():
            columns[name] = numbered.from_rows(spellings[part], getattr(words, part))
        columns["supporting"] = _renumbered(tf.cast(columns["supporting"], tf.int64), has_words)
    columns = columns | {"supporting": tf.cast(columns["supporting"], tf.int32)}
    return Chunk(columns, table.places, table.is_part, words, spellings)


def _status(table: Table, words: Words, require_answers: bool) -> np.ndarray:
    """Says why each example cannot be used. Of several causes, the last here is named."""
    columns, status = table.columns, np.full(len(table), b"", object)
    supporting, answerable = columns["supporting"].values.numpy(), columns["answerable"].numpy()
    sentence_counts = np.diff(columns.splits("story"))
    owners = np.repeat(np.arange(len(table)), _lengths(columns["supporting"]))
    status[owners[(supporting < 0) | (supporting >= sentence_counts[owners])]] = (
        b'"supporting" names a sentence that the story does not have. Indices count from 0.'
    )
    has_answer = _lengths(words.answer) > 0
    status[~answerable & (has_answer | (_lengths(columns["other_answers"]) > 0))] = (
        f'"answerable" is false, but the example has an answer. {WAY_ROUND}'.encode()
    )
    if require_answers:
        status[answerable & ~has_answer] = b"the example has no answer."
    return np.where((own := words.status.numpy()) == b"", status, own)


def _lengths(rows: tf.RaggedTensor) -> np.ndarray:
    return np.diff(rows.row_splits.numpy())


def _renumbered(supporting: tf.RaggedTensor, has_words: tf.RaggedTensor) -> tf.RaggedTensor:
    """Sentences without words are gone, so the indices of those after them move down."""
    kept_before = tf.cumsum(tf.cast(has_words.values, tf.int32), exclusive=True)
    story_starts = tf.gather(has_words.row_starts(), ragged.owners(supporting))
    places = story_starts + supporting.values
    moved = tf.gather(kept_before, places) - tf.gather(kept_before, story_starts)
    return ragged.keep(supporting.with_values(moved), tf.gather(has_words.values, places))
