"""Answers text with text, in graphs that serve stories of every length."""

from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from keras_dmn.answering.outputs import Outputs, describe, to_answers
from keras_dmn.answering.pages import PAGE, Page, read_page
from keras_dmn.answers.kind import AnswerKind
from keras_dmn.data.chunks import Chunk
from keras_dmn.data.records import as_story, to_record
from keras_dmn.errors import DataError
from keras_dmn.explain.answer import Answer
from keras_dmn.preprocessing.batching import group_by_length
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.text import graphs, index, ragged, splitting
from keras_dmn.text.prose import Outline
from keras_dmn.text.words import EMPTY_STORY, TEXTS, WORDS, Words, split_outline

_ONE_TEXT = tf.TensorSpec([1], tf.string)


class Answerer:
    """Takes words through `encoder` to `network`, and its outputs through `kind` to text."""

    def __init__(self, encoder: Encoder, network: keras.Model, kind: AnswerKind) -> None:
        self.encoder, self.network, self._kind = encoder, network, kind
        reading = self._reading = encoder.reading
        split = splitting.RULES[reading.splitting]

        def listed(sentences: tf.Tensor) -> Outline:
            return splitting.listed(ragged.one_row(sentences))

        for_one = _light_graph if encoder.is_light else _graph
        # Each is traced when it is first used, and then serves every size.
        self._answer_text = for_one(self.answer_text, _ONE_TEXT, _ONE_TEXT)
        self._answer_sentences = for_one(
            lambda rows, asked: self._answer_outline(listed(rows), asked), TEXTS, _ONE_TEXT
        )
        self.answer_rows = _graph(
            lambda words, rows: self._answer(words.take(rows)),
            WORDS,
            tf.TensorSpec([None], tf.int64),
        )
        self._read_text = _graph(lambda text: read_page(split(text), encoder), TEXTS)
        self._read_sentences = _graph(lambda rows: read_page(listed(rows), encoder), TEXTS)
        self._read_under = _graph(
            lambda rows, headings: read_page(_under(listed(rows), split(headings + "a")), encoder),
            TEXTS,
            TEXTS,
        )
        self._ask = _graph(lambda page, asked: page.asked(asked, reading), PAGE, TEXTS)
        self._answer_indexed = _graph(self._answer, WORDS, index.KEYS)
        self._answer_page = for_one(
            lambda page, asked: self._answer(page.asked(asked, reading), page.keys), PAGE, _ONE_TEXT
        )

    def answer(self, story: Any, question: Any) -> Answer:
        if not self.encoder.runs_in_graph:
            return self.answer_page(self.read(story, None), question)
        story, asked = as_story(story, self._reading.limits.bytes), self._question(question)
        is_text = isinstance(story, bytes)
        in_one_call = self._answer_text if is_text else self._answer_sentences
        texts = tf.constant([story] if is_text else story, tf.string)
        return to_answers(in_one_call(texts, tf.constant([asked])), [asked])[0]

    def answer_text(self, story: tf.Tensor, question: tf.Tensor) -> Outputs:
        """Answers inside a graph. Each input is a vector of one string."""
        return self._answer_outline(splitting.RULES[self._reading.splitting](story), question)

    def _answer_outline(self, outline: Outline, question: tf.Tensor) -> Outputs:
        return self._answer(split_outline(outline, question, self._reading).without_refused())

    def read(self, text: Any, before: Page | None) -> Page:
        """Does the work that needs no question, for a text that comes after the page `before`."""
        limits = self._reading.limits
        text = as_story(text, limits.bytes)
        headings = before.open_headings if before else tf.constant([""])
        if isinstance(text, bytes):
            page, status = self._read_text(headings + text)
        elif before and headings.numpy()[0]:
            page, status = self._read_under(tf.constant(text, tf.string), headings)
        else:
            page, status = self._read_sentences(tf.constant(text, tf.string))
        if status := status.numpy():
            raise DataError(status.decode())
        return page.placed_after(before, text, limits)

    def answer_page(self, page: Page, question: Any) -> Answer:
        if not page.sentence_count:
            raise DataError(EMPTY_STORY)
        asked = self._question(question)
        if self.encoder.runs_in_graph:
            return to_answers(self._answer_page(page, tf.constant([asked])), [asked])[0]
        words = self.encoder.completed(self._ask(page, tf.constant([asked])))
        return to_answers(self._answer_indexed(words, page.keys), [asked])[0]

    def answer_all(self, examples: Any, batch_size: int) -> Iterator[Answer]:
        """Yields an answer for each example, in order."""
        for chunk in self.encoder.read(examples):
            yield from self.answer_chunk(chunk, batch_size)

    def answer_chunk(self, chunk: Chunk, batch_size: int) -> list[Answer]:
        words = self.encoder.completed(chunk.words)
        lengths, widths = (size.numpy() for size in self.encoder.sizes(words))
        questions = words.asked.numpy()
        answers: dict[int, Answer] = {}
        for rows in group_by_length(lengths, widths, batch_size):
            found = to_answers(self.answer_rows(words, rows), questions[rows], chunk.places[rows])
            answers.update(zip(rows, found, strict=True))
        return [answers[row] for row in range(len(chunk))]

    def answer_words(self, words: Words) -> Outputs:
        """Answers inside a graph, with a padded tensor for each output."""
        return self._answer(words)

    def _answer(self, words: Words, keys: tf.RaggedTensor | None = None) -> Outputs:
        encoded = self.encoder.encode(words, keys)
        inputs = {name: ragged.padded(encoded.inputs[name]) for name in self.network.input}
        for rows in inputs.values():  # Where it is known that there is one example, layers do less.
            rows.set_shape(words.asked.shape + rows.shape[1:])
        found = self.network(inputs)
        return describe(found, encoded, self._kind)

    def _question(self, question: Any) -> bytes:
        example = {"story": [], "question": question}
        return to_record(example, place="", question=self.encoder.question).question


def _under(outline: Outline, sample: Outline) -> Outline:
    """Puts the sentences of `outline` under the headings of `sample`, which has one sentence."""
    headings = outline.headings.with_values(outline.headings.values + sample.headings.values[0])
    return outline._replace(headings=headings, open_headings=sample.open_headings)


def _graph(function: Any, *signature: Any) -> Any:
    if keras.backend.backend() != "tensorflow":
        return function
    return tf.function(function, input_signature=signature, autograph=False)


def _light_graph(function: Any, *signature: Any) -> Any:
    graph = _graph(function, *signature)
    is_on_one_device = graph is not function and len(tf.config.list_logical_devices()) == 1
    return graphs.InTurn(graph) if is_on_one_device else graph
