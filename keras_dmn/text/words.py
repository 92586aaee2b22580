"""Splits examples into words and checks them against the limits, inside the graph."""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn import limits
from keras_dmn.limits import StoryLimits
from keras_dmn.text import ragged, tokenizer
from keras_dmn.text.annotations import NO_HEAD, Annotations, annotate
from keras_dmn.text.prose import Outline

EMPTY_STORY = "the story is empty: it has no words."
_BY_SENTENCE = ("sentences", "headings", "paragraphs", "story", "heads")


class Reading(NamedTuple):
    """How a model reads text."""

    keep_punctuation: bool = False  # Whether a story's punctuation marks are words.
    splitting: str = "plain"  # The name of the rule by which a text becomes sentences.
    limits: StoryLimits = limits.STORIES
    convention: tokenizer.Convention = tokenizer.Convention()  # It applies where marks are kept.


class Words(NamedTuple):
    """Examples as typed words. `status` says why an example is refused, and is otherwise empty."""

    sentences: tf.RaggedTensor  # (examples, sentences)
    headings: tf.RaggedTensor  # The same shape.
    paragraphs: tf.RaggedTensor  # The same shape. The number changes where a paragraph starts.
    has_words: tf.RaggedTensor  # Which of the given sentences are in `sentences`.
    story: tf.RaggedTensor  # (examples, sentences, words)
    heads: tf.RaggedTensor  # The same, with `NO_HEAD` throughout a sentence that has no tree.
    asked: tf.Tensor  # The questions as typed.
    question: tf.RaggedTensor  # (examples, words)
    answer: tf.RaggedTensor  # (examples, tokens), which are the tags where an example has those.
    status: tf.Tensor

    def take(self, rows: tf.Tensor) -> "Words":
        return Words(*(tf.gather(part, rows) for part in self))

    def with_sentences(self, rows: tf.RaggedTensor) -> "Words":
        """Keeps each example's `rows`, which number the sentences of all the stories."""
        parts = {name: getattr(self, name).values for name in _BY_SENTENCE}
        return self._replace(
            **{name: rows.with_values(tf.gather(part, rows.values)) for name, part in parts.items()}
        )

    def without_refused(self) -> "Words":
        """Empties the refused examples, so that one that is too large costs nothing more."""
        is_accepted = self.status == ""
        sentence_is_accepted = tf.gather(is_accepted, ragged.owners(self.sentences))
        return self._replace(
            **{
                name: ragged.keep(getattr(self, name), sentence_is_accepted)
                for name in _BY_SENTENCE
            },
            question=ragged.keep(
                self.question, tf.gather(is_accepted, ragged.owners(self.question))
            ),
        )


STORIES = tf.RaggedTensorSpec([None, None], tf.string)
TEXTS = tf.TensorSpec([None], tf.string)
WORDS = Words(
    sentences=STORIES,
    headings=STORIES,
    paragraphs=tf.RaggedTensorSpec([None, None], tf.int32),
    has_words=tf.RaggedTensorSpec([None, None], tf.bool),
    story=tf.RaggedTensorSpec([None, None, None], tf.string),
    heads=tf.RaggedTensorSpec([None, None, None], tf.int32),
    asked=TEXTS,
    question=STORIES,
    answer=STORIES,
    status=TEXTS,
)
NUMBERS = tf.RaggedTensorSpec([None, None], tf.int32)
NUMBERED_WORDS = WORDS._replace(sentences=NUMBERS, headings=NUMBERS, story=WORDS.heads)


def split_outline(
    outline: Outline, question: tf.Tensor, reading: Reading, given: Annotations | None = None
) -> Words:
    """Does what `split_words` does, for stories whose answers are not known."""
    paragraphs = outline.paragraph_numbers()
    return split_words(
        outline.sentences, outline.headings, paragraphs, question, None, reading, given
    )


