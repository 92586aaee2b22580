"""Shows training as it goes, on standard error."""

from typing import Any

import keras
from tqdm import tqdm

from keras_dmn.training.callbacks import TASK_ACCURACY_PREFIX
from keras_dmn.training.run_folder import RunFolder
from keras_dmn_cli.printing import note


class Progress(keras.callbacks.Callback):
    """Prints a line for each epoch, with a bar during it if standard error is a terminal."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder = folder

    def on_train_begin(self, logs: Any = None) -> None:
        done = len(self._folder.epochs)
        note(
            f"Training {type(self.model).__name__} with {self.model.count_params():,} weights"
            + (f", resuming after epoch {done}." if done else ".")
        )

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._label = f"epoch {epoch + 1}/{self.params['epochs']}"
        self._bar = tqdm(desc=self._label, total=self.params["steps"], leave=False, disable=None)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._bar.close()
        latest = self._folder.epochs[-1]
        note(
            f"{self._label}  {latest['seconds']:.0f} s  "
            f"training: loss {logs['loss']:.4f}, accuracy {logs['accuracy']:.2%}  "
            f"validation: loss {logs['val_loss']:.4f}, accuracy {logs['val_accuracy']:.2%}"
            + ("  (best)" if self._folder.best_epoch is latest else "")
        )
        tasks = [
            f"{key.removeprefix(TASK_ACCURACY_PREFIX)} {value:.1%}"
            for key, value in logs.items()
            if key.startswith(TASK_ACCURACY_PREFIX)
        ]
        for start in range(0, len(tasks), 10):
            note("  " + "  ".join(tasks[start : start + 10]))
