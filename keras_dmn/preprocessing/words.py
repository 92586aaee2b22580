"""Splits examples into words and checks them against the limits, inside the graph."""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn import limits
from keras_dmn.preprocessing import ragged, tokenizer


class Words(NamedTuple):
    """Examples as typed words. `status` says why an example is refused, and is otherwise empty."""

    sentences: tf.RaggedTensor  # (examples, sentences)
    has_words: tf.RaggedTensor  # Which of the given sentences are in `sentences`.
    story: tf.RaggedTensor  # (examples, sentences, words)
    question: tf.RaggedTensor  # (examples, words)
    answer: tf.RaggedTensor  # (examples, tokens)
    status: tf.Tensor

    def without_refused(self) -> "Words":
        """Empties the refused examples, so that one that is too large costs nothing more."""
        is_accepted = self.status == ""
        sentence_is_accepted = tf.gather(is_accepted, ragged.owners(self.sentences))
        return self._replace(
            sentences=ragged.keep(self.sentences, sentence_is_accepted),
            story=ragged.keep(self.story, sentence_is_accepted),
            question=ragged.keep(
                self.question, tf.gather(is_accepted, ragged.owners(self.question))
            ),
        )


STORIES = tf.RaggedTensorSpec([None, None], tf.string)
TEXTS = tf.TensorSpec([None], tf.string)

_SIZES = [
    ("the story", "bytes", limits.MAX_TEXT_BYTES),
    ("the story", "sentences", limits.MAX_STORY_SENTENCES),
    ("a sentence", "words", limits.MAX_SENTENCE_WORDS),
    ("the question", "words", limits.MAX_SENTENCE_WORDS),
    ("the answer", "tokens", limits.MAX_ANSWER_TOKENS),
]


def split_words(
    story: tf.RaggedTensor, question: tf.Tensor, answer: tf.Tensor | None = None
) -> Words:
    """Splits stories, given as sentences, and skips any sentence that has no word."""
    count, sentence_total = tf.size(question), tf.size(story.values)
    found = tokenizer.words(tf.concat([story.values, question], 0))
    has_words = story.with_values(found.row_lengths()[:sentence_total] > 0)
    places = ragged.keep(story.with_values(tf.range(sentence_total)), has_words.values)
    story_words = places.with_values(tf.gather(found, places.values))
    question_words = tf.gather(found, sentence_total + tf.range(count))
    if answer is None:
        no_rows = tf.zeros([count + 1], tf.int64)
        answer_tokens = tf.RaggedTensor.from_row_splits(question[:0], no_rows, validate=False)
    else:
        answer_tokens = tokenizer.tokens(answer)

    sizes = [
        tf.math.unsorted_segment_sum(
            tf.cast(tf.strings.length(story.values), tf.int64), ragged.owners(story), count
        ),
        story_words.row_lengths(),
        longest_sentence(story_words),
        question_words.row_lengths(),
        answer_tokens.row_lengths(),
    ]
    sentences = places.with_values(tf.gather(story.values, places.values))
    return Words(sentences, has_words, story_words, question_words, answer_tokens, _status(sizes))


def _status(sizes: list[tf.Tensor]) -> tf.Tensor:
    """Says that a text is empty, or names the first of `_SIZES` that is past its limit."""
    subjects, units, most = zip(*_SIZES, strict=True)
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
    return tf.where(sizes[1] == 0, "the story is empty: it has no words.", status)


def longest_sentence(story: tf.RaggedTensor) -> tf.Tensor:
    """Returns the number of words in each story's longest sentence."""
    lengths = story.values.row_lengths()
    return tf.math.unsorted_segment_max(lengths, ragged.owners(story), story.nrows())
