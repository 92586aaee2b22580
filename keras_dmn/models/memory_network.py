"""The base of every model. Each method hands its work to the object whose job that is."""

import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import keras

from keras_dmn import arguments, files, internals
from keras_dmn.answering.story import Story
from keras_dmn.answers.choice import kind_of
from keras_dmn.answers.kind import AnswerKind, example_weights
from keras_dmn.errors import ModelError
from keras_dmn.explain.answer import Answer
from keras_dmn.models import formats
from keras_dmn.training import compiling
from keras_dmn.training.callbacks import users_callbacks
from keras_dmn.training.extra_loss import ExtraLoss
from keras_dmn.training.recipe import Recipe
from keras_dmn.training.stopping import KeepBestWeights, ReportPenalty, StopWhenPerfect
from keras_dmn.training.text_or_ids import holds_text, is_text, unless_generated_text

# Whatever handles text needs TensorFlow, and a model of ids must work without it. So those modules
# are imported by the methods that use them.
if TYPE_CHECKING:
    from keras_dmn.answering.answerer import Answerer
    from keras_dmn.preprocessing.encoder import Encoder
    from keras_dmn.preprocessing.pools import Pools
    from keras_dmn.preprocessing.preprocessor import Preprocessor
    from keras_dmn.training.epochs import Variation

# Threads that each made their own would each trace the model.
_ONE_ANSWERER = threading.Lock()


