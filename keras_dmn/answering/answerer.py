"""Answers text with text, in one graph that serves stories of every length."""

from collections.abc import Iterable, Iterator
from typing import Any

import keras
import tensorflow as tf

from keras_dmn.answers.kind import AnswerKind
from keras_dmn.data.chunks import Chunk
from keras_dmn.data.records import to_record
from keras_dmn.data.tables import Examples, to_table
from keras_dmn.errors import DataError
from keras_dmn.explain.answer import Answer
from keras_dmn.preprocessing.batching import group_by_length
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.text import ragged, tokenizer
from keras_dmn.text.words import TEXTS, WORDS, Words, split_words

Outputs = dict[str, tf.Tensor]


class Answerer:
    """Takes words through `encoder` to `network`, and its outputs through `kind` to text."""

    def __init__(self, encoder: Encoder, network: keras.Model, kind: AnswerKind) -> None:
        self.encoder, self.network, self._kind = encoder, network, kind
        self.answer_text = _in_graph(self._answer_text, TEXTS, TEXTS)
        self.answer_sentences = _in_graph(self._answer_sentences, TEXTS, TEXTS)
        self.answer_rows = _in_graph(self._answer_rows, WORDS, tf.TensorSpec([None], tf.int64))

    def answer(self, story: Any, question: Any) -> Answer:
        example = {"story": story, "question": question}
        record = to_record(example, place="", question=self.encoder.question)
        if not self.encoder.runs_in_graph:
            return next(self.answer_all(Examples(lambda: [to_table([record])]), batch_size=1))
        in_one_call = self.answer_text if record.is_text else self.answer_sentences
        texts = tf.constant([record.story] if record.is_text else record.story, tf.string)
        return _to_answers(in_one_call(texts, tf.constant([record.question])), [record.question])[0]

    def answer_all(self, examples: Any, batch_size: int) -> Iterator[Answer]:
        """Yields an answer for each example, in order."""
        for chunk in self.encoder.read(examples):
            yield from self.answer_chunk(chunk, batch_size)

    def answer_chunk(self, chunk: Chunk, batch_size: int) -> list[Answer]:
        words = self.encoder.completed(chunk.words)
        lengths, widths = (size.numpy() for size in self.encoder.sizes(words))
        questions = chunk.columns["question"].numpy()
        answers: dict[int, Answer] = {}
        for rows in group_by_length(lengths, widths, batch_size):
            found = _to_answers(self.answer_rows(words, rows), questions[rows])
            answers.update(zip(rows, found, strict=True))
        return [answers[row] for row in range(len(chunk))]

    def _answer_text(self, story: tf.Tensor, question: tf.Tensor) -> Outputs:
        return self._answer_sentences(tokenizer.sentences(story).values, question)

    def _answer_sentences(self, sentences: tf.Tensor, question: tf.Tensor) -> Outputs:
        splits = tf.stack([0, tf.size(sentences, tf.int64)])
        story = tf.RaggedTensor.from_row_splits(sentences, splits, validate=False)
        words = split_words(story, question, None, self.encoder.keep_punctuation)
        return self._answer(words.without_refused())

    def _answer_rows(self, words: Words, rows: tf.Tensor) -> Outputs:
        return self._answer(words.take(rows))

    def answer_words(self, words: Words) -> Outputs:
        """Returns a padded tensor for each of the SavedModel's outputs."""
        outputs = self._answer(words)
        del outputs["unknown_spellings"], outputs["unknown_owners"]
        return outputs

    def _answer(self, words: Words) -> Outputs:
        encoded = self.encoder.encode(words)
        found = self.network({k: ragged.padded(encoded.inputs[k]) for k in self.network.input})
        found = {key: tf.convert_to_tensor(found[key]) for key in found.keys() - {"state"}}

        sentences, owners = ragged.padded(encoded.facts), encoded.unknown_owners
        outputs = found | {
            "sentences": sentences,
            "sentence_count": tf.cast(encoded.facts.row_lengths(), tf.int32),
            "attention": found["attention"][..., : tf.shape(sentences)[1]],
            "dropped_sentences": tf.cast(encoded.dropped, tf.int32),
            "unknown_words": tf.math.unsorted_segment_sum(
                tf.ones_like(owners, tf.int32), owners, encoded.facts.nrows()
            ),
            "unknown_spellings": encoded.unknown_spellings,
            "unknown_owners": owners,
            "status": words.status,
        }
        return outputs | self._kind.text(outputs, encoded)


def _in_graph(function: Any, *signature: Any) -> Any:
    if keras.backend.backend() != "tensorflow":
        return function
    return tf.function(function, input_signature=signature, autograph=False)


def _to_answers(tensors: Outputs, questions: Iterable[bytes]) -> list[Answer]:
    outputs = {key: value.numpy() for key, value in tensors.items()}
    for status in filter(None, outputs["status"]):
        raise DataError(status.decode())
    return [
        Answer(
            text=_text(outputs["answer"][row]),
            confidence=float(outputs["confidence"][row]),
            sentences=list(map(_text, outputs["sentences"][row, :count])),
            attention=outputs["attention"][row, :, :count].copy(),
            dropped_sentences=int(outputs["dropped_sentences"][row]),
            unknown_words=int(outputs["unknown_words"][row]),
            tags=list(map(_text, outputs["tags"][row, :count])) if "tags" in outputs else None,
            question=_text(question),
            unknown_spellings=tuple(
                map(_text, outputs["unknown_spellings"][outputs["unknown_owners"] == row])
            ),
        )
        for row, (count, question) in enumerate(
            zip(outputs["sentence_count"], questions, strict=True)
        )
    ]


def _text(value: bytes) -> str:
    return value.decode(errors="replace")
