"""How every model is compiled, scored and fitted."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_dmn.training.callbacks import KeepBestWeights
from keras_dmn.training.gate_loss import gate_loss
from keras_dmn.training.recipe import Recipe
from keras_dmn.training.text_or_ids import is_text


class Trainer(keras.Model):
    """The part of `MemoryNetwork` that trains it, with the `decoder` and metrics that it has."""

    recipe = Recipe()
    train_function: Any
    test_function: Any

    def compile(self, optimizer: Any = None, loss: Any = None, **kwargs: Any) -> None:
        """Compiles as Keras does, with the recipe's optimizer and loss unless others are given.

        A loss or metric sees the logits for each word of the answer. `accuracy`, the share of
        answers that are wholly right, is always reported.
        """
        if isinstance(kwargs.get("metrics"), list | tuple):
            kwargs["metrics"] = [m for m in kwargs["metrics"] if m != "accuracy"] or None
        self._has_word_metrics = bool(kwargs.get("metrics") or kwargs.get("weighted_metrics"))
        # XLA would compile again for every story length.
        kwargs.setdefault("jit_compile", keras.backend.backend() == "jax")
        super().compile(
            optimizer=optimizer or self.recipe.optimizer(),
            loss=loss or keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            **kwargs,
        )

    def get_compile_config(self) -> dict[str, Any]:
        # Keras lists the optimizer without the loss scaling whose variables it saves.
        return super().get_compile_config() | {
            "optimizer": keras.saving.serialize_keras_object(self.optimizer),
            "optimizer_is_built": self.optimizer.built,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras leaves this to any model that overrides `compile`.
        options = keras.saving.deserialize_keras_object(config)
        is_built = options.pop("optimizer_is_built")
        self.compile(**options)
        if is_built:
            self.optimizer.build(self.trainable_variables)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        targets, logits, weights = self._score(x, y, y_pred)
        self.accuracy.update_state(targets, logits, weights, task=x.get("task"))
        if self.is_tagging:
            self.token_accuracy.update_state(targets, logits, weights)
        if sample_weight is not None:
            weights *= ops.reshape(ops.cast(sample_weight, "float32"), (-1, 1))
        # Keras averages over steps too, which would make the loss depend on the padding.
        weights *= ops.cast(ops.shape(weights)[1], "float32")
        loss = super().compute_loss(x, ops.maximum(targets, 0), logits, weights, training)
        if self.supervises_gates and "supporting" in x:
            return loss + gate_loss(y_pred["state"]["gate_scores"], x["supporting"], sample_weight)
        if self.supervises_gates and training:
            raise ValueError('With `supervise_gates`, a training batch needs "supporting".')
        return loss

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        if self._has_word_metrics:
            targets, logits, weights = self._score(x, y, y_pred)
            return super().compute_metrics(x, ops.maximum(targets, 0), logits, weights)
        return self.get_metrics_result()

    def _score(self, x: Any, y: Any, y_pred: Any) -> tuple[Any, Any, Any]:
        answer = x.get("answer") if y is None else y
        if answer is None:
            raise ValueError('A batch needs the right ids, under the key "answer" or as `y`.')
        if len(answer.shape) == 1:
            answer = ops.expand_dims(answer, 1)
        is_limited = self.preprocessor is None and not self.is_tagging
        if is_limited and (answer.shape[1] or 0) > self.decoder.max_words:
            raise ValueError(
                f"Answers must have at most `max_answer_words`={self.decoder.max_words} ids. "
                f"Received: answers of shape {tuple(answer.shape)}"
            )
        return self.decoder.score(y_pred["state"], answer)

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            super().make_train_function(force)
            self.train_function = _step_function(self, self.train_function, training=True)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            super().make_test_function(force)
            self.test_function = _step_function(self, self.test_function, training=False)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras would build from the mean of the replicas' batches, which differ in shape. Only the
        # optimizer and a caller's metrics are left to build, and they need no more than one batch.
        if keras.backend.backend() != "tensorflow" or self._distribute_strategy is None:
            super()._maybe_symbolic_build(iterator, data_batch)
            return
        with self.distribute_strategy.scope():
            shapes = {name: [size or 1 for size in x.shape] for name, x in self.input.items()}
            shapes |= {"answer": [1, 1], "supporting": [1, 1]}
            ones = {name: np.ones(shape, "int32") for name, shape in shapes.items()}
            self._symbolic_build(data_batch=(ones,))

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int | None = 1,
        verbose: Any = "auto",
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        *,
        keep_best: bool = True,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Trains as Keras does, on raw examples or on batches of ids.

        Raw examples are batched by the model's recipe, and so is raw `validation_data`. With
        `validation_split`, no story falls on both sides. If validation has several tasks, the logs
        have `val_accuracy/TASK` for each.

        Args:
            epochs: How many epochs to train for. `None` leaves that to the recipe.
            keep_best: Whether to end with the weights of the epoch with the lowest `val_loss`,
                or for a tagger the highest `val_token_accuracy`.
        """
        own = [*self.recipe.callbacks(self), *([KeepBestWeights()] if keep_best else [])]
        options = {"x": x, "batch_size": batch_size, "epochs": epochs} | kwargs
        options["callbacks"] = [*own, *(callbacks or [])]
        if is_text(x) or is_text(kwargs.get("validation_data")):
            from keras_dmn.training.raw_examples import prepare_fit

            options = prepare_fit(self, options)
        if options["epochs"] is None:
            raise ValueError("`epochs` can be None only for raw examples. Received: batches of ids")
        return super().fit(y=y, verbose=verbose, **options)

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        """Returns the loss and the accuracy as Keras does, on raw examples or on batches of ids."""
        if is_text(x):
            from keras_dmn.training.raw_examples import evaluation_batches

            x, batch_size = evaluation_batches(self, x, batch_size)[0], None
        return super().evaluate(x, y, batch_size, *args, **kwargs)


def _step_function(model: Any, stock: Any, training: bool) -> Any:
    if keras.backend.backend() != "tensorflow":
        return stock
    from keras_dmn.training.tensorflow_steps import step_function

    return step_function(model, stock, training)
