"""What every kind of answer does."""

from typing import TYPE_CHECKING, Any, NamedTuple

import keras
from keras import ops

from keras_dmn import internals
from keras_dmn.answers.accuracy import AnswerAccuracy

if TYPE_CHECKING:
    from keras_dmn.answers.reach import Reach
    from keras_dmn.data.chunks import Chunk
    from keras_dmn.preprocessing.encoder import Encoded, Encoder

Tensors = dict[str, Any]


class Scored(NamedTuple):
    """What a decoder's `score` returns. A target of -1 is one that the decoder cannot give."""

    targets: Any  # (batch, steps)
    logits: Any  # (batch, steps, classes)
    weights: Any  # (batch, steps), which are 1 up to the answer's end.

    def for_metrics(self, sample_weight: Any = None) -> tuple[Any, Any, Any]:
        targets, logits, weights = self._weighted(sample_weight)
        # Only a mask keeps padding out of a metric that is not weighted.
        return targets, internals.with_mask(logits, self.weights > 0), weights

    def _weighted(self, sample_weight: Any) -> tuple[Any, Any, Any]:
        weights = self.weights
        if sample_weight is not None:
            weights *= ops.reshape(ops.cast(sample_weight, "float32"), (-1, 1))
        return ops.maximum(self.targets, 0), self.logits, weights

    def for_loss(self, sample_weight: Any) -> tuple[Any, Any, Any]:
        targets, logits, weights = self._weighted(sample_weight)
        # Keras averages over steps too, which would make the loss depend on the padding.
        return targets, logits, weights * ops.cast(ops.shape(weights)[1], "float32")


def example_weights(x: Tensors, sample_weight: Any) -> Any:
    """Multiplies the weights that a batch holds by those that Keras passes beside it."""
    own = x.get("sample_weight")  # AutoGraph, in a user's own loop, cannot read `:=`.
    if own is None or sample_weight is None:
        return sample_weight if own is None else own
    return ops.ravel(ops.cast(sample_weight, "float32")) * ops.cast(own, "float32")


class AnswerKind:
    """Stands between a model and its decoder, so that the model need not know what it answers with.

    Args:
        decoder: A layer with the methods `score` and `generate`.
    """

    writes_text = False  # Whether it composes its answers, so that chrF and BLEU can score them.

    def __init__(self, decoder: keras.Layer) -> None:
        self.decoder = decoder
        self.accuracy = AnswerAccuracy()
        self.metrics: list[keras.metrics.Metric] = [self.accuracy]

    def check(self, chunk: "Chunk", is_training: bool) -> None:
        """Refuses examples that lack what this kind learns from, or is scored on."""
        if is_training:
            chunk.refuse(
                ~chunk.columns["answerable"],
                '"answerable" is false, and this model cannot learn to decline. Leave such '
                "examples out, or use --model linked-dmn or prose-dmn.",
            )

    def reach(self, encoder: "Encoder") -> "Reach | None":
        """Returns what counts the answers and words that a vocabulary lacks, if there is one."""
        return None

    def loss(self) -> keras.losses.Loss:
        """Returns the loss that `compile` uses unless it is given another."""
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def targets(self, x: Tensors, y: Any) -> Any:
        """Returns a batch's right answers, in the form that the decoder's `score` takes."""
        answer = x.get("answer") if y is None else y
        if answer is None:
            raise ValueError('A batch needs the right ids, under the key "answer" or as `y`.')
        return ops.expand_dims(answer, 1) if len(answer.shape) == 1 else answer

    def score(self, x: Tensors, y: Any, outputs: Tensors) -> Scored:
        targets = self.targets(x, y)
        return Scored(*self.decoder.score(outputs["state"], targets))

    def update_metrics(self, scored: Scored, x: Tensors, y: Any, outputs: Tensors) -> None:
        self.accuracy.update_state(*scored, task=x.get("task"))

    def callbacks(self) -> list[keras.callbacks.Callback]:
        """Returns callbacks that `fit` runs before any other."""
        return []

    def generate(self, state: Tensors) -> Tensors:
        """Returns the outputs that a model adds when it is not training."""
        answer, confidence = self.decoder.generate(state)
        return {"answer": answer, "confidence": confidence}

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        """Turns a model's outputs into `answer`, a string for each example, inside the graph.

        It may add other outputs, such as `answerable` and `span`.
        """
        raise NotImplementedError

    def evidence(self, outputs: Tensors) -> Any:
        """Marks the facts that each answer rests on. By default, they are those that led a pass."""
        attention = outputs["attention"]
        leads = ops.equal(ops.argmax(attention, -1)[..., None], ops.arange(ops.shape(attention)[2]))
        return ops.any(leads & (attention > 0), 1)

    def shown(self, outputs: Tensors) -> Any:
        """Marks the facts that were looked at closely, or returns `None` for all of them."""
        return None

    def needs_for(self, longest_answer: int) -> dict[str, Any]:
        """Returns the model's settings that must change before it can give answers so long."""
        return {}
