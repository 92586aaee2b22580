"""KerasTuner's oracles, made to start from the defaults and to keep to a search folder."""

import warnings
from collections.abc import Callable
from typing import Any

import keras_tuner
from keras_tuner import oracles
from sklearn.exceptions import ConvergenceWarning

from keras_dmn import internals
from keras_dmn.tuning.search_folder import SearchFolder

_NUMBER = "tuner/number"
_FACTOR = 3
_MOST_HALVINGS = 3


class _Recorded(internals.ChosenDraws, keras_tuner.Oracle):
    """Tries the defaults, then what the folder lists, and then what the base oracle chooses."""

    folder: SearchFolder
    most_settings: int
    on_score: Callable[[], None]
    _begun = 0

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            response = super().populate_space(trial_id)  # A few trials seldom give a tight fit.
        values = response.get("values")
        if response["status"] != "RUNNING" or _NUMBER in values:  # Hyperband goes on with a trial.
            return response
        if self._begun == len(self.folder.steps):
            chosen = values if self._begun else self.hyperparameters.values
            if self._settings(chosen) in self.folder.steps:
                chosen = self.draw()
            if not chosen:
                return {"status": "STOPPED"}
            self.folder.add_trial(self._settings(chosen))
        values |= self.folder.steps[self._begun] | {_NUMBER: self._begun + 1}
        self._begun += 1
        return response

    def can_draw(self) -> bool:
        return self._begun < self.most_settings

    def accepts(self, values: dict[str, Any] | None) -> bool:
        return values not in self.folder.steps[: self._begun]

    def _settings(self, values: dict[str, Any]) -> dict[str, Any]:
        return {hp.name: values[hp.name] for hp in self.hyperparameters.space}

    def end_trial(self, trial: Any) -> None:
        self.on_score()
        super().end_trial(trial)


class _Bayesian(_Recorded, oracles.BayesianOptimizationOracle):
    pass


class _Random(_Recorded, oracles.RandomSearchOracle):
    pass


class _Hyperband(_Recorded, oracles.HyperbandOracle):
    pass


def make_oracle(
    method: str,
    space: keras_tuner.HyperParameters,
    max_trials: int,
    seed: int,
    folder: SearchFolder,
    on_score: Callable[[], None],
) -> keras_tuner.Oracle:
    shared = {
        "objective": keras_tuner.Objective("val_accuracy", "max"),
        "hyperparameters": space,
        "seed": seed % 2**31 + 1,  # KerasTuner takes 0 for no seed.
    }
    if method == "hyperband":
        oracle = _Hyperband(
            max_epochs=_budget(max_trials), factor=_FACTOR, hyperband_iterations=None, **shared
        )
    elif method == "random":
        oracle = _Random(max_trials=max_trials, **shared)
    else:
        initial = max(3, max_trials // 3)
        oracle = _Bayesian(max_trials=max_trials, num_initial_points=initial, **shared)
    oracle.folder, oracle.most_settings, oracle.on_score = folder, max_trials, on_score
    oracle.verbose = 0
    return oracle


def read_trial(trial: Any, max_trials: int) -> tuple[int, dict[str, Any], float]:
    """Returns a trial's number, its settings, and the share of a whole run that it is to have."""
    values = trial.hyperparameters.values
    number = values[_NUMBER]
    settings = {name: value for name, value in values.items() if not name.startswith("tuner/")}
    budget = _budget(max_trials)
    # The defaults are trained in full, so that the search cannot end worse than they are.
    return number, settings, 1 if number == 1 else values.get("tuner/epochs", budget) / budget


def _budget(max_trials: int) -> int:
    """A whole run in Hyperband's units: as many as there are settings in its first bracket."""
    return max(_FACTOR**n for n in range(_MOST_HALVINGS + 1) if _FACTOR**n <= max_trials)
