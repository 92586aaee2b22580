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
        sentence_is_accepted = tf.gather(is_accepted, self.sentences.value_rowids())
        return self._replace(
            sentences=ragged.keep(self.sentences, sentence_is_accepted),
            story=ragged.keep(self.story, sentence_is_accepted),
            question=ragged.keep(
                self.question, tf.gather(is_accepted, self.question.value_rowids())
            ),
        )


STORIES = tf.RaggedTensorSpec([None, None], tf.string)
TEXTS = tf.TensorSpec([None], tf.string)


@tf.function(input_signature=[STORIES, TEXTS, TEXTS], autograph=False)
def split_words(story: tf.RaggedTensor, question: tf.Tensor, answer: tf.Tensor) -> Words:
    """Splits stories, given as sentences, and skips any sentence that has no word."""
    story_words = story.with_values(tokenizer.words(story.values))
    has_words = story_words.row_lengths(axis=2) > 0
    story_words = ragged.keep(story_words, has_words.values)
    question_words, answer_tokens = tokenizer.words(question), tokenizer.tokens(answer)

    sentence_count = story_words.row_lengths()
    question_length = question_words.row_lengths()
    status = tf.fill(tf.shape(question), "")
    for subject, size, limit, unit in [
        ("the answer", answer_tokens.row_lengths(), limits.MAX_ANSWER_TOKENS, "tokens"),
        ("the question", question_length, limits.MAX_SENTENCE_WORDS, "words"),
        ("a sentence", longest_sentence(story_words), limits.MAX_SENTENCE_WORDS, "words"),
        ("the story", sentence_count, limits.MAX_STORY_SENTENCES, "sentences"),
        ("the story", tf.reduce_sum(tf.strings.length(story), 1), limits.MAX_TEXT_BYTES, "bytes"),
    ]:
        problem = [f"{subject} has ", tf.as_string(size), f" {unit}, and the limit is {limit}."]
        status = tf.where(size > limit, tf.strings.join(problem), status)
    status = tf.where(question_length == 0, "the question is empty: it has no words.", status)
    status = tf.where(sentence_count == 0, "the story is empty: it has no words.", status)

    sentences = ragged.keep(story, has_words.values)
    return Words(sentences, has_words, story_words, question_words, answer_tokens, status)


def longest_sentence(story: tf.RaggedTensor) -> tf.Tensor:
    """Returns the number of words in each story's longest sentence."""
    return tf.reduce_max(story.row_lengths(axis=2), axis=1)
