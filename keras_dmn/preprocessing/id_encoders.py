"""The encoders of models that read words as the ids of a vocabulary."""

from typing import Protocol

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import EAGER_CHUNKS, Chunk
from keras_dmn.data.tables import COLUMNS
from keras_dmn.preprocessing.batching import Block, to_block
from keras_dmn.preprocessing.encoder import Encoded, Encoder
from keras_dmn.preprocessing.id_examples import IdExamples, MixedExamples, WordFactExamples
from keras_dmn.preprocessing.parsing import with_heads
from keras_dmn.preprocessing.spelling import spelling_ids, word_shapes
from keras_dmn.spans import NO_ANSWER
from keras_dmn.text import marked, ragged, tokenizer
from keras_dmn.text.graphs import traced_after
from keras_dmn.text.words import NUMBERED_WORDS, TEXTS, Reading, Words


class Vocabulary(Protocol):
    """What an encoder needs of a `Preprocessor`."""

    table: tf.lookup.StaticHashTable
    question: str | None
    keep_punctuation: bool
    splitting: str
    spelling: bool
    tagging: bool
    whole_words: tuple[str, ...]
    splits_hyphens: bool
    stems: tuple[int, ...]
    event_odds: tuple[float, ...]

    @property
    def vocabulary_size(self) -> int: ...


class IdEncoder(Encoder):
    """Looks words up, for a model whose facts are sentences."""

    def __init__(self, vocabulary: Vocabulary, max_sentences: int | None) -> None:
        convention = tokenizer.Convention(vocabulary.whole_words, vocabulary.splits_hyphens)
        reading = Reading(vocabulary.keep_punctuation, vocabulary.splitting, convention=convention)
        super().__init__(reading, max_sentences, vocabulary.question)
        self._vocabulary = vocabulary
        self.resources = vocabulary.table
        self.is_light = self.runs_in_graph and reading.splitting == "plain"
        columns = [COLUMNS[name] for name in ("supporting", "answerable")]
        self._numbered_rows = traced_after(
            EAGER_CHUNKS,
            lambda words, spellings, *rest: _training_rows(self._encode(words, spellings), *rest),
            *(NUMBERED_WORDS, TEXTS, *columns),
        )

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        spellings, numbers = tf.unique(words.story.flat_values)
        return self._encode(words._replace(story=words.story.with_flat_values(numbers)), spellings)

    def _encode(self, words: Words, spellings: tf.Tensor) -> Encoded:
        """Takes a story that has each word's place in `spellings`."""
        story, answer = ragged.last(words.story, self.max_sentences), words.answer
        story_words = ragged.merged(story)
        if self._answers_are_tags():  # The tags of sentences that are not read go with them.
            answer = ragged.last(answer, story_words.row_lengths())
        ids, unknown, owners = self._look_up(spellings, story_words, words.question, answer)
        story_ids, question_ids, answer_ids = ids
        inputs = {
            "story": story.with_flat_values(story_ids),
            "question": words.question.with_values(question_ids),
            "answer": answer.with_values(answer_ids),
        }
        if self._vocabulary.spelling:
            found = tf.gather(spelling_ids(spellings), story.flat_values)
            inputs["spelling"] = story.with_flat_values(found)

        lengths = words.story.row_lengths()
        dropped = lengths - story.row_lengths()
        sentences = ragged.last(words.sentences, self.max_sentences)
        places = tf.ragged.range(dropped, lengths)
        return Encoded(inputs, sentences, places, dropped, unknown, owners, words.status)

    def _answers_are_tags(self) -> bool:
        return self._vocabulary.tagging

    def _look_up(
        self, spellings: tf.Tensor, story: tf.RaggedTensor, *others: tf.RaggedTensor
    ) -> tuple[list[tf.Tensor], tf.Tensor, tf.Tensor]:
        """Returns the ids of a story, a question and an answer, and the words that are unknown.

        The id `vocabulary_size + n` stands for the n-th of those. Each belongs to one example.
        """
        typed = tf.concat([spellings, *(text.values for text in others)], 0)
        places = tf.concat([story.values, tf.range(tf.size(spellings), tf.size(typed))], 0)
        folded = tokenizer.fold(typed)
        ids = tf.gather(self._vocabulary.table.lookup(folded), places)

        sizes = tf.stack([tf.size(text.values, tf.int64) for text in (story, *others)])
        starts = tf.unstack(tf.cumsum(sizes, exclusive=True))
        ends = [text.row_limits() + n for text, n in zip((story, *others), starts, strict=True)]
        unknown = tf.reshape(tf.where(ids < 0), [-1])
        owners = ragged.sorted_places(tf.concat(ends, 0), unknown + 1) % story.nrows()
        places = tf.gather(places, unknown)
        unknown_words = tf.gather(folded, places)
        keys = tf.strings.join([tf.as_string(owners), unknown_words], " ")
        distinct, numbers = tf.unique(keys)
        new_ids = self._vocabulary.vocabulary_size + numbers
        ids = tf.tensor_scatter_nd_update(ids, unknown[:, None], new_ids)
        firsts = tf.math.unsorted_segment_min(tf.range(tf.size(keys)), numbers, tf.size(distinct))
        is_read = tf.gather(unknown, firsts) < starts[-1]
        return (
            tf.split(ids, sizes, num=3),
            tf.gather(typed, tf.gather(places, firsts)),
            tf.where(is_read, tf.gather(owners, firsts), -1),
        )

    def block(self, chunk: Chunk) -> Block:
        rows = self._rows(chunk, *(chunk.columns[name] for name in ("supporting", "answerable")))
        by_sentence = {name: ids.values for name, ids in rows.items() if ids.ragged_rank == 2}
        return to_block(rows | by_sentence) | {"sentence_counts": np.diff(rows["story"].row_splits)}

    def join(self, blocks: list[Block], task_names: list[str]) -> IdExamples:
        return IdExamples(blocks, task_names)

    def _rows(self, chunk: Chunk, *columns: tf.Tensor) -> dict[str, tf.RaggedTensor]:
        """Looks each distinct word up once, and does not go through `encode`."""
        return self._numbered_rows(chunk.numbered, chunk.spellings["story"], *columns)


