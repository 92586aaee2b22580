from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn.answers.kind import Tensors
from keras_dmn.answers.words import WordAnswers

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk
    from keras_dmn.preprocessing.encoder import Encoded

_LEAST_DOUBT = 1e-6


class CopiedAnswers(WordAnswers):
    """The answers of a `CopyDecoder`, which may decline. The state may have `evidence_logits`."""

    def __init__(
        self, decoder: keras.Layer, preprocessor: Any, calibration: Sequence[float] | None = None
    ) -> None:
        super().__init__(decoder, preprocessor)
        self._calibration = calibration

    def generate(self, state: Tensors) -> Tensors:
        outputs = super().generate(state)
        if self._calibration is None:
            return outputs
        slope, bias = self._calibration
        sure = ops.clip(outputs["confidence"], _LEAST_DOUBT, 1 - _LEAST_DOUBT)
        return outputs | {"confidence": ops.sigmoid(slope * ops.log(sure / (1 - sure)) + bias)}

    def check(self, chunk: "Chunk", is_training: bool) -> None:
        if is_training and not self.decoder.declines:
            chunk.refuse(
                ~chunk.columns["answerable"],
                '"answerable" is false, and this model was built from data that had no such '
                "example. Train `model.grown(data)` in its place.",
            )

    def evidence(self, outputs: Tensors) -> Any:
        if (logits := outputs["state"].get("evidence_logits")) is None:
            marks = super().evidence(outputs)
        else:
            marks = logits >= ops.minimum(ops.max(logits, 1, keepdims=True), 0)
        return marks & (outputs["answer"][:, :1] > 0)

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        return super().text(outputs, encoded) | {"answerable": outputs["answer"][:, 0] > 0}


class RunAnswers(CopiedAnswers):
    """The answers of a `RunDecoder`. What was copied is cut from its sentence, as typed."""

    def generate(self, state: Tensors) -> Tensors:
        outputs = super().generate(state)
        places, continues = self.decoder.locate(state, outputs["answer"])
        return outputs | {"copied_from": places, "continues": continues}

    def evidence(self, outputs: Tensors) -> Any:
        """Adds the sentence that the answer's first word was copied from."""
        marks, width = super().evidence(outputs), ops.shape(outputs["state"]["story_ids"])[2]
        source = outputs["copied_from"][:, :1] // width
        return marks | ops.equal(source, ops.arange(ops.shape(marks)[1], dtype="int32"))

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        import tensorflow as tf  # A model of ids must work without it.

        from keras_dmn.text import marked, ragged, tokenizer

        ids, places, continues = (
            tf.convert_to_tensor(outputs[key]) for key in ("answer", "copied_from", "continues")
        )
        # A piece is a run of the story's words, or one word of the vocabulary.
        opens = (ids > 0) & ~continues
        firsts = tf.where(opens)
        numbers = tf.cumsum(tf.cast(tf.boolean_mask(opens, ids > 0), tf.int32)) - 1
        lengths = tf.math.segment_sum(tf.ones_like(numbers), numbers)
        place, width = tf.gather_nd(places, firsts), tf.shape(outputs["state"]["story_ids"])[2]
        fact = tf.stack([tf.cast(firsts[:, 0], tf.int32), tf.maximum(place, 0) // width], 1)
        sentence, word = tf.gather_nd(outputs["sentences"], fact), tf.maximum(place, 0) % width
        start, end = marked.characters_of(sentence, word, word + lengths - 1)
        typed = tf.strings.substr(sentence, start, end - start, "UTF8_CHAR")
        # The vocabulary knows how a list's comma is spaced, wherever it was found.
        is_copied = (place >= 0) & ~tokenizer.is_punctuation(typed)

        spellings = tf.concat([encoded.unknown_spellings, typed], 0)
        as_typed = tf.range(-tf.size(typed), 0) + tf.size(spellings)
        as_typed += self._preprocessor.vocabulary_size
        pieces = tf.RaggedTensor.from_value_rowids(
            tf.where(is_copied, as_typed, tf.gather_nd(ids, firsts)),
            firsts[:, 0],
            tf.shape(ids, tf.int64)[0],
            validate=False,
        )

        def of_first_piece(values: tf.Tensor) -> tf.Tensor:
            return ragged.padded(pieces.with_values(values))[:, 0]

        is_one_run = of_first_piece(is_copied) & (pieces.row_lengths() == 1)
        span = of_first_piece(tf.stack([tf.gather_nd(outputs["places"], fact), start, end], 1))
        joined = self._preprocessor.decode(ragged.padded(pieces), spellings)
        return {
            "answer": tf.where(is_one_run, of_first_piece(typed), joined),
            "answerable": ids[:, 0] > 0,
            "span": tf.where(is_one_run[:, None], span, -1),
        }