class MemoryNetwork(internals.Model):
    """The base class of every model: a functional Keras model from a story to an answer.

    A subclass wires layers from `batch_inputs()` to the attention and to a decoder. It can then be
    trained on raw text, asked questions, saved and exported, with no more code.

    Args:
        inputs: The dict that `batch_inputs()` returned.
        attention: How much each pass looked at each fact, as `(batch, passes, sentences)`.
        state: The output of the model's decoder. That layer must have the name `"decoder"`.
        preprocessor: The `Preprocessor` that turns text into ids, or `None` for a model that takes
            only ids.
        max_sentences: How many of a story's last sentences are read, or `None` to read them all.
        settings: The subclass's other arguments by name. They are saved, and are given to its
            constructor again when the model is loaded. With `"facts": "words"` among them, the
            attention is taken to be over the story's words.
        kind: The object that scores and spells the decoder's answers. By default it follows from
            the decoder's class.
        extra_losses: Losses that are added to that of the answers.

    Example:

    ```python
    import keras
    import keras_dmn
    from keras_dmn import layers


    class SmallDMN(keras_dmn.MemoryNetwork):
        def __init__(self, preprocessor, **kwargs):
            embed = layers.WordEmbedding(preprocessor.vocabulary_size, 8)
            encode = layers.PositionalEncoding()
            decode = layers.AnswerDecoder(preprocessor.answer_words + 1, name="decoder")

            inputs = keras_dmn.batch_inputs()
            story, question = (encode(embed(ids), mask=ids > 0) for ids in inputs.values())
            is_fact = keras.ops.any(inputs["story"] > 0, axis=-1)
            memory, attention = layers.EpisodicMemory(8, 1)(story, question, mask=is_fact)
            graph = {"inputs": inputs, "attention": attention, "state": decode(memory, question)}
            super().__init__(**graph, preprocessor=preprocessor, **kwargs)


    model = SmallDMN(keras_dmn.Preprocessor(["barn", "Ada", "ran"]))
    print(model.answer("Ada ran to the barn.", "Where is Ada?"))
    ```
    """

    recipe = Recipe()

    def __init__(
        self,
        *,
        inputs: dict[str, Any],
        attention: Any,
        state: dict[str, Any],
        preprocessor: "Preprocessor | None",
        max_sentences: int | None = None,
        settings: dict[str, Any] | None = None,
        kind: AnswerKind | None = None,
        extra_losses: Sequence[ExtraLoss] = (),
        **kwargs: Any,
    ) -> None:
        arguments.warn_of_unknown(type(self).__name__, kwargs, ["name", "trainable", "dtype"])
        super().__init__(inputs=inputs, outputs={"attention": attention, "state": state}, **kwargs)
        self.preprocessor = preprocessor
        self.answer_kind = kind or kind_of(self.decoder, preprocessor)
        self.extra_losses = tuple(extra_losses)
        self.max_sentences = max_sentences
        # Keras looks into a dict, and would save the layers in it a second time.
        self._settings = SimpleNamespace(**settings or {})
        # Keras reports the metrics that a model holds.
        self._answer_metrics = self.answer_kind.metrics
        self._answerer: Answerer | None = None
        self.recipe = self.recipe_for(settings or {})
        self.compile()

    @classmethod
    def recipe_for(cls, settings: dict[str, Any]) -> Recipe:
        """Says how a model of this class is trained, for a class that has more than one recipe.

        Args:
            settings: Some of the model's arguments, by name.

        Returns:
            The recipe that they ask for.
        """
        return cls.recipe

    @classmethod
    def for_data(cls, examples: Any, preparing: dict[str, Any], **settings: Any) -> Self:
        """Builds the new model that a run starts from.

        Args:
            examples: The training examples.
            preparing: Options for `Preprocessor.from_data`.
            **settings: The model's own arguments.

        Returns:
            An untrained model.
        """
        from keras_dmn.preprocessing.preprocessor import Preprocessor

        return cls(preprocessor=Preprocessor.from_data(examples, **preparing), **settings)

    @property
    def max_sentences(self) -> int | None:
        """How many of a story's last sentences are read, or `None` for all. It can be changed."""
        return self._max_sentences

    @max_sentences.setter
    def max_sentences(self, count: int | None) -> None:
        self._max_sentences = None if count is None else arguments.positive("max_sentences", count)
        self._answerer = None

    @property
    def takes_text(self) -> bool:
        return self.preprocessor is not None

    @property
    def decoder(self) -> Any:
        return self.get_layer("decoder")

    @property
    def parser(self) -> str | None:
        """The spaCy pipeline of a model that reads trees. It can be changed."""
        return getattr(self._settings, "parser", None)

    @parser.setter
    def parser(self, name: str) -> None:
        if self.parser is None:
            raise ModelError(f"{type(self).__name__} reads no trees, so it has no parser.")
        self._settings.parser, self._answerer = str(name), None

    def _require_preprocessor(self) -> "Preprocessor":
        if self.preprocessor is None:
            raise ModelError(
                "this model was built with `vocabulary_size`, so it takes batches of ids and not "
                "text. Build it with a `Preprocessor` to give it text."
            )
        return self.preprocessor

    def make_encoder(self) -> "Encoder":
        """Says how this model reads. A model that has no vocabulary overrides it.

        Returns:
            The object that turns text into this model's inputs.
        """
        from keras_dmn.preprocessing.id_encoders import id_encoder

        facts = getattr(self._settings, "facts", None)
        return id_encoder(self._require_preprocessor(), self.max_sentences, facts, self.parser)

    def answerer(self) -> "Answerer":
        """Joins this model's encoder, its layers and its kind of answer.

        Returns:
            The object that takes text through them. It keeps the graphs that it has traced.
        """
        with _ONE_ANSWERER:
            if self._answerer is None:
                encoder = self.make_encoder()
                from keras_dmn.answering.answerer import Answerer

                self._answerer = Answerer(encoder, self, self.answer_kind)
            return self._answerer

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if holds_text(inputs):
            raise ValueError(
                "A model is called on a batch of ids, such as `model.batches(examples)` gives. "
                f"For text, use `model.answer` or `model.predict`. Received: {inputs!r:.60}"
            )
        return super().__call__(inputs, *args, **kwargs)

    def call(self, inputs: dict[str, Any], training: bool | None = None) -> dict[str, Any]:
        """Returns `attention`, the decoder's `state` and, unless training, its `answer`."""
        for name in self.input.keys() - inputs.keys():
            raise ValueError(f'This model\'s batches need "{name}". Received: {list(inputs)}')
        outputs = super().call({name: inputs[name] for name in self.input}, training=training)
        return outputs if training else outputs | self.answer_kind.generate(outputs["state"])

    # Training, from `fit` down to the loss of one step.

    def compile(
        self,
        optimizer: Any = None,
        loss: Any = None,
        *,
        schedule: bool | None = None,
        **kwargs: Any,
    ) -> None:
        """Compiles the model as Keras does. A new model is already compiled with its recipe.

        `accuracy`, the share of answers that are wholly right, is always reported. A loss or a
        metric of your own is given the logits for each word of the answer.

        Args:
            optimizer: A Keras optimizer, or `None` for the recipe's.
            loss: A loss of your own that takes logits, or `None` for the cross-entropy. Keras's
                sparse cross-entropy is given `from_logits=True`, and its other losses are refused.
            schedule: Whether `fit` raises and lowers the learning rate as the recipe says. By
                default it does so for the recipe's optimizer, and not for one of your own.
            **kwargs: The other arguments of `keras.Model.compile`.
        """
        loss = compiling.for_logits(loss) if loss else self.answer_kind.loss()
        kwargs = compiling.with_fitting_metrics(kwargs)
        self._has_word_metrics = bool(kwargs.get("metrics") or kwargs.get("weighted_metrics"))
        if schedule is None and optimizer is not None and optimizer is self.optimizer:
            schedule = self._follows_schedule
        self._follows_schedule: bool = optimizer is None if schedule is None else schedule
        # XLA would compile again for every story length.
        kwargs.setdefault("jit_compile", keras.backend.backend() == "jax")
        super().compile(optimizer or self.recipe.optimizer(), loss, **kwargs)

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
        """Trains the model as Keras does, on raw examples or on batches of ids.

        Raw examples are put into batches of stories that are about equally long. With
        `validation_split`, no story falls on both sides. If the validation data has several tasks,
        the logs have an entry `val_accuracy/TASK` for each. A warning counts the answers and words
        that the model's vocabulary lacks, and `grown` makes a model that has them.

        Args:
            x: The examples, as a dataset from `keras_dmn.load`, a list of dicts or a pandas frame.
                Batches of ids also work.
            y: Each example's answer, if `x` has none. For batches of ids, the right ids.
            batch_size: The number of examples in a batch, or `None` for the recipe's.
            epochs: How many epochs to train for, or `None` for the recipe's number. With `None` and
                `keep_best`, training also ends once validation has stayed perfect.
            verbose: As in Keras.
            callbacks: As in Keras.
            keep_best: Whether training ends with the weights of the best epoch. That is the one
                with the lowest `val_loss`, less the L2 `penalty` in it. For a tagger, it is the one
                with the highest `val_token_accuracy`.
            **kwargs: The other arguments of `keras.Model.fit`, such as `validation_data` and
                `sample_weight`. For raw examples, the keys of `class_weight` are answers.

        Returns:
            The Keras `History`, with the loss and the accuracy of each epoch.

        Raises:
            DataError: If an example cannot be used, or the model can give none of the answers.
        """
        x, callbacks = unless_generated_text(x), users_callbacks(callbacks)
        kwargs["validation_data"] = unless_generated_text(kwargs.get("validation_data"))
        has_own_rates = any(isinstance(c, keras.callbacks.LearningRateScheduler) for c in callbacks)
        schedule = self.recipe.schedule() if self._follows_schedule and not has_own_rates else []
        own = [*self.answer_kind.callbacks(), *schedule, ReportPenalty()]
        own += [KeepBestWeights()] * keep_best + [StopWhenPerfect()] * (
            epochs is None and keep_best
        )
        options = {"x": x, "y": y, "batch_size": batch_size, "epochs": epochs}
        options |= kwargs | {"callbacks": [*own, *callbacks]}
        if is_text(x) or is_text(kwargs.get("validation_data")):
            from keras_dmn.training import device_report
            from keras_dmn.training.fitting import with_batches

            options = with_batches(self, options)
            if verbose:
                device_report.announce(getattr(self, "distribute_strategy", None))
        if options["epochs"] is None:
            raise ValueError("`epochs` can be None only for raw examples. Received: batches of ids")
        return super().fit(verbose=verbose, **options)

    def variations(self, pools: "Pools") -> list["Variation"]:
        """Says how training changes each batch, so that the model cannot learn it by heart.

        Args:
            pools: The encoded training examples.

        Returns:
            Functions that each take a batch and a random generator, and return a batch.
        """
        from keras_dmn.training.disguise import Disguise
        from keras_dmn.training.swapping import SwapNames

        if self.recipe.swaps_names:
            return [SwapNames.of(pools, self.decoder.vocabulary_size)]
        if not self.recipe.disguises_words:
            return []
        return [Disguise.of(pools, self._require_preprocessor().vocabulary_size)]

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        """Scores the model as Keras does, on raw examples or on batches of ids.

        Args:
            x: Examples with their answers, in any form that `fit` takes.
            y: Each example's answer, if `x` has none. For batches of ids, the right ids.
            batch_size: The number of examples in a batch. It does not change the result.
            *args: The other arguments of `keras.Model.evaluate`.
            **kwargs: The same, by name, such as `return_dict`.

        Returns:
            The loss, the share of answers that are wholly right, and any other metrics.
        """
        if not is_text(x := unless_generated_text(x)):
            return super().evaluate(x, y, batch_size, *args, **kwargs)
        from keras_dmn.training.fitting import evaluation_batches, labelled

        names = ("verbose", "sample_weight", "steps", "callbacks", "return_dict")
        kwargs |= dict(zip(names, args, strict=False))
        examples = labelled(x, y, kwargs.pop("sample_weight", None))
        batches, _ = evaluation_batches(self, examples, batch_size, kwargs.pop("steps", None))
        return super().evaluate(batches, **kwargs)

    def batches(self, examples: Any, batch_size: int | None = None, training: bool = False) -> Any:
        """Makes the batches that `fit` or `evaluate` would use, for a training loop of your own.

        Args:
            examples: Raw examples with their answers, in any form that `fit` takes.
            batch_size: The most examples in a batch, or `None` for the recipe's.
            training: Whether the batches are for training. They are then drawn anew on each pass.

        Returns:
            A `tf.data.Dataset` of dicts, which the model and its `compute_loss` take. Stories of
            about equal length share a batch, so the examples are not in order.

        Example:

        ```python
        import keras_dmn

        train = [{"story": "Ada ran to the barn.", "question": "Where is Ada?", "answer": "barn"}]
        model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(train), units=8, passes=1)
        for batch in model.batches(train, training=True):
            print(model.compute_loss(batch, y_pred=model(batch, training=True)))
        ```
        """
        from keras_dmn.training import fitting

        if training:
            return fitting.training_batches(self, examples, batch_size)
        return fitting.evaluation_batches(self, examples, batch_size)[0]

    def _adapt(self, examples: Any) -> None:
        """Learns from training examples what needs no gradient."""

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        if not is_text(x):
            return super().train_on_batch(x, y, sample_weight, class_weight, return_dict)
        from keras_dmn.training import encoding, fitting

        batch = encoding.training_batch(self, fitting.labelled(x, y, sample_weight), class_weight)
        return super().train_on_batch(batch, return_dict=return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        if not is_text(x):
            return super().test_on_batch(x, y, sample_weight, return_dict)
        return self.evaluate(x, y, verbose=0, sample_weight=sample_weight, return_dict=return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        return self.predict(x) if is_text(x) else super().predict_on_batch(x)

    def train_step(self, *args: Any) -> Any:
        if internals.replica_count(self) == 1:
            return super().train_step(*args)
        from keras_dmn.training.replicas import shared_step

        return shared_step(self, args[0], training=True)

    def test_step(self, *args: Any) -> Any:
        if internals.replica_count(self) == 1:
            return super().test_step(*args)
        from keras_dmn.training.replicas import shared_step

        return shared_step(self, args[0], training=False)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        sample_weight = example_weights(x, sample_weight)
        scored = self.answer_kind.score(x, y, y_pred)
        self.answer_kind.update_metrics(scored, x, y, y_pred)
        loss = super().compute_loss(x, *scored.for_loss(sample_weight), training)
        for extra_loss in self.extra_losses:
            loss += extra_loss(x, y_pred["state"], sample_weight, training)
        return loss

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        if self._has_word_metrics:
            scored, weights = (
                self.answer_kind.score(x, y, y_pred),
                example_weights(x, sample_weight),
            )
            return super().compute_metrics(x, *scored.for_metrics(weights))
        return self.get_metrics_result()

    # Answering.

    def answer(self, story: str | Sequence[str], question: str | None = None) -> Answer:
        """Answers one question about one story.

        Args:
            story: A text, or a list of sentences.
            question: The question. A model that was trained on one question only needs none.

        Returns:
            An `Answer`, with its text, its confidence and what the model looked at.

        Raises:
            DataError: If the story or the question is empty, or is past a limit.
        """
        return self.answerer().answer(story, question)

    def read(self, story: str | Sequence[str]) -> Story:
        """Does the work on a story that needs no question, so that it can be asked about often.

        Args:
            story: A text, or a list of sentences.

        Returns:
            A `Story`, whose `answer` takes a question and whose `extend` takes more text.

        Raises:
            DataError: If the story is past a limit.
        """
        return Story(self.answerer(), story)

    def answer_all(self, examples: Any, batch_size: int | None = None) -> Iterator[Answer]:
        """Answers many examples, without holding them all in memory.

        Args:
            examples: Raw examples in any form that `fit` takes. They need no answers.
            batch_size: The most examples that are answered together.

        Yields:
            An `Answer` for each example, in the examples' order.
        """
        return self.answerer().answer_all(examples, batch_size or self.recipe.answer_batch_size)

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Answers many examples, and gathers the answers by key as Keras does.

        Args:
            x: Raw examples, or batches of ids.
            batch_size: The most examples that are answered together.
            *args: The other arguments of `keras.Model.predict`.
            **kwargs: The same, by name.

        Returns:
            A dict with an entry for each example under each key, in the examples' order. Raw
            examples give the keys of `Answer.to_dict`. Batches give `"answer"` as padded ids,
            `"confidence"` and `"attention"`.
        """
        if is_text(x := unless_generated_text(x)):
            from keras_dmn.training.predicting import predict

            return predict(self, x, batch_size, *args, **kwargs)
        return super().predict(x, batch_size, *args, **kwargs)

    def predict_step(self, *args: Any) -> Any:
        result = super().predict_step(*args)
        outputs = result[0] if isinstance(result, tuple) else result  # JAX adds its variables.
        del outputs["state"]
        return result

    # Copies and files.

    def rebuilt(self, **changes: Any) -> Self:
        """Builds this model again. Layers that you supplied are shared, and keep their weights.

        Args:
            **changes: The constructor's arguments that should differ.

        Returns:
            An untrained model.
        """
        return type(self)(**self._arguments() | changes)

    def changeable_settings(self) -> set[str]:
        """Says which settings `train --from` may change, because no weight's shape rests on them.

        Returns:
            The settings' names.
        """
        return {
            *("dropout", "freeze_embeddings", "l2", "max_sentences"),
            *("max_tree_depth", "max_vocabulary", "parser", "recipe"),
        }

    def grown(self, examples: Any, max_vocabulary: int | None = None, **changes: Any) -> Self:
        """Makes the copy that `train --from` starts with, which knows the words of new data too.

        Args:
            examples: The new training examples.
            max_vocabulary: The most words to take from them.
            **changes: The constructor's arguments that should differ, such as `dropout`.

        Returns:
            A model with this one's weights and a new optimizer. This one is left as it is.

        Example:

        ```python
        import keras_dmn

        new = [{"story": "The pump broke.", "question": "How is the pump?", "answer": "faulty"}]
        model = keras_dmn.DMNPlus(keras_dmn.Preprocessor(["barn"]), units=8, passes=1).grown(new)
        model.fit(new)
        ```
        """
        from keras_dmn.training import growing

        now = self._arguments()
        for name in sorted(changes.keys() - self.changeable_settings() - {"max_answer_words"}):
            if changes[name] != now.get(name):
                raise ModelError(
                    f"`{name}` cannot change in a trained model, because its weights rest on it. "
                    "`model.rebuilt` makes an untrained model with other settings."
                )
        preprocessor, old_ids = growing.merged(
            self._require_preprocessor(), examples, max_vocabulary
        )
        if "l2" in now and not self.recipe_for(now | changes).has_penalty:
            changes.setdefault("l2", 0)
        changes |= self.answer_kind.needs_for(preprocessor.max_answer_words)
        model = self.rebuilt(preprocessor=preprocessor, **changes)
        growing.carry_over(self, model, old_ids)
        return model

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Saves the model as Keras does, with its vocabulary and its optimizer.

        An earlier `.keras` file is replaced only once the new one is whole.

        Args:
            filepath: Where to save the model. The name should end in `.keras`.
            overwrite: Whether to replace an earlier file without asking.
            **kwargs: The other arguments of `keras.Model.save`.
        """
        is_local = str(filepath).endswith(".keras") and "://" not in str(filepath)
        if not is_local or (not overwrite and Path(filepath).exists()):
            super().save(filepath, overwrite, **kwargs)
            return
        with files.replacing(filepath) as partial:
            super().save(partial, **kwargs)

    def export(self, filepath: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Writes a SavedModel for TF Serving, which takes text and gives text.

        Its inputs are `story` and `question`, with one string for each example. A model that reads
        trees takes `words` and `heads` in place of `story`. Its outputs have the keys of
        `Answer.to_dict`, and also `sentence_count` and `status`. It always computes in float32.
        A model that takes only ids is served with the inputs and outputs of its `predict`.

        Args:
            filepath: The folder to write. It appears whole or not at all.
            *args: The other arguments of `keras.Model.export`. Another `format` is left to Keras.
            **kwargs: The same, by name.

        Raises:
            ModelError: If `filepath` is taken by anything but an empty folder or a SavedModel.
        """
        export_format = args[0] if args else kwargs.get("format", "tf_saved_model")
        if export_format != "tf_saved_model":
            super().export(filepath, *args, **kwargs)
            return
        from keras_dmn.serving.export import export, export_ids

        if self.takes_text:
            export(self._in_float32().answerer(), Path(filepath))
        else:
            export_ids(self._in_float32(), Path(filepath))

    def _in_float32(self) -> Self:
        if self.compute_dtype == "float32":
            return self
        from keras_dmn.training import hardware

        with hardware.precision("float32"):
            model = self.rebuilt()
        model.set_weights(self.get_weights())
        return model

    def _arguments(self) -> dict[str, Any]:
        own = {"preprocessor": self.preprocessor, "max_sentences": self.max_sentences}
        return vars(self._settings) | own

    def get_config(self) -> dict[str, Any]:
        return keras.saving.serialize_keras_object(self._arguments()) | {
            "name": self.name,
            "trainable": self.trainable,
            "format_version": formats.VERSION,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        config = formats.current_config(config)
        if config.get("preprocessor"):
            import keras_dmn.preprocessing.preprocessor  # noqa: F401  Registers the class.

        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))

    def get_compile_config(self) -> dict[str, Any]:
        # Keras lists the optimizer without the loss scaling whose variables it saves.
        return super().get_compile_config() | {
            "optimizer": keras.saving.serialize_keras_object(self.optimizer),
            "optimizer_is_built": self.optimizer.built,
            "schedule": self._follows_schedule,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras leaves this to any model that overrides `compile`.
        options = keras.saving.deserialize_keras_object(formats.current_compile_config(config))
        is_built = options.pop("optimizer_is_built")
        try:
            self.compile(**options)
        except ModelError:  # The first release stored losses and metrics that mean nothing here.
            self.compile(**options | dict.fromkeys(("loss", "metrics", "weighted_metrics")))
        if is_built:
            self.optimizer.build(self.trainable_variables)
