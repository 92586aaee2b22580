"""Text to ids and back."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf

from keras_dmn import arguments
from keras_dmn.data.chunks import chunks
from keras_dmn.preprocessing import ragged, tokenizer
from keras_dmn.preprocessing.batching import EncodedExamples, Rows, batch_dataset
from keras_dmn.preprocessing.vocabulary import learn_vocabulary
from keras_dmn.preprocessing.words import Words

_NO_SPACE = "\x01"  # A control character, which no token can contain.


class Ids(NamedTuple):
    """Examples as ragged ids. Id `vocabulary_size + n` is spelled `unknown_spellings[n]`."""

    story: tf.RaggedTensor
    question: tf.RaggedTensor
    answer: tf.RaggedTensor
    unknown_spellings: tf.Tensor
    unknown_counts: tf.Tensor  # Distinct unknown words in each story and its question.


@keras.saving.register_keras_serializable(package="keras_dmn")
class Preprocessor:
    """Turns examples into batches of ids, and ids into text. A model saves it with its weights.

    Id 0 is padding, and ids from 1 to `vocabulary_size - 1` are the words of `vocabulary`. Each
    distinct unknown word of an example gets an id of its own from `vocabulary_size` up.

    Example:

        preprocessor = keras_dmn.Preprocessor.from_data(train)
        batches = preprocessor.batches(train, batch_size=32)

    Args:
        vocabulary: The known words, as answers spell them. Matching ignores letter case.
        answer_words: How many of the first words in `vocabulary` occur in answers. A model scores
            only these, so a large vocabulary does not slow its output down. Defaults to all.
        max_answer_words: The most tokens that an answer has.
        no_space_before: Punctuation that answers join to the token before it.
        no_space_after: Punctuation that answers join to the token after it.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        answer_words: int | None = None,
        max_answer_words: int = 1,
        no_space_before: Sequence[str] = (),
        no_space_after: Sequence[str] = (),
    ) -> None:
        self.vocabulary = tuple(vocabulary)
        if answer_words is None:
            answer_words = len(self.vocabulary)
        self.answer_words = arguments.positive("answer_words", answer_words)
        self.max_answer_words = arguments.positive("max_answer_words", max_answer_words)
        self.no_space_before = tuple(no_space_before)
        self.no_space_after = tuple(no_space_after)

        folded = tokenizer.fold(tf.constant(self.vocabulary))
        if len(set(folded.numpy())) < len(self.vocabulary):
            raise ValueError("`vocabulary` must not have a word twice, in any letter case.")
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(folded, tf.range(1, self.vocabulary_size)), -1
        )

    @classmethod
    def from_data(cls, examples: Any) -> Self:
        """Learns the vocabulary of `examples`, which should be training data only."""
        return cls(**learn_vocabulary(chunks(examples, require_answers=True)))

    @property
    def vocabulary_size(self) -> int:
        """The number of known ids, with padding."""
        return len(self.vocabulary) + 1

    def batches(
        self, examples: Any, batch_size: int = 128, max_sentences: int | None = None
    ) -> tf.data.Dataset:
        """Returns the examples in order, as padded batches for a model's `fit` or `predict`.

        A batch has `story` (batch, sentences, words), `question` (batch, words), `answer` (batch,
        words) and `task` (batch). With `max_sentences`, only the end of a longer story is kept.
        """
        encoded = self.encode_all(examples, max_sentences, require_answers=False)
        starts = range(0, len(encoded), arguments.positive("batch_size", batch_size))
        rows = np.split(np.arange(len(encoded)), starts[1:])
        return batch_dataset(lambda: map(encoded.batch, rows), len(rows))

    def decode(self, ids: Any, unknown_spellings: Any = ()) -> tf.Tensor:
        """Returns a string for each row of padded `ids`."""
        unknown_spellings = tf.convert_to_tensor(unknown_spellings, tf.string)
        spellings = tf.concat([self._spellings, unknown_spellings], 0)
        text = tf.strings.reduce_join(tf.gather(spellings, ids), axis=-1, separator=" ")
        text = tf.strings.regex_replace(text, rf"[{tokenizer.UNSPACED}]\p{{M}}*", rf"\0{_NO_SPACE}")
        text = tf.strings.regex_replace(text, rf" ([{tokenizer.UNSPACED}])", r"\1")
        return tf.strings.regex_replace(text, f"[ {_NO_SPACE}]*{_NO_SPACE} ?| +$", "")

    @functools.cached_property
    def _spellings(self) -> list[str]:
        return [""] + [
            _NO_SPACE * (word in self.no_space_before)
            + word
            + _NO_SPACE * (word in self.no_space_after)
            for word in self.vocabulary
        ]

    def encode(self, words: Words, max_sentences: int | None) -> Ids:
        """Looks words up, inside the graph. Only the last `max_sentences` of a story are kept."""
        story = ragged.last(words.story, max_sentences)
        texts = [story.merge_dims(1, 2), words.question, words.answer]
        typed = tf.concat([text.values for text in texts], 0)
        owners = tf.concat([ragged.owners(text) for text in texts], 0)
        folded = tokenizer.fold(typed)
        ids = self.table.lookup(folded)

        places = tf.where(ids < 0)[:, 0]
        owners = tf.gather(owners, places)
        keys = tf.strings.join([tf.as_string(owners), tf.gather(folded, places)], " ")
        distinct, numbers = tf.unique(keys)
        ids = tf.tensor_scatter_nd_update(ids, places[:, None], self.vocabulary_size + numbers)
        firsts = tf.math.unsorted_segment_min(tf.range(tf.size(keys)), numbers, tf.size(distinct))
        first_places = tf.gather(places, firsts)

        sizes = [tf.size(text.values, tf.int64) for text in texts]
        story_ids, question_ids, answer_ids = tf.split(ids, tf.stack(sizes), num=3)
        is_read = tf.cast(first_places < sizes[0] + sizes[1], tf.int32)
        return Ids(
            story.with_flat_values(story_ids),
            words.question.with_values(question_ids),
            words.answer.with_values(answer_ids),
            tf.gather(typed, first_places),
            tf.math.unsorted_segment_sum(is_read, tf.gather(owners, firsts), story.nrows()),
        )

    def encode_all(
        self, examples: Any, max_sentences: int | None, require_answers: bool = True
    ) -> EncodedExamples:
        """Checks and encodes every example once, so that epochs only have to pad."""
        sentences, stories, questions, answers, tasks = [], [], [], [], []
        for chunk in chunks(examples, require_answers):
            ids = self.encode(chunk.words, max_sentences)
            sentences.append(_to_numpy(ids.story.values))
            stories.append(ids.story.row_lengths().numpy())
            questions.append(_to_numpy(ids.question))
            answers.append(_to_numpy(ids.answer))
            tasks += [task.decode(errors="replace") for task in chunk.columns["task"].numpy()]
        return EncodedExamples(
            Rows.join(sentences),
            np.concatenate(stories),
            Rows.join(questions),
            Rows.join(answers),
            tasks,
        )

    def get_config(self) -> dict[str, Any]:
        return {
            "vocabulary": list(self.vocabulary),
            "answer_words": self.answer_words,
            "max_answer_words": self.max_answer_words,
            "no_space_before": list(self.no_space_before),
            "no_space_after": list(self.no_space_after),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def _to_numpy(ids: tf.RaggedTensor) -> tuple[np.ndarray, np.ndarray]:
    return ids.values.numpy(), ids.row_lengths().numpy()
