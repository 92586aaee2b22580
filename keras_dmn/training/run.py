"""A whole training run: from the names of data to a folder with the best model in it."""

import dataclasses
import hashlib
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from keras_dmn.data import simulator
from keras_dmn.data.loading import is_tfds_name, load_for_training, load_joined
from keras_dmn.errors import ModelError
from keras_dmn.models.dmn_plus import DMNPlus
from keras_dmn.models.linked_dmn import LinkedDMN
from keras_dmn.models.loading import load_model
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.preprocessing.preprocessor import Preprocessor
from keras_dmn.training.run_folder import RunFolder

MODELS: dict[str, type[MemoryNetwork]] = {"linked-dmn": LinkedDMN, "dmn-plus": DMNPlus}
_BUILT_IN_EPOCHS = 10


@dataclasses.dataclass(frozen=True)
class RunSettings:
    """What to train on and how. No `data` means the built-in stories, and `None` the recipe's."""

    model: str
    data: Sequence[str] = ()
    validation: Sequence[str] = ()
    seed: int = 0
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    model_options: dict[str, Any] = dataclasses.field(default_factory=dict)

    def completed(self) -> "RunSettings":
        recipe = MODELS[self.model].recipe
        return dataclasses.replace(
            self,
            epochs=self.epochs or (None if self.data else _BUILT_IN_EPOCHS),
            patience=self.patience or recipe.patience,
            batch_size=self.batch_size or recipe.batch_size,
            learning_rate=self.learning_rate or recipe.learning_rate,
        )


def train(
    settings: RunSettings,
    folder: RunFolder,
    overwrite: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> None:
    """Trains into `folder`, or goes on with the unfinished run in it."""
    settings = settings.completed()
    folder.check_usable(overwrite)
    examples, validation = _load(settings)
    description = dataclasses.asdict(settings) | {"file_checksums": _checksums(settings)}
    with folder.open(description, overwrite):
        keras.utils.set_random_seed(settings.seed)
        model = load_model(folder.checkpoint_path) if folder.epochs else _build(settings, examples)
        if not _is_out_of_patience(folder, settings.patience):
            # Building draws random numbers, and a resumed run must still get the same batches.
            keras.utils.set_random_seed(settings.seed)
            model.fit(
                examples,
                validation_data=validation,
                batch_size=settings.batch_size,
                epochs=settings.epochs,
                initial_epoch=len(folder.epochs),
                callbacks=[_Record(folder, settings.patience), *callbacks],
                keep_best=False,
                verbose=0,
            )
        folder.finish()


def _load(settings: RunSettings) -> tuple[Any, Any]:
    if settings.data:
        return load_for_training(settings.data, settings.validation)
    examples = simulator.simulate(6000)
    if settings.validation:
        return examples, load_joined(settings.validation, "validation")
    return examples, simulator.simulate(600, seed=1)


def _checksums(settings: RunSettings) -> dict[str, str]:
    checksums = {}
    for source in (*settings.data, *settings.validation):
        if not is_tfds_name(source):
            with Path(source).expanduser().open("rb") as file:
                checksums[source] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return checksums


def _build(settings: RunSettings, examples: Any) -> MemoryNetwork:
    model_class: Any = MODELS[settings.model]
    model = model_class(Preprocessor.from_data(examples), **settings.model_options)
    model.compile(
        dataclasses.replace(model.recipe, learning_rate=settings.learning_rate).optimizer()
    )
    return model


def _is_out_of_patience(folder: RunFolder, patience: int | None) -> bool:
    if not folder.epochs or patience is None:
        return False
    return len(folder.epochs) - folder.best_epoch["epoch"] >= patience


class _Record(keras.callbacks.Callback):
    """Writes each epoch to the folder, and stops early by the folder's history."""

    def __init__(self, folder: RunFolder, patience: int | None) -> None:
        super().__init__()
        self._folder, self._patience = folder, patience

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._start = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"] + logs["val_loss"]):
            kept = f" {self._folder.model_path} has the best model before that." * bool(epoch)
            raise ModelError(
                f"training diverged in epoch {epoch + 1}. Try a lower --learning-rate.{kept}"
            )
        seconds = round(time.perf_counter() - self._start, 2)
        self._folder.add_epoch(self.model, {"seconds": seconds, **logs})
        self.model.stop_training = _is_out_of_patience(self._folder, self._patience)
