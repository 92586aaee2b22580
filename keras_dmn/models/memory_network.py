"""What every model does beyond its wiring and training: text in and out, and saving."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import keras
import numpy as np

from keras_dmn import arguments, files
from keras_dmn.errors import ModelError
from keras_dmn.explain.answer import Answer
from keras_dmn.layers.tag_decoder import TagDecoder
from keras_dmn.training.accuracy import AnswerAccuracy, TokenAccuracy
from keras_dmn.training.text_or_ids import is_text
from keras_dmn.training.trainer import Trainer

if TYPE_CHECKING:
    from keras_dmn.models.answerer import Answerer
    from keras_dmn.preprocessing.preprocessor import Preprocessor

FORMAT_VERSION = 1


class MemoryNetwork(Trainer):
    """A functional model from a story and a question to an answer.

    A subclass wires layers from `batch_inputs()` to the attention and a decoder's state. `fit`,
    `evaluate` and `predict` then take raw examples, or batches of ids.

    Args:
        inputs: The dict from `batch_inputs()`.
        attention: `(batch, passes, sentences)`.
        state: The output of a decoder that is named `"decoder"`.
        preprocessor: What turns text into ids, or `None` for a model that takes only ids.
        max_sentences: How many of a raw story's last sentences are read, or `None` for all.
        settings: The subclass's other arguments, which are saved.
    """

    def __init__(
        self,
        *,
        inputs: dict[str, Any],
        attention: Any,
        state: dict[str, Any],
        preprocessor: "Preprocessor | None",
        max_sentences: int | None = None,
        settings: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(inputs=inputs, outputs={"attention": attention, "state": state}, **kwargs)
        if max_sentences is not None:
            max_sentences = arguments.positive("max_sentences", max_sentences)
        self.preprocessor = preprocessor
        self._max_sentences = max_sentences
        self._settings = _Untracked(settings or {})
        self._answerer: Answerer | None = None
        self.accuracy = AnswerAccuracy()
        if self.is_tagging:
            self.token_accuracy = TokenAccuracy()
        self.compile()

    @property
    def max_sentences(self) -> int | None:
        return self._max_sentences

    @property
    def decoder(self) -> Any:
        return self.get_layer("decoder")

    @property
    def is_tagging(self) -> bool:
        return isinstance(self.decoder, TagDecoder)

    @property
    def has_word_facts(self) -> bool:
        return self._settings.value.get("facts") == "words"

    @property
    def supervises_gates(self) -> bool:
        return bool(self._settings.value.get("supervise_gates"))

    @property
    def parser(self) -> str | None:
        """The spaCy pipeline of a model that reads trees. It can be changed."""
        return self._settings.value.get("parser")

    @parser.setter
    def parser(self, name: str) -> None:
        if self.parser is None:
            raise ModelError(f"{type(self).__name__} reads no trees, so it has no parser.")
        self._settings.value["parser"] = str(name)

    def require_preprocessor(self) -> "Preprocessor":
        if self.preprocessor is None:
            raise ModelError(
                "this model was built with `vocabulary_size`, so it takes batches of ids and not "
                "text. Build it with a `Preprocessor` to give it text."
            )
        return self.preprocessor

    def call(self, inputs: dict[str, Any], training: bool | None = None) -> dict[str, Any]:
        """Returns `attention`, the decoder's `state` and, unless training, its `answer`."""
        for name in self.input.keys() - inputs.keys():
            raise ValueError(f'This model\'s batches need "{name}". Received: {list(inputs)}')
        outputs = super().call({name: inputs[name] for name in self.input}, training=training)
        if not training:
            outputs["answer"], outputs["confidence"] = self.decoder.generate(outputs["state"])
        return outputs

    def predict_step(self, *args: Any) -> Any:
        result = super().predict_step(*args)
        outputs = result[0] if isinstance(result, tuple) else result  # JAX adds its variables.
        del outputs["state"]
        return result

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Returns a dict with an entry for each example under each key, in the examples' order.

        Raw examples give the keys of `Answer.to_dict`. Batches give `answer` as padded ids,
        `confidence` and `attention`.
        """
        if not is_text(x):
            return super().predict(x, batch_size, *args, **kwargs)
        answers = list(self.answer_all(x, batch_size))
        return {
            **({"tags": [answer.tags for answer in answers]} if self.is_tagging else {}),
            "answer": [answer.text for answer in answers],
            "confidence": np.array([answer.confidence for answer in answers]),
            "sentences": [answer.sentences for answer in answers],
            "attention": [answer.attention for answer in answers],
            "dropped_sentences": np.array([answer.dropped_sentences for answer in answers]),
            "unknown_words": np.array([answer.unknown_words for answer in answers]),
        }

    def answer(self, story: str | Sequence[str], question: str | None = None) -> Answer:
        """Answers a question about a story, which is a text or a list of sentences.

        A model that was trained on one question only needs none.

        Raises:
            DataError: If the story or the question is empty or past a limit.
        """
        return self.answerer().answer(story, question)

    def answer_all(self, examples: Any, batch_size: int | None = None) -> Iterator[Answer]:
        """Yields an `Answer` for each raw example, in order, without holding them all."""
        return self.answerer().answer_all(examples, batch_size or 128)

    def answerer(self) -> "Answerer":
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

        Its inputs are `story` and `question`, a string each for each example. A model that reads
        trees takes `words` and `heads` in place of `story`. Its outputs have the keys of
        `Answer.to_dict`, padded, with `sentence_count` and `status`. The folder appears whole or
        not at all. A model without a preprocessor, or another `format`, is left to Keras.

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


class _Untracked:
    """Hides a value from Keras, which would otherwise save the layers in it a second time."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.value = value
