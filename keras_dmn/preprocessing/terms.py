"""Finds which terms a question, its story's sentences and their headings share.

A *term* is a word's stem, a pair of neighbouring stems, or a shorter stem, which lets "last" match
"lasted". An *entry* is a term in a paragraph, and a *mention* is an entry in a sentence. Listing
those, in place of a table of sentences against terms, keeps the cost in step with the text.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn.preprocessing.shapes import WORD_BUCKETS
from keras_dmn.text import index, ragged, tokenizer

_OPENING_WORDS = 5  # These stand in for a heading that a paragraph lacks.
_STEM, _PAIR, _SHORT = range(3)
_QUESTION, _HEADING, _SENTENCE = range(3)
_MIXER = 1_000_003


class _Uses(NamedTuple):
    """Vectors with an entry for each use of a term, in the order of the examples."""

    key: tf.Tensor
    form: tf.Tensor  # `_STEM`, `_PAIR` or `_SHORT`.
    words: tf.Tensor  # (uses, 2), the buckets in which its first and last word are counted.
    is_name: tf.Tensor
    source: tf.Tensor  # `_QUESTION`, `_HEADING` or `_SENTENCE`.
    example: tf.Tensor
    paragraph: tf.Tensor  # Among all the examples', or -1 for a question.
    sentence: tf.Tensor  # Among all the examples', or -1 outside a sentence.

    def where(self, is_kept: tf.Tensor) -> "_Uses":
        places = tf.where(is_kept)[:, 0]
        return _Uses(*(tf.gather(column, places) for column in self))


def find_terms(
    story: tf.RaggedTensor, headings: tf.Tensor, paragraphs: tf.Tensor, question: tf.RaggedTensor
) -> dict[str, tf.RaggedTensor]:
    """Returns what `EvidenceMemory` takes, with a row for each example. Numbers count from 1.

    Args:
        story: The typed words, as `(examples, sentences, words)`.
        headings: Each sentence's heading, in one vector for all the examples.
        paragraphs: Each sentence's paragraph, in the same way. They count up from 0.
        question: The typed words, as `(examples, words)`.
    """
    count = story.nrows(tf.int32)
    owners = tf.cast(ragged.owners(story), tf.int32)
    openers = tf.where(index.changes(paragraphs))[:, 0]
    uses = _read(story.values, owners, headings, paragraphs, openers, question)

    # Only a term that is asked about, or that can lead from one sentence to another, is kept.
    _, term = _distinct(uses.key * _MIXER + tf.cast(uses.example, tf.int64))
    is_asked = _any(uses.source == _QUESTION, term)
    recurs = tf.math.bincount(term) > 1
    uses = uses.where(tf.gather(is_asked, term) | (tf.gather(recurs, term) & (uses.form != _SHORT)))

    term_uses, term = _distinct(uses.key * _MIXER + tf.cast(uses.example, tf.int64))
    is_in_story = uses.source != _QUESTION
    told, told_term = uses.where(is_in_story), tf.boolean_mask(term, is_in_story)
    entry_uses, entry = _distinct(_pair(told.paragraph, told_term))
    is_in_sentence = told.source == _SENTENCE
    said, said_entry = told.where(is_in_sentence), tf.boolean_mask(entry, is_in_sentence)
    mention_uses, _ = _distinct(_pair(said.sentence, said_entry))

    def by_example(examples: tf.Tensor, *columns: tf.Tensor) -> tf.RaggedTensor:
        splits = tf.searchsorted(examples, tf.range(count + 1), out_type=tf.int64)
        values = tf.stack(columns, 1) if len(columns) > 1 else columns[0]
        return tf.RaggedTensor.from_row_splits(values, splits, validate=False)

    def own_numbers(examples: tf.Tensor) -> tf.Tensor:
        return tf.range(tf.size(examples)) + 1 - tf.searchsorted(examples, examples)

    term_owners = tf.gather(uses.example, term_uses)
    entry_owners, entry_term = (tf.gather(x, entry_uses) for x in (told.example, told_term))
    mention_sentence, mention_entry = (
        tf.gather(x, mention_uses) for x in (said.sentence, said_entry)
    )
    mention_term = tf.gather(entry_term, mention_entry)
    paragraph_numbers = own_numbers(tf.gather(owners, openers))

    size = tf.size(term_uses)
    in_paragraphs, in_sentences = (
        tf.cast(tf.math.bincount(x, minlength=size), tf.float32) for x in (entry_term, mention_term)
    )
    sentence_counts = tf.cast(tf.gather(story.row_lengths(), term_owners), tf.float32)
    form = tf.gather(uses.form, term_uses)
    features = [
        form == _PAIR,
        form == _SHORT,
        _any(uses.is_name & is_in_story, term),
        1 / tf.maximum(in_paragraphs, 1),
        tf.math.log1p(in_paragraphs) / 2,
        tf.math.log((sentence_counts + 1) / (in_sentences + 0.5)) / 4,
        _any(~is_in_story, term),  # The memory takes this column, the last, for "is asked".
    ]
    latest = tf.math.unsorted_segment_max(mention_sentence, mention_term, size)
    return {
        "facts": story.with_values(_describe(story, headings, paragraphs, openers)),
        "paragraphs": story.with_values(tf.gather(paragraph_numbers, paragraphs)),
        "terms": by_example(term_owners, *(tf.cast(column, tf.float32) for column in features)),
        "term_words": by_example(term_owners, tf.gather(uses.words, term_uses)),
        "entries": by_example(
            entry_owners,
            tf.gather(paragraph_numbers, tf.gather(told.paragraph, entry_uses)),
            tf.gather(own_numbers(term_owners), entry_term),
            tf.cast(_any(~is_in_sentence, entry), tf.int32),
        ),
        "mentions": by_example(
            tf.gather(owners, mention_sentence),
            tf.gather(own_numbers(owners), mention_sentence),
            tf.gather(own_numbers(entry_owners), mention_entry),
            tf.cast(tf.gather(latest, mention_term) == mention_sentence, tf.int32),
        ),
    }


def word_buckets(typed: tf.Tensor) -> tf.Tensor:
    """Returns the buckets in which each word's stem and shorter stem are counted, side by side."""
    return _buckets(index.stem_keys(typed))


