"""What a training run is asked to do."""

import dataclasses
import hashlib
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_dmn.data import simulator
from keras_dmn.data.loading import (
    has_single_sentences,
    is_tfds_name,
    load_for_training,
    load_joined,
)
from keras_dmn.data.readers.source import ReadOptions
from keras_dmn.errors import ModelError
from keras_dmn.files import typed_path
from keras_dmn.models.catalogue import DEFAULT, DEFAULT_FOR_SINGLE_SENTENCES, MODELS
from keras_dmn.models.loading import load_model, model_path, saved_settings
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.runs.work_folder import WorkFolder
from keras_dmn.training import hardware
from keras_dmn.training.stopping import PERFECT_EPOCHS

_BUILT_IN_EPOCHS = 10
_FIRST_RELEASE_OPTIONS = {"linked-dmn": {"whole_names": False}, "dmn": {"copying": False}}


@dataclasses.dataclass(frozen=True)
class RunSettings:
    """What to train on and how. No `data` means the built-in stories, and `None` the default."""

    model: str | None = None
    data: Sequence[str] = ()
    validation: Sequence[str] = ()
    seed: int = 0
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    precision: str | None = None
    start_from: str | None = None
    model_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    columns: dict[str, str] | None = None
    question: str | None = None
    encoding: str | None = None
    classes: int | None = None
    max_vocabulary: int | None = None
    embeddings: str | None = None
    keep_punctuation: bool | None = None
    splitting: str | None = None
    format: str | None = None
    perfect_epochs: int | None = None  # With 0, a run does not end for being perfect.
    best_by: str | None = None  # "accuracy", or else the loss.
    is_first_release: bool = False  # Whether the work was begun by it, and so has its defaults.

    @property
    def model_class(self) -> Any:
        return MODELS[self.model or self._default_model()]

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.columns, self.question, self.encoding, self.classes, self.format)

    @property
    def preprocessor_options(self) -> dict[str, Any]:
        names = ("max_vocabulary", "embeddings", "keep_punctuation", "splitting")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _default_model(self) -> str:
        is_single = has_single_sentences(self.data, self.read_options)
        return DEFAULT_FOR_SINGLE_SENTENCES if is_single else DEFAULT

    def resumed_in(self, folder: WorkFolder) -> "RunSettings":
        """A setting that the unfinished work in `folder` lacks means the old behaviour."""
        is_old = bool(folder.saved_steps()) and "perfect_epochs" not in folder.saved_settings()
        return dataclasses.replace(self, is_first_release=self.is_first_release or is_old)

    @property
    def new_model_options(self) -> dict[str, Any]:
        old = _FIRST_RELEASE_OPTIONS.get(str(self.model), {}) if self.is_first_release else {}
        return old | self.model_options

    def completed(self) -> "RunSettings":
        """Fills the defaults in, so that a run is never resumed with other ones unnoticed."""
        model = self._starting_model_name() if self.start_from else self.model
        model = model or self._default_model()
        started = saved_settings(self.start_from) if self.start_from else {}
        for option in self.model_options.keys() - inspect.signature(MODELS[model]).parameters:
            raise ModelError(f"{model} has no setting {_flag(option)}.")
        recipe = MODELS[model].recipe_for(started | self.model_options)
        perfect_epochs = 0 if self.is_first_release else PERFECT_EPOCHS
        return dataclasses.replace(
            self,
            model=model,
            perfect_epochs=perfect_epochs if self.perfect_epochs is None else self.perfect_epochs,
            best_by=None if self.best_by == "loss" else self.best_by,
            epochs=self.epochs or (None if self.data else _BUILT_IN_EPOCHS),
            patience=self.patience or recipe.patience,
            batch_size=self.batch_size or recipe.batch_size,
            learning_rate=self.learning_rate or recipe.learning_rate,
            precision=self.precision or hardware.default_precision(),
        )

    def load_examples(self) -> tuple[Any, Any]:
        """Returns the training and the validation examples."""
        if self.data:
            return load_for_training(self.data, self.validation, self.read_options)
        examples = simulator.simulate(6000)
        if self.validation:
            return examples, load_joined(self.validation, "validation", self.read_options)
        return examples, simulator.simulate(600, seed=1)

    def description(self) -> dict[str, Any]:
        """Returns all that has to be the same for a run to resume, with the files' contents."""
        paths = {s: Path(s) for s in (*self.data, *self.validation) if not is_tfds_name(s)}
        if self.start_from:
            paths[self.start_from] = model_path(self.start_from)
        if self.embeddings and typed_path(self.embeddings).is_file():
            paths[self.embeddings] = Path(self.embeddings)
        checksums = {}
        for source, path in paths.items():
            with typed_path(path).open("rb") as file:
                checksums[source] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        # A run from before `--format` may need one of these to read its file as it did.
        named = None if self.format in ("csv", "pairs", "tsv") else self.format
        settings = dataclasses.asdict(self) | {"format": named, "file_checksums": checksums}
        del settings["is_first_release"]
        return settings | {"perfect_epochs": self.perfect_epochs or None}

    def starting_model(self) -> MemoryNetwork:
        """Opens the model that `start_from` names, with its reader from where `reader` says."""
        source, options = str(self.start_from), self.model_options
        is_moved = "reader" in options and saved_settings(source).get("reader")
        return load_model(source, reader=options["reader"]) if is_moved else load_model(source)

    def _starting_model_name(self) -> str:
        start = self.starting_model()
        name = next(name for name, model in MODELS.items() if isinstance(start, model))
        if self.model not in (None, name):
            raise ModelError(f"{self.start_from} is a {name}, not a {self.model}. Omit --model.")
        saved = start.get_config() | {"splitting": start.make_encoder().reading.splitting}
        given = self.model_options | self.preprocessor_options
        for option in sorted(given.keys() - start.changeable_settings()):
            if given[option] != saved.get(option):
                raise ModelError(
                    f"{_flag(option)} cannot change in a trained model. Omit it, or omit --from."
                )
        return name


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")
