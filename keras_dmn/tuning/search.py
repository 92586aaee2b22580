"""A whole search: from the names of data to a folder with the best model in it."""

import dataclasses
import logging
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import keras_tuner
from keras_tuner.engine.base_tuner import BaseTuner

from keras_dmn.errors import DivergedError, ModelError
from keras_dmn.runs.run import rehearse
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.training import device_report
from keras_dmn.tuning import space
from keras_dmn.tuning.oracles import make_oracle, read_trial
from keras_dmn.tuning.search_folder import SearchFolder
from keras_dmn.tuning.trial_process import train_in_new_process

_PARALLEL_VARIABLES = ("KERASTUNER_ORACLE_IP", "KERASTUNER_ORACLE_PORT", "KERASTUNER_TUNER_ID")


def is_worker() -> bool:
    """Whether KerasTuner's variables make this process a worker, which trains for a chief."""
    ip, port, name = (os.environ.get(variable) for variable in _PARALLEL_VARIABLES)
    if ip is not None and not (port and name):
        raise ModelError(f"a parallel search needs all of {', '.join(_PARALLEL_VARIABLES)}.")
    return ip is not None and "chief" not in str(name)


@dataclasses.dataclass
class Search:
    """Tries `max_trials` values of the settings that `settings` leaves open."""

    settings: RunSettings
    folder: SearchFolder
    method: str = "bayesian"
    max_trials: int = 10
    tensorboard: bool = False
    prepare_process: Callable[[], None] = lambda: None  # Runs first in each trial's process.
    on_trial: Callable[[int, dict[str, Any]], None] = lambda number, values: None
    on_epoch: Callable[[dict[str, Any]], None] = lambda figures: None
    _devices: str = dataclasses.field(default="", init=False)

    def run(self, overwrite: bool = False) -> None:
        """Searches into the folder, or goes on with the unfinished search in it."""
        if not overwrite:
            self.settings = self.settings.resumed_in(self.folder)
        if is_worker():
            self._ask_oracle()
            return
        self.folder.check_usable(overwrite)
        if overwrite or not self.folder.saved_steps():
            # A mistake must neither cost an earlier search nor leave a folder that is tied to it.
            rehearse(self._settings_with(self._space().values))
        else:
            self.settings.completed().load_examples()
        with self.folder.open(self._description(), overwrite):
            self._ask_oracle()
            while (best := self.folder.trials()[0]).state == "stopped":
                self._score(best.number, best.values, share=1)
            if best.state == "diverged" and not self.folder.best_finished():
                raise ModelError("every trial diverged. Try a lower --learning-rate.")
            self.folder.keep_best_model()
            self.folder.finish()

    def _description(self) -> dict[str, Any]:
        own = {"method": self.method, "max_trials": self.max_trials}
        open_settings = sorted(self._space().values)
        return self.settings.completed().description() | own | {"tuned": open_settings}

    def _space(self) -> keras_tuner.HyperParameters:
        given = {name: getattr(self.settings, name) for name in space.RECIPE_SETTINGS}
        fixed = {name: value for name, value in given.items() if value}
        hp = keras_tuner.HyperParameters()
        if not space.choose(hp, self.settings.model_class, fixed | self.settings.model_options):
            raise ModelError("every setting is fixed, so there is nothing to tune. Use train.")
        return hp

    def _ask_oracle(self) -> None:
        oracle = make_oracle(
            self.method,
            self._space(),
            self.max_trials,
            self.settings.seed,
            self.folder,
            on_score=self.folder.keep_best_model,
        )
        with tempfile.TemporaryDirectory() as scratch:
            try:
                _Tuner(self._run_trial, oracle, scratch).search()
            except keras_tuner.errors.FatalError as error:
                raise error.__cause__ or error from None

    def _run_trial(self, trial: Any) -> float:
        if is_worker():
            self.folder.check_same(self._description())
        return self._score(*read_trial(trial, self.max_trials))

    def _score(self, number: int, values: dict[str, Any], share: float) -> float:
        key, scores = f"{share:.3g}", self.folder.scores(number)
        if None in scores.values():
            return 0
        if key not in scores:
            self.folder.add_score(number, key, self._train(number, values, share))
        return self.folder.scores(number)[key] or 0

    def _train(self, number: int, values: dict[str, Any], share: float) -> float | None:
        run = self.folder.run_folder(number)
        if not run.is_finished():
            self.on_trial(number, values)
            hooks = self.prepare_process, self._name_devices, self.on_epoch
            try:
                train_in_new_process(
                    self._settings_with(values), run, share, self.tensorboard, *hooks
                )
            except DivergedError:
                return None
        run.steps = run.saved_steps()
        return run.best_epoch["val_accuracy"]

    def _settings_with(self, values: dict[str, Any]) -> RunSettings:
        options = dict(sorted((self.settings.model_options | values).items()))
        recipe = {name: options.pop(name) for name in space.RECIPE_SETTINGS if name in options}
        return dataclasses.replace(self.settings, model_options=options, **recipe)

    def _name_devices(self, devices: str) -> None:
        if devices != self._devices:
            self._devices = devices
            logging.getLogger("keras_dmn").info(f"Training on {devices}.")
            device_report.warn_of_idle_gpu()


class _Tuner(BaseTuner):
    def __init__(self, score: Callable[[Any], float], oracle: Any, scratch: str) -> None:
        super().__init__(oracle, directory=scratch)
        self._score = score

    def pre_create_trial(self) -> None:
        time.sleep(0.1)  # An idle worker would otherwise ask the chief without a pause.

    def run_trial(self, trial: Any) -> float:
        try:
            return self._score(trial)
        except Exception as error:  # KerasTuner would go on after a full disk or bad data.
            raise keras_tuner.errors.FatalError from error
