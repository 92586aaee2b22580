"""What every model does beyond its wiring: loss, text in and out, and saving."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import keras
import numpy as np
from keras import ops

from keras_dmn import arguments, files
from keras_dmn.errors import ModelError
from keras_dmn.layers.decoder import Decoder
from keras_dmn.models.answer import Answer
from keras_dmn.training.accuracy import AnswerAccuracy
from keras_dmn.training.callbacks import KeepBestWeights
from keras_dmn.training.recipe import Recipe
from keras_dmn.training.text_or_ids import is_text

if TYPE_CHECKING:
    from keras_dmn.models.answerer import Answerer
    from keras_dmn.preprocessing.preprocessor import Preprocessor

FORMAT_VERSION = 1


class MemoryNetwork(keras.Model):
    """A functional model from a story and a question to an answer.

    A subclass wires layers from `batch_inputs()` to the attention and a decoder's state. `fit`,
    `evaluate` and `predict` then take raw examples, or batches of ids.

    Args:
        inputs: The dict from `batch_inputs()`.
        attention: `(batch, passes, sentences)`.
        state: The output of a `Decoder` that is named `"decoder"`.
        preprocessor: What turns text into ids, or `None` for a model that takes only ids.
        max_sentences: How many of a raw story's last sentences are read, or `None` for all.
        settings: The subclass's other arguments, which are saved.
    """

    recipe: Recipe
    train_function: Any
    test_function: Any

    def __init__(
        self,
        *,
        inputs: dict[str, Any],
        attention: Any,
        state: dict[str, Any],
        preprocessor: "Preprocessor | None",
        max_sentences: int | None,
        settings: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        super().__init__(inputs=inputs, outputs={"attention": attention, "state": state}, **kwargs)
        if max_sentences is not None:
            max_sentences = arguments.positive("max_sentences", max_sentences)
        self.preprocessor = preprocessor
        self._max_sentences = max_sentences
        self._settings = _Untracked(settings)
        self._answerer: Answerer | None = None
        self.accuracy = AnswerAccuracy()
        self.compile()

    @property
    def max_sentences(self) -> int | None:
        return self._max_sentences

    @property
    def decoder(self) -> Decoder:
        return self.get_layer("decoder")

    def require_preprocessor(self) -> "Preprocessor":
        if self.preprocessor is None:
            raise ModelError(
                "this model was built with `vocabulary_size`, so it takes batches of ids and not "
                "text. Build it with a `Preprocessor` to give it text."
            )
        return self.preprocessor

    def call(self, inputs: dict[str, Any], training: bool | None = None) -> dict[str, Any]:
        """Returns `attention`, the decoder's `state` and, unless training, its `answer`."""
        outputs = super().call({name: inputs[name] for name in self.input}, training=training)
        if not training:
            outputs["answer"], outputs["confidence"] = self.decoder.generate(outputs["state"])
        return outputs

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
        if sample_weight is not None:
            weights *= ops.reshape(ops.cast(sample_weight, "float32"), (-1, 1))
        # Keras averages over steps too, which would make the loss depend on the padding.
        weights *= ops.cast(ops.shape(weights)[1], "float32")
        return super().compute_loss(x, targets, logits, weights, training)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        if self._has_word_metrics:
            return super().compute_metrics(x, *self._score(x, y, y_pred))
        return self.get_metrics_result()

    def _score(self, x: Any, y: Any, y_pred: Any) -> tuple[Any, Any, Any]:
        answer = x.get("answer") if y is None else y
        if answer is None:
            raise ValueError('A batch needs the right ids, under the key "answer" or as `y`.')
        if len(answer.shape) == 1:
            answer = ops.expand_dims(answer, 1)
        if self.preprocessor is None and (answer.shape[1] or 0) > self.decoder.max_words:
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
            ones = {name: np.ones((1,) * len(x.shape), "int32") for name, x in self.input.items()}
            self._symbolic_build(data_batch=(ones | {"answer": np.ones((1, 1), "int32")},))

    def predict_step(self, *args: Any) -> Any:
        result = super().predict_step(*args)
        outputs = result[0] if isinstance(result, tuple) else result  # JAX adds its variables.
        del outputs["state"]
        return result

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
            keep_best: Whether to end with the weights of the epoch with the lowest `val_loss`.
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

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Returns a dict with an entry for each example under each key, in the examples' order.

        Raw examples give the keys of `Answer.to_dict`. Batches give `answer` as padded ids,
        `confidence` and `attention`.
        """
        if not is_text(x):
            return super().predict(x, batch_size, *args, **kwargs)
        answers = list(self.answer_all(x, batch_size))
        return {
            "answer": [answer.text for answer in answers],
            "confidence": np.array([answer.confidence for answer in answers]),
            "sentences": [answer.sentences for answer in answers],
            "attention": [answer.attention for answer in answers],
            "dropped_sentences": np.array([answer.dropped_sentences for answer in answers]),
            "unknown_words": np.array([answer.unknown_words for answer in answers]),
        }

    def answer(self, story: str | Sequence[str], question: str) -> Answer:
        """Answers a question about a story, which is a text or a list of sentences.

        Raises:
            DataError: If the story or the question is empty or past a limit.
        """
        return self._get_answerer().answer(story, question)

    def answer_all(self, examples: Any, batch_size: int | None = None) -> Iterator[Answer]:
        """Yields an `Answer` for each raw example, in order, without holding them all."""
        return self._get_answerer().answer_all(examples, batch_size or self.recipe.batch_size)

    def _get_answerer(self) -> "Answerer":
        if self._answerer is None:
            self.require_preprocessor()
            from keras_dmn.models.answerer import Answerer

            self._answerer = Answerer(self)
        return self._answerer

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Saves as Keras does. An interrupted save leaves an earlier `.keras` file whole."""
        is_local = str(filepath).endswith(".keras") and "://" not in str(filepath)
        if not is_local or (not overwrite and Path(filepath).exists()):
            super().save(filepath, overwrite, **kwargs)
            return
        with files.replacing(filepath) as partial:
            super().save(partial, **kwargs)

    def export(self, filepath: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Writes a SavedModel for TF Serving, with text in and text out, in float32.

        Its inputs are `story` and `question`, a string each for each example. Its outputs have the
        keys of `Answer.to_dict`, padded, with `sentence_count` and `status`. The folder appears
        whole or not at all. A model without a preprocessor, or another `format`, is left to Keras.

        Raises:
            ModelError: If `filepath` is taken by anything but an empty folder or a SavedModel.
        """
        export_format = args[0] if args else kwargs.get("format", "tf_saved_model")
        if self.preprocessor is None or export_format != "tf_saved_model":
            super().export(filepath, *args, **kwargs)
            return
        from keras_dmn.serving.export import export

        export(self, Path(filepath))

    def rebuilt(self, **changes: Any) -> Self:
        """Returns an untrained model with this one's arguments, apart from `changes`.

        Layers that the caller supplied are shared with it, and keep their weights.
        """
        own: dict[str, Any] = {
            "preprocessor": self.preprocessor,
            "max_sentences": self.max_sentences,
        }
        return type(self)(**self._settings.value | own | changes)

    def get_config(self) -> dict[str, Any]:
        settings = self._settings.value | {"preprocessor": self.preprocessor}
        return keras.saving.serialize_keras_object(settings) | {
            "max_sentences": self.max_sentences,
            "name": self.name,
            "trainable": self.trainable,
            "format_version": FORMAT_VERSION,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        config = dict(config)
        if (version := config.pop("format_version")) > FORMAT_VERSION:
            raise ModelError(
                f"the model has format version {version}, and this keras-dmn reads up to "
                f"{FORMAT_VERSION}. Upgrade keras-dmn."
            )
        if config["preprocessor"]:
            import keras_dmn.preprocessing.preprocessor  # noqa: F401  Registers the class.

        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))


def _step_function(model: MemoryNetwork, stock: Any, training: bool) -> Any:
    if keras.backend.backend() != "tensorflow":
        return stock
    from keras_dmn.training.tensorflow_steps import step_function

    return step_function(model, stock, training)


class _Untracked:
    """Hides a value from Keras, which would otherwise save the layers in it a second time."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.value = value


def batch_inputs() -> dict[str, Any]:
    """Returns a model's symbolic inputs: ids, with 0 for padding."""
    return {
        "story": keras.Input((None, None), dtype="int32", name="story"),
        "question": keras.Input((None,), dtype="int32", name="question"),
    }


def vocabulary_sizes(
    preprocessor: "Preprocessor | None", vocabulary_size: int | None, max_answer_words: int | None
) -> tuple[int, int, int]:
    """Returns the number of known ids, the number that answers use, and an answer's most words."""
    if max_answer_words is not None:
        arguments.positive("max_answer_words", max_answer_words)
    if preprocessor is None and vocabulary_size is not None:
        return vocabulary_size, vocabulary_size, max_answer_words or 1
    if not hasattr(preprocessor, "answer_words") or vocabulary_size is not None:
        raise ValueError(
            "A model needs either a `Preprocessor` or `vocabulary_size`, and not both. "
            f"Received: preprocessor={preprocessor!r:.60}, vocabulary_size={vocabulary_size!r}"
        )
    assert preprocessor is not None
    words = max_answer_words or preprocessor.max_answer_words
    return preprocessor.vocabulary_size, preprocessor.answer_words + 1, words