def _buckets(keys: tf.Tensor) -> tf.Tensor:
    return tf.cast(keys % WORD_BUCKETS, tf.int32)


def _read(
    sentences: tf.RaggedTensor,
    owners: tf.Tensor,
    headings: tf.Tensor,
    paragraphs: tf.Tensor,
    openers: tf.Tensor,
    question: tf.RaggedTensor,
) -> _Uses:
    """Lists every use of a term, in questions, headings and sentences alike."""
    titles = tokenizer.words(tf.gather(headings, openers))
    starts, ends = (tf.gather(x, openers) for x in (sentences.row_starts(), sentences.row_limits()))
    counts = _OPENING_WORDS * tf.cast(titles.row_lengths() == 0, tf.int64)
    openings = tf.ragged.range(starts, tf.minimum(starts + counts, ends))
    openings = openings.with_values(tf.gather(sentences.values, openings.values))
    texts = [question, ragged.side_by_side(titles, openings), sentences]
    numbers = [tf.range(text.nrows(tf.int32)) for text in texts]
    nowhere = [tf.fill(tf.shape(n), -1) for n in numbers]
    columns = [
        [tf.fill(tf.shape(n), source) for source, n in enumerate(numbers)],
        [numbers[_QUESTION], tf.gather(owners, openers), owners],
        [nowhere[_QUESTION], numbers[_HEADING], paragraphs],
        [nowhere[_QUESTION], nowhere[_HEADING], numbers[_SENTENCE]],
    ]
    columns = [tf.concat(column, 0) for column in columns]
    order = tf.argsort(columns[1], stable=True)
    rows = tf.gather(tf.concat(texts, 0), order)

    row, (stem, short) = ragged.owners(rows), tf.unstack(index.stem_keys(rows.values), 2, 1)
    follows = ~index.changes(row)
    is_name = follows & tf.strings.regex_full_match(rows.values, r"[\p{Lu}\p{N}]\C*")
    before = tf.roll(stem, 1, 0)

    def forms(*values: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.stack(values, 1), [-1])

    uses = _Uses(
        forms(stem, before * _MIXER + stem, short),
        tf.tile([_STEM, _PAIR, _SHORT], tf.shape(row)),
        _buckets(tf.stack([forms(stem, before, short), forms(stem, stem, short)], 1)),
        forms(is_name, is_name & (tf.roll(is_name, 1, 0) | ~tf.roll(follows, 1, 0)), is_name),
        *(tf.gather(tf.gather(column, order), forms(row, row, row)) for column in columns),
    )
    return uses.where((uses.form != _PAIR) | forms(follows, follows, follows))


def _describe(
    story: tf.RaggedTensor, headings: tf.Tensor, paragraphs: tf.Tensor, openers: tf.Tensor
) -> tf.Tensor:
    """Says where each sentence stands, and how long it, its paragraph and its story are."""
    place = tf.range(tf.size(paragraphs, tf.int64)) - tf.gather(openers, paragraphs)

    def scaled(counts: tf.Tensor) -> tf.Tensor:
        return tf.math.log1p(tf.cast(counts, tf.float32)) / 3

    columns = [
        place == 0,
        place == 1,
        scaled(place),
        scaled(tf.gather(tf.math.bincount(paragraphs), paragraphs)),
        scaled(story.values.row_lengths()),
        scaled(tf.minimum(tf.gather(story.row_lengths(), ragged.owners(story)), 64)),
        headings != "",
    ]
    return tf.stack([tf.cast(column, tf.float32) for column in columns], 1)


def _distinct(keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Numbers the distinct keys as they first appear. Returns where, and each key's number."""
    found, numbers = tf.unique(keys)
    return tf.math.unsorted_segment_min(tf.range(tf.size(keys)), numbers, tf.size(found)), numbers


def _pair(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.cast(first, tf.int64) * 2**31 + tf.cast(second, tf.int64)


def _any(flags: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    return tf.math.bincount(groups, tf.cast(flags, tf.int32)) > 0
