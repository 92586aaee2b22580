from typing import TYPE_CHECKING, Any

from keras import ops

from keras_dmn.answers.kind import AnswerKind, Tensors

if TYPE_CHECKING:
    from keras_dmn.data.chunks import Chunk
    from keras_dmn.preprocessing.encoder import Encoded


class SentenceAnswers(AnswerKind):
    """Answers that are the best sentence of the evidence. The state has `is_chosen`."""

    def check(self, chunk: "Chunk", is_training: bool) -> None:
        """An example without an answer has no sentence to teach, and does no harm."""

    def targets(self, x: Tensors, y: Any) -> Any:
        return x["supporting"] if y is None else y

    def shown(self, outputs: Tensors) -> Any:
        return outputs["state"]["is_chosen"]

    def evidence(self, outputs: Tensors) -> Any:
        """Takes as many of the highest gates as give the best F1 that can be expected."""
        gates = outputs["attention"][:, -1]
        read = ops.where(self.shown(outputs), gates, 0.0)
        ranked = -ops.sort(-read, 1)
        sizes = ops.cumsum(ops.ones_like(ranked), 1) + ops.sum(gates, 1, keepdims=True)
        count = ops.argmax(ops.cumsum(ranked, 1) / sizes, 1)
        return (read >= ops.take_along_axis(ranked, count[:, None], 1)) & self.shown(outputs)

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        import tensorflow as tf  # A model of ids must work without it.

        unit = outputs["answer"]
        sentence = tf.gather(outputs["sentences"], unit - 1, batch_dims=1)
        span = [tf.gather(outputs["places"], unit - 1, batch_dims=1), tf.zeros_like(unit)]
        span.append(tf.strings.length(sentence, "UTF8_CHAR"))
        return {"answer": sentence, "span": tf.where(span[0][:, None] < 0, -1, tf.stack(span, 1))}
