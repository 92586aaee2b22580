"""Answers text with text, in one graph that serves stories of every length."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import chunks, to_columns
from keras_dmn.data.records import to_record
from keras_dmn.errors import DataError
from keras_dmn.models.answer import Answer
from keras_dmn.preprocessing import ragged, tokenizer
from keras_dmn.preprocessing.batching import group_by_length
from keras_dmn.preprocessing.words import STORIES, TEXTS, Words, longest_sentence, split_words

if TYPE_CHECKING:
    from keras_dmn.models.memory_network import MemoryNetwork


class Answerer:
    """Joins a model's preprocessor, layers and decoding."""

    def __init__(self, model: "MemoryNetwork") -> None:
        self._model = model
        self.answer_batch = _in_graph(self._answer_batch, STORIES)
        self.answer_texts = _in_graph(self._answer_texts, TEXTS)

    def answer(self, story: Any, question: Any) -> Answer:
        record = to_record({"story": story, "question": question}, place="")
        if record.is_text:
            texts = tf.constant([record.story]), tf.constant([record.question])
            return _to_answers(self.answer_texts(*texts))[0]
        columns = to_columns([record])
        return _to_answers(self.answer_batch(columns["story"], columns["question"]))[0]

    def answer_all(self, examples: Any, batch_size: int) -> Iterator[Answer]:
        """Yields an answer for each example, in order."""
        for chunk in chunks(examples):
            story, question = chunk.columns["story"], chunk.columns["question"]
            lengths = np.minimum(story.row_lengths(), self._model.max_sentences or np.inf)
            widths = longest_sentence(chunk.words.story).numpy()
            answers: dict[int, Answer] = {}
            for rows in group_by_length(lengths, widths, batch_size):
                outputs = self.answer_batch(tf.gather(story, rows), tf.gather(question, rows))
                answers.update(zip(rows, _to_answers(outputs), strict=True))
            yield from (answers[row] for row in range(len(chunk)))

    def _answer_texts(self, story: tf.Tensor, question: tf.Tensor) -> dict[str, tf.Tensor]:
        return self._answer_batch(tokenizer.sentences(story), question)

    def _answer_batch(self, story: tf.RaggedTensor, question: tf.Tensor) -> dict[str, tf.Tensor]:
        words = split_words(story, question)
        return self.answer_words(words.without_refused())

    def answer_words(self, words: Words) -> dict[str, tf.Tensor]:
        """Returns a padded tensor for each of the SavedModel's outputs."""
        model, preprocessor = self._model, self._model.require_preprocessor()
        ids = preprocessor.encode(words, model.max_sentences)
        outputs = model(
            {"story": ragged.padded(ids.story), "question": ragged.padded(ids.question)}
        )

        read = ragged.last(words.sentences, model.max_sentences)
        count = tf.cast(read.row_lengths(), tf.int32)
        answer, confidence, attention = (
            tf.convert_to_tensor(outputs[key]) for key in ("answer", "confidence", "attention")
        )
        return {
            "answer": preprocessor.decode(answer, ids.unknown_spellings),
            "confidence": confidence,
            "sentences": ragged.padded(read),
            "sentence_count": count,
            "attention": attention,
            "dropped_sentences": tf.cast(words.sentences.row_lengths(), tf.int32) - count,
            "unknown_words": ids.unknown_counts,
            "status": words.status,
        }


def _in_graph(function: Any, story_spec: Any) -> Any:
    if keras.backend.backend() != "tensorflow":
        return function
    return tf.function(function, input_signature=[story_spec, TEXTS], autograph=False)


def _to_answers(tensors: dict[str, tf.Tensor]) -> list[Answer]:
    outputs = {key: value.numpy() for key, value in tensors.items()}
    for status in filter(None, outputs["status"]):
        raise DataError(status.decode())
    return [
        Answer(
            text=outputs["answer"][row].decode(errors="replace"),
            confidence=float(outputs["confidence"][row]),
            sentences=[s.decode(errors="replace") for s in outputs["sentences"][row, :count]],
            attention=outputs["attention"][row, :, :count].copy(),
            dropped_sentences=int(outputs["dropped_sentences"][row]),
            unknown_words=int(outputs["unknown_words"][row]),
        )
        for row, count in enumerate(outputs["sentence_count"])
    ]