def split_words(
    story: tf.RaggedTensor,
    headings: tf.RaggedTensor,
    paragraphs: tf.RaggedTensor,
    question: tf.Tensor,
    answer: tf.Tensor | None,
    reading: Reading,
    given: Annotations | None = None,
    measured: tuple[tf.RaggedTensor, tf.Tensor] | None = None,
) -> Words:
    """Splits stories, given as sentences, and skips any sentence that has no word.

    `measured` has each sentence's words and its size in bytes, if the caller knows them. Numbers
    may then stand for the sentences, the headings and the words.
    """
    keep_punctuation, count = reading.keep_punctuation, tf.size(question)
    question_words = tokenizer.words(question)
    found, sentence_bytes = measured or (None, tf.strings.length(story.values))
    if given is not None:
        annotated, faults = annotate(story.values, given, keep_punctuation)
        found = annotated.words
    elif found is None and keep_punctuation:
        found = tokenizer.tokens(story.values, reading.convention)
    elif found is None:
        found = tokenizer.words(story.values)

    has_words = story.with_values(found.row_lengths() > 0)
    places = ragged.keep(story.with_values(tf.range(tf.size(story.values))), has_words.values)

    kept_and_end = tf.concat([places.values, [tf.size(story.values)]], 0)

    def of_kept_sentences(rows: tf.Tensor | tf.RaggedTensor) -> tf.RaggedTensor:
        if isinstance(rows, tf.RaggedTensor):  # Only empty rows go, so no word has to move.
            splits = tf.gather(rows.row_splits, kept_and_end)
            return places.with_values(
                tf.RaggedTensor.from_row_splits(rows.values, splits, validate=False)
            )
        return places.with_values(tf.gather(rows, places.values))

    story_words = of_kept_sentences(found)
    if answer is None:
        no_rows = tf.zeros([count + 1], tf.int64)
        answer_tokens = tf.RaggedTensor.from_row_splits(question[:0], no_rows, validate=False)
    else:
        answer_tokens = tokenizer.tokens(answer)
    sizes = [
        tf.math.unsorted_segment_sum(
            tf.cast(sentence_bytes, tf.int64), ragged.owners(story), count
        ),
        story_words.row_lengths(),
        longest_sentence(story_words),
        question_words.row_lengths(),
        answer_tokens.row_lengths(),
    ]

    if given is None:
        heads = story_words.with_flat_values(tf.fill(tf.shape(story_words.flat_values), NO_HEAD))
        status = _status(sizes, reading.limits)
    else:
        heads = of_kept_sentences(annotated.heads)
        tags = of_kept_sentences(annotated.tags).merge_dims(1, 2)
        is_tagged = tf.reduce_any(tags != "", 1)
        rows = tf.range(count) + count * tf.cast(is_tagged, tf.int32)
        answer_tokens = tf.gather(tf.concat([answer_tokens, tags], 0), rows)
        status = _status(
            [*sizes[:-1], tf.where(is_tagged, tf.zeros_like(sizes[-1]), sizes[-1])], reading.limits
        )
        status = tf.where(status == "", _first_fault(story.with_values(faults)), status)
    return Words(
        sentences=of_kept_sentences(story.values),
        headings=of_kept_sentences(headings.values),
        paragraphs=of_kept_sentences(paragraphs.values),
        has_words=has_words,
        story=story_words,
        heads=heads,
        asked=question,
        question=question_words,
        answer=answer_tokens,
        status=status,
    )


def _first_fault(faults: tf.RaggedTensor) -> tf.Tensor:
    return ragged.padded(ragged.keep(faults, faults.values != ""))[:, 0]


def _status(sizes: list[tf.Tensor], story_limits: StoryLimits) -> tf.Tensor:
    """Says that a text is empty, or names the first of `sizes` that is past its limit."""
    subjects, units, most = zip(
        ("the story", "bytes", story_limits.bytes),
        ("the story", "sentences", story_limits.sentences),
        ("a sentence", "words", limits.MAX_SENTENCE_WORDS),
        ("the question", "words", limits.MAX_SENTENCE_WORDS),
        ("the answer", "tokens", limits.MAX_ANSWER_TOKENS),
        strict=True,
    )
    table = tf.stack(sizes, 1)
    is_over = table > tf.constant(most, tf.int64)
    first = tf.argmax(is_over, 1)
    endings = [
        f" {unit}, and the limit is {limit}." for unit, limit in zip(units, most, strict=True)
    ]
    size = tf.as_string(tf.gather(table, first, batch_dims=1))
    problem = tf.strings.join(
        [tf.gather(subjects, first), " has ", size, tf.gather(endings, first)]
    )
    status = tf.where(tf.reduce_any(is_over, 1), problem, "")
    status = tf.where(sizes[3] == 0, "the question is empty: it has no words.", status)
    return tf.where(sizes[1] == 0, EMPTY_STORY, status)


def longest_sentence(story: tf.RaggedTensor) -> tf.Tensor:
    """Returns the number of words in each story's longest sentence."""
    lengths = story.values.row_lengths()
    return tf.math.unsorted_segment_max(lengths, ragged.owners(story), story.nrows())
