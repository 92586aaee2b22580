from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn.answers.accuracy import TokenAccuracy
from keras_dmn.answers.kind import AnswerKind, Scored, Tensors

if TYPE_CHECKING:
    from keras_dmn.answers.reach import Reach
    from keras_dmn.data.chunks import Chunk
    from keras_dmn.preprocessing.encoder import Encoded, Encoder
    from keras_dmn.preprocessing.preprocessor import Preprocessor


class TagAnswers(AnswerKind):
    """Answers that are a tag for each fact."""

    def __init__(self, decoder: keras.Layer, preprocessor: "Preprocessor | None") -> None:
        super().__init__(decoder)
        self._preprocessor: Any = preprocessor
        self._token_accuracy = TokenAccuracy()
        self.metrics.append(self._token_accuracy)

    def check(self, chunk: "Chunk", is_training: bool) -> None:
        chunk.refuse(~chunk.is_tagged, 'the example has no "tags", and this model tags words.')

    def reach(self, encoder: "Encoder") -> "Reach":
        from keras_dmn.answers.reach import Reach  # It needs TensorFlow.

        table, tags = self._preprocessor.table, self.decoder.vocabulary_size
        return Reach(encoder, table, tags, max_words=None, copies=False)

    def update_metrics(self, scored: Scored, x: Tensors, y: Any, outputs: Tensors) -> None:
        super().update_metrics(scored, x, y, outputs)
        self._token_accuracy.update_state(*scored)

    def evidence(self, outputs: Tensors) -> Any:
        return ops.zeros_like(outputs["attention"][:, 0], "bool")

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        import tensorflow as tf  # A model of ids must work without it.

        names = ["", *self._preprocessor.vocabulary[: self._preprocessor.answer_words]]
        tags = tf.gather(names, outputs["answer"][:, : tf.shape(outputs["sentences"])[1]])
        text = tf.strings.strip(tf.strings.reduce_join(tags, 1, separator=" "))
        return {"answer": text, "tags": tags}
