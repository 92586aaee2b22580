"""Text to ids and back."""

import functools
import inspect
import logging
import os
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_dmn import arguments
from keras_dmn.data.chunks import chunks
from keras_dmn.preprocessing.batching import batch_dataset
from keras_dmn.preprocessing.id_encoders import id_encoder
from keras_dmn.preprocessing.survey import Survey
from keras_dmn.preprocessing.vectors import read_vectors
from keras_dmn.text import tokenizer
from keras_dmn.text.splitting import RULES
from keras_dmn.text.words import Reading

MAX_VOCABULARY = 50_000
_NO_SPACE = "\x01"  # A control character, which no token can contain.
_log = logging.getLogger("keras_dmn")


@keras.saving.register_keras_serializable(package="keras_dmn")
class Preprocessor:
    """Holds a vocabulary, and turns text into ids and ids back into text.

    You will usually make one with `from_data`. A model saves its preprocessor with its weights.

    Id 0 is padding, and the ids from 1 to `vocabulary_size - 1` are the words of `vocabulary`. Each
    distinct unknown word of an example gets an id of its own, from `vocabulary_size` up.

    Args:
        vocabulary: The known words, as answers spell them. They match in any letter case.
        answer_words: How many of the first words in `vocabulary` occur in answers. A model scores
            only these, so a large vocabulary does not slow its output down. The default is all.
        max_answer_words: The most tokens that an answer has.
        no_space_before: The punctuation marks that an answer joins to the token before them.
        no_space_after: The punctuation marks that an answer joins to the token after them.
        capitalize: Whether an answer that has a space, or ends in a mark, begins with a capital.
        keep_punctuation: Whether a story's punctuation marks are read as words.
        spelling: Whether batches also describe how each word of a story begins, ends and is shaped.
        tagging: Whether every training example has a tag for each word.
        single_sentences: Whether at least 90% of the training stories are one sentence long.
        max_supporting: The most supporting facts that a training example has.
        question: The question to ask of an example that has none.
        classes: The number of classes that the training data's sentiment trees were read with, or
            `None` if it had none. The command reads other such files in the same way.
        splitting: The rule by which a text becomes sentences. `"plain"` ends one at every full stop
            and line break. `"prose"` understands "Dr. Lee", Markdown and wrapped lines.
        has_phrases: Whether some training answers are runs of several of their story's words.
        has_unanswerable: Whether some training examples have no answer.
        event_odds: A number for each word of `vocabulary`, or none. Their sum over a sentence,
            plus 6, is the log-odds that it tells an event. A `shortlist` prefers such sentences.
        stems: For each word of `vocabulary`, or for none, the id of the word that it is a form of,
            or else its own. `LinkedDMN` links words that have the same stem.
        whole_words: Words with marks inside that typed text keeps whole, such as "n't" and "u.s.".
            A tagger learns them from the `words` of its training examples.
        splits_hyphens: Whether typed text is also split at the hyphens within other words.

    Attributes:
        vectors: A pretrained vector for each word of `vocabulary`, if `from_data` was given
            `embeddings`. A new model starts from them, and they are saved only as its weights.
        vector_coverage: The share of the training data's tokens that have a pretrained vector.

    Example:

    ```python
    import keras_dmn

    train = [{"story": "Ada ran to the barn.", "question": "Where is Ada?", "answer": "barn"}]
    preprocessor = keras_dmn.Preprocessor.from_data(train)
    for batch in preprocessor.batches(train, batch_size=32):
        print(batch["story"].numpy(), preprocessor.decode(batch["answer"]).numpy())
    ```
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        answer_words: int | None = None,
        max_answer_words: int = 1,
        no_space_before: Sequence[str] = (),
        no_space_after: Sequence[str] = (),
        *,
        capitalize: bool = False,
        keep_punctuation: bool = False,
        spelling: bool = False,
        tagging: bool = False,
        single_sentences: bool = False,
        max_supporting: int = 0,
        question: str | None = None,
        classes: int | None = None,
        splitting: str = "plain",
        has_phrases: bool = False,
        has_unanswerable: bool = False,
        event_odds: Sequence[float] = (),
        stems: Sequence[int] = (),
        whole_words: Sequence[str] = (),
        splits_hyphens: bool = False,
    ) -> None:
        self.vocabulary = tuple(vocabulary)
        if answer_words is None:
            answer_words = len(self.vocabulary)
        self.answer_words = arguments.positive("answer_words", answer_words)
        self.max_answer_words = arguments.positive("max_answer_words", max_answer_words)
        self.no_space_before = tuple(no_space_before)
        self.no_space_after = tuple(no_space_after)
        self.capitalize, self.keep_punctuation = capitalize, keep_punctuation
        self.spelling, self.tagging = spelling, tagging
        self.single_sentences, self.max_supporting = single_sentences, max_supporting
        self.question, self.classes = question, classes
        self.splitting = arguments.one_of("splitting", splitting, RULES)
        self.has_phrases, self.has_unanswerable = has_phrases, has_unanswerable
        self.whole_words, self.splits_hyphens = tuple(whole_words), splits_hyphens
        self.event_odds, self.stems = tuple(map(float, event_odds)), tuple(map(int, stems))
        for name, values in {"event_odds": self.event_odds, "stems": self.stems}.items():
            if len(values) not in (0, len(self.vocabulary)):
                raise ValueError(
                    f"`{name}` must have a number for each of the {len(self.vocabulary)} words. "
                    f"Received: {len(values)} numbers"
                )
        self.vectors: np.ndarray | None = None
        self.vector_coverage: float | None = None

        folded = tokenizer.fold(tf.constant(self.vocabulary))
        if len(set(folded.numpy())) < len(self.vocabulary):
            raise ValueError("`vocabulary` must not have a word twice, in any letter case.")
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(folded, tf.range(1, self.vocabulary_size)), -1
        )

    @classmethod
    def from_data(
        cls,
        examples: Any,
        *,
        max_vocabulary: int = MAX_VOCABULARY,
        embeddings: str | os.PathLike[str] | None = None,
        keep_punctuation: bool | None = None,
        splitting: str = "plain",
        question: str | None = None,
    ) -> Self:
        """Learns a vocabulary from examples.

        Args:
            examples: The training examples. Leave validation and test examples out, or their words
                would count as known.
            max_vocabulary: The most words to know. The commonest are kept.
            embeddings: Pretrained word vectors, as a GloVe or word2vec text file, or as the name or
                folder of a spaCy pipeline. Their other words fill the vocabulary up.
            keep_punctuation: Whether a story's punctuation marks are read as words. By default they
                are only if some examples have tags.
            splitting: The rule by which a text becomes sentences, `"plain"` or `"prose"`.
            question: The question of the examples that have none.

        Returns:
            A `Preprocessor` to build a model with.
        """
        survey = Survey(arguments.positive("max_vocabulary", max_vocabulary))
        reading = Reading(True, arguments.one_of("splitting", splitting, RULES))
        for chunk in chunks(examples, require_answers=True, reading=reading, question=question):
            survey.add(chunk)
        config, counts, total = survey.result(keep_punctuation)
        words, config["splitting"] = config["vocabulary"], splitting
        if counts.sum() < total:
            share = f"{counts.sum() / total:.1%} of the training data's tokens"
            _log.info(f"The vocabulary is capped at {len(words):,} words, which are {share}.")
        if embeddings is None:
            return cls(**config)

        more_words, table, is_found = read_vectors(embeddings, words, max_vocabulary - len(words))
        result = cls(**config | {"vocabulary": words + more_words})
        result.vectors, result.vector_coverage = table, float(counts[is_found].sum() / total)
        _log.info(
            f"{embeddings} has vectors for {is_found.sum():,} of {len(words):,} words, a coverage "
            f"of {result.vector_coverage:.1%} of the tokens. It adds {len(more_words):,} words."
        )
        return result

    @property
    def vocabulary_size(self) -> int:
        """The number of known ids, with padding."""
        return len(self.vocabulary) + 1

    def batches(
        self,
        examples: Any,
        batch_size: int = 128,
        max_sentences: int | None = None,
        parser: str | None = None,
    ) -> tf.data.Dataset:
        """Turns examples into padded batches of ids, in order. All the ids are held in memory.

        Args:
            examples: Raw examples, in any form that a model's `fit` takes.
            batch_size: The number of examples in a batch. The last batch may have fewer.
            max_sentences: How many of a story's last sentences are kept, or `None` for all.
            parser: The name of a spaCy pipeline, which adds the `"heads"` that `TreeDMN` needs. It
                is loaded only if an example has no heads of its own.

        Returns:
            A `tf.data.Dataset` of dicts. `"story"` has the shape `(batch, sentences, words)`,
            `"question"` and `"answer"` have `(batch, words)`, `"supporting"` has `(batch, facts)`,
            and `"task"` has `(batch,)`.
        """
        encoded = id_encoder(self, max_sentences, None, parser).encode_all(examples)
        starts = range(0, len(encoded), arguments.positive("batch_size", batch_size))
        rows = np.split(np.arange(len(encoded)), starts[1:])
        return batch_dataset(lambda: map(encoded.batch, rows), len(rows), encoded)

    def decode(self, ids: Any, unknown_spellings: Any = ()) -> tf.Tensor:
        """Turns ids back into text.

        Args:
            ids: A row of ids for each answer, with 0 for padding.
            unknown_spellings: The words that the ids from `vocabulary_size` up stand for. An id
                past those is written as "[unknown]".

        Returns:
            A tensor with a string for each row.
        """
        unknown_spellings = tf.convert_to_tensor(unknown_spellings, tf.string)
        spellings = tf.concat([self._spellings, unknown_spellings, ["[unknown]"]], 0)
        ids = tf.minimum(tf.cast(ids, tf.int32), tf.size(spellings) - 1)
        text = tf.strings.reduce_join(tf.gather(spellings, ids), axis=-1, separator=" ")
        text = tf.strings.regex_replace(text, rf"[{tokenizer.UNSPACED}]\p{{M}}*", rf"\0{_NO_SPACE}")
        text = tf.strings.regex_replace(text, rf" ([{tokenizer.UNSPACED}])", r"\1")
        text = tf.strings.regex_replace(text, f"[ {_NO_SPACE}]*{_NO_SPACE} ?| +$", "")
        if not self.capitalize:
            return text
        initial = tf.strings.upper(tf.strings.regex_replace(text, r"^(.).*", r"\1"), "utf-8")
        rest = tf.strings.regex_replace(text, r"^.", "", replace_global=False)
        return tf.where(tf.strings.regex_full_match(text, r".*( .*|\p{P})"), initial + rest, text)

    @functools.cached_property
    def _spellings(self) -> list[str]:
        return [""] + [
            _NO_SPACE * (word in self.no_space_before)
            + word
            + _NO_SPACE * (word in self.no_space_after)
            for word in self.vocabulary
        ]

    def get_config(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in inspect.signature(Preprocessor).parameters}
        return {
            k: list(value) if isinstance(value, tuple) else value for k, value in values.items()
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)
