"""A whole training run: from the names of data to a folder with the best model in it."""

import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_dmn import files
from keras_dmn.errors import DataError, DivergedError, ModelError
from keras_dmn.models.loading import load_model
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.training import device_report, hardware
from keras_dmn.training.stopping import has_stayed_perfect


def train(
    settings: RunSettings,
    folder: RunFolder,
    overwrite: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    tensorboard: bool = False,
    share: float = 1,
) -> None:
    """Trains into `folder`, or goes on with the unfinished run in it.

    With a `share` below 1, the run is left unfinished once it has had that share of its epochs.
    """
    strategy = hardware.strategy()
    folder.check_usable(overwrite)
    settings = (settings if overwrite else settings.resumed_in(folder)).completed()
    examples, validation = settings.load_examples()
    with (
        folder.open(settings.description(), overwrite),
        hardware.precision(str(settings.precision)),
    ):
        folder.check_resumable()
        _follow_chief(strategy, folder)
        record = _Record(folder, settings, share)
        if not record.is_done():
            device_report.warn_of_idle_gpu()
            keras.utils.set_random_seed(settings.seed)
            with hardware.scope(strategy):
                if folder.steps:
                    model = load_model(folder.checkpoint_path)
                else:
                    model = _new_model(settings, examples)
            if tensorboard:
                logs = keras.callbacks.TensorBoard(str(folder.logs_path), write_graph=False)
                callbacks = [*callbacks, logs]
            # Building draws random numbers, and a resumed run must still get the same batches.
            keras.utils.set_random_seed(settings.seed)
            try:
                _fit(model, settings, examples, validation, [record, *callbacks], len(folder.steps))
            except KeyboardInterrupt:
                # Workers can save only all together, and the others have not been interrupted.
                if not (
                    folder.steps or folder.holds_earlier_work or hardware.has_workers(strategy)
                ):
                    model.save(folder.model_path)
                raise
            except tf.errors.OpError as error:
                if tensorboard and str(folder.logs_path) in error.message:
                    cause = error.message.rpartition("}} ")[2]
                    raise OSError(f"{folder.logs_path} cannot be written: {cause}") from error
                raise
        if not record.has_paused:
            folder.finish()


def rehearse(settings: RunSettings) -> None:
    """Raises whatever `train` would raise before its first step, and writes nothing."""

    def stop(logs: Any) -> None:
        raise _Ready

    settings = settings.completed()
    examples, validation = settings.load_examples()
    with hardware.precision(str(settings.precision)), contextlib.suppress(_Ready):
        callbacks = [keras.callbacks.LambdaCallback(on_train_begin=stop)]
        _fit(_new_model(settings, examples), settings, examples, validation, callbacks)


class _Ready(Exception):
    """Leaves `fit` once it has checked and encoded the examples."""


def _fit(
    model: MemoryNetwork,
    settings: RunSettings,
    examples: Any,
    validation: Any,
    callbacks: Sequence[keras.callbacks.Callback],
    initial_epoch: int = 0,
) -> None:
    model.fit(
        examples,
        validation_data=validation,
        batch_size=settings.batch_size,
        epochs=settings.epochs,
        initial_epoch=initial_epoch,
        callbacks=callbacks,
        keep_best=False,
        verbose=0,
    )


def _follow_chief(strategy: tf.distribute.Strategy, folder: RunFolder) -> None:
    """Brings a worker's own folder to where the chief's is, so that they need share no disk."""
    if not hardware.has_workers(strategy):
        return
    checkpoint = folder.checkpoint_path.read_bytes() if folder.steps else b""
    checkpoint = hardware.from_chief(strategy, checkpoint)
    folder.steps = json.loads(hardware.from_chief(strategy, json.dumps(folder.steps).encode()))
    if checkpoint and not hardware.is_chief(strategy):
        with files.writing(folder.checkpoint_path):
            folder.checkpoint_path.write_bytes(checkpoint)


def _new_model(settings: RunSettings, examples: Any) -> MemoryNetwork:
    options, preparing = settings.model_options, settings.preprocessor_options
    try:
        if settings.start_from:
            model = settings.starting_model().grown(examples, settings.max_vocabulary, **options)
        else:
            model = settings.model_class.for_data(examples, preparing, **settings.new_model_options)
    except (DataError, ModelError):
        raise
    except ValueError as error:  # Settings that do not go together, or not with this data.
        raise ModelError(str(error)) from error
    recipe = dataclasses.replace(model.recipe, learning_rate=float(settings.learning_rate or 0))
    model.compile(recipe.optimizer(), schedule=True)
    return model


class _Record(keras.callbacks.Callback):
    """Writes each epoch to the folder, and stops early by the folder's history."""

    def __init__(self, folder: RunFolder, settings: RunSettings, share: float) -> None:
        super().__init__()
        self._folder, self._patience, self._share = folder, settings.patience, share
        self._perfect_epochs = settings.perfect_epochs
        # So the history alone says which epoch is the best.
        self._rule = {"best_by": settings.best_by} if settings.best_by else {}
        self.has_paused = False

    def is_done(self) -> bool:
        if not (steps := self._folder.steps):
            return False
        has_stalled = self._folder.epochs_without_gain >= (self._patience or math.inf)
        return has_stalled or "has_stayed_perfect" in steps[-1]

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._start = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"] + logs["val_loss"]):
            kept = f" {self._folder.model_path} has the best model before that." * bool(epoch)
            raise DivergedError(
                f"training diverged in epoch {epoch + 1}. Try a lower --learning-rate.{kept}"
            )
        seconds = round(time.perf_counter() - self._start, 2)
        figures, count = {"seconds": seconds, **logs, **self._rule}, self._perfect_epochs
        if count and has_stayed_perfect([*self._folder.steps, figures], self.model, count):
            figures["has_stayed_perfect"] = True
        self._folder.add_epoch(self.model, figures)
        epochs = self.params["epochs"]
        is_over = self.is_done() or epoch + 1 == epochs
        self.has_paused = not is_over and epoch + 1 >= self._share * epochs
        self.model.stop_training = is_over or self.has_paused