class MixedEncoder(IdEncoder):
    """Batches for a model that answers about stories, and also tags and translates sentences."""

    def _answers_are_tags(self) -> bool:
        return False  # Even if it has seen only tags so far, it can learn any other answer.

    def join(self, blocks: list[Block], task_names: list[str]) -> IdExamples:
        return MixedExamples(blocks, task_names)


class _WiderEncoder(IdEncoder):
    """An encoder whose `encode` adds inputs, which training needs too."""

    def _rows(self, chunk: Chunk, *columns: tf.Tensor) -> dict[str, tf.RaggedTensor]:
        return _training_rows(self.encode(self.completed(chunk.words)), *columns)


def _training_rows(
    encoded: Encoded, supporting: tf.RaggedTensor, answerable: tf.Tensor
) -> dict[str, tf.RaggedTensor]:
    # Supporting facts count from 1 among those that are read, with -1 for one that is not.
    dropped = tf.gather(tf.cast(encoded.dropped, tf.int32), ragged.owners(supporting))
    numbers = supporting.values + 1 - dropped
    counts = tf.cast(~answerable, tf.int64)
    no_answer = tf.fill([tf.reduce_sum(counts)], NO_ANSWER)
    no_answer = tf.RaggedTensor.from_row_lengths(no_answer, counts, validate=False)
    return encoded.inputs | {
        "answer": ragged.side_by_side(no_answer, encoded.inputs["answer"]),
        "supporting": supporting.with_values(tf.where(numbers > 0, numbers, -1)),
    }


class MarkedEncoder(_WiderEncoder):
    """Also reads a story's punctuation, and gives every token its `shapes`, so names stay whole."""

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        read = ragged.last(words.sentences, self.max_sentences)
        story = read.with_values(marked.tokens(read.values))
        encoded = super().encode(words._replace(story=story, sentences=read))
        dropped = words.sentences.row_lengths() - read.row_lengths()
        is_mark = tokenizer.is_punctuation(encoded.unknown_spellings)
        shapes = story.with_flat_values(word_shapes(story.flat_values))
        return encoded._replace(
            inputs=encoded.inputs | {"shapes": shapes},
            places=tf.ragged.range(dropped, words.sentences.row_lengths()),
            dropped=dropped,
            unknown_owners=tf.where(is_mark, tf.constant(-1, tf.int64), encoded.unknown_owners),
        )


class WordFactEncoder(IdEncoder):
    """Looks words up, for a model whose facts are the words themselves."""

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        encoded = super().encode(words)
        story = ragged.last(words.story, self.max_sentences)
        facts = story.merge_dims(1, 2)
        places = tf.gather(encoded.places.values, ragged.owners(story.values))
        return encoded._replace(facts=facts, places=facts.with_values(places))

    def most_facts(self, words: Words) -> tf.Tensor:
        return tf.reduce_max(
            ragged.last(words.story, self.max_sentences).merge_dims(1, 2).row_lengths()
        )

    def join(self, blocks: list[Block], task_names: list[str]) -> IdExamples:
        return WordFactExamples(blocks, task_names)


class TreeEncoder(_WiderEncoder):
    """Also gives each word its head, from the example or else from a spaCy pipeline."""

    # A parser cannot live in a graph, so a server's clients bring the trees.
    request_inputs = ("words", "heads", "question")
    runs_in_graph = False

    def __init__(self, vocabulary: Vocabulary, max_sentences: int | None, parser: str) -> None:
        super().__init__(vocabulary, max_sentences)
        self._parser = parser

    def completed(self, words: Words) -> Words:
        return with_heads(words, self._parser, self.max_sentences)

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        encoded = super().encode(words)
        heads = ragged.last(words.heads, self.max_sentences)
        return encoded._replace(inputs=encoded.inputs | {"heads": heads})


def id_encoder(
    vocabulary: Vocabulary, max_sentences: int | None, facts: str | None, parser: str | None
) -> IdEncoder:
    """Returns the encoder that a model's settings `facts` and `parser` call for, if it has them."""
    if parser:
        return TreeEncoder(vocabulary, max_sentences, parser)
    return (WordFactEncoder if facts == "words" else IdEncoder)(vocabulary, max_sentences)
