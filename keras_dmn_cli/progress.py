"""Shows training as it goes, on standard error."""

from typing import Any

import keras
from tqdm import tqdm

from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.training import device_report
from keras_dmn.training.callbacks import TASK_ACCURACY_PREFIX
from keras_dmn_cli.printing import note

_FEW_VALIDATION_EXAMPLES = 20


class Progress(keras.callbacks.Callback):
    """Prints a line for each epoch, with a bar during it if standard error is a terminal."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder = folder

    def on_train_begin(self, logs: Any = None) -> None:
        done = len(self._folder.steps)
        note(
            f"Training {type(self.model).__name__} with {self.model.count_params():,} weights "
            f"on {device_report.devices(self.model.distribute_strategy)}"
            + (f", resuming after epoch {done}." if done else ".")
        )

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._label = f"epoch {epoch + 1}/{self.params['epochs']}"
        self._bar = tqdm(desc=self._label, total=self.params["steps"], leave=False, disable=None)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._bar.close()
        latest = self._folder.steps[-1]
        mark = "  (best)" if self._folder.best_epoch is latest else ""
        note(f"{self._label}  {_summary(latest)}{mark}")
        tasks = [
            f"{key.removeprefix(TASK_ACCURACY_PREFIX)} {value:.1%}"
            for key, value in logs.items()
            if key.startswith(TASK_ACCURACY_PREFIX)
        ]
        for start in range(0, len(tasks), 10):
            note("  " + "  ".join(tasks[start : start + 10]))

    def on_train_end(self, logs: Any = None) -> None:
        count = self.model.answer_kind.accuracy.example_count()
        if 0 < count < _FEW_VALIDATION_EXAMPLES:
            note(
                f"Validation had only {count} example{'s' * (count > 1)}, so the best epoch and "
                "its accuracy are mostly chance. Add examples, or give --validation."
            )


def show_trial(number: int, max_trials: int, values: dict[str, Any]) -> None:
    note(
        f"trial {number}/{max_trials}  " + "  ".join(f"{k} {v}" for k, v in sorted(values.items()))
    )


def show_trial_epoch(figures: dict[str, Any]) -> None:
    note(f"  epoch {figures['epoch']}  {_summary(figures)}")


def _summary(figures: dict[str, Any]) -> str:
    tags = ", token accuracy {val_token_accuracy:.2%}" * ("val_token_accuracy" in figures)
    return (
        "{seconds:.0f} s  training: loss {loss:.4f}, accuracy {accuracy:.2%}  "
        "validation: loss {val_loss:.4f}, accuracy {val_accuracy:.2%}" + tags
    ).format_map(figures)
