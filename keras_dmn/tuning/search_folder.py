"""The folder that a search writes.

    model.keras     the best fully trained model so far, by validation accuracy
    settings.json   what the search was asked to do
    search.json     each trial's settings, and whether the search has ended
    trial-N/        a run's folder, with scores.json: the score after each share of its epochs

KerasTuner's own files are not kept, because a kill can leave them half written. A search resumes by
giving a new oracle the same trials and scores again.
"""

import shutil
from dataclasses import dataclass
from typing import Any

from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.work_folder import WorkFolder, read_json, write_json

_SCORES = "scores.json"


@dataclass(frozen=True)
class Trial:
    """`state` is "finished", "diverged", or "stopped" if it has had only some of its epochs."""

    number: int
    values: dict[str, Any]
    state: str
    epochs: int
    accuracy: float


class SearchFolder(WorkFolder):
    """One search's files. Its `steps` are the settings of each trial."""

    kind, progress_file, steps_key = "search", "search.json", "trials"

    def run_folder(self, number: int) -> RunFolder:
        return RunFolder(self.path / f"trial-{number}")

    def add_trial(self, values: dict[str, Any]) -> None:
        self._begin()
        self.steps.append(values)
        self._write_progress(finished=False)

    def scores(self, number: int) -> dict[str, float | None]:
        """Returns the trial's accuracy by share of its epochs, or `None` where it diverged."""
        path = self.run_folder(number).path / _SCORES
        return read_json(path)["scores"] if path.is_file() else {}

    def add_score(self, number: int, share: str, score: float | None) -> None:
        scores = self.scores(number) | {share: score}
        write_json(self.run_folder(number).path / _SCORES, {"scores": scores})

    def trials(self) -> list[Trial]:
        """Returns the trials that have a score, best first. An earlier one wins a tie."""
        trials = []
        for number, values in enumerate(self.steps, 1):
            if scores := list(self.scores(number).values()):
                run = self.run_folder(number)
                state = "finished" if run.is_finished() else "stopped"
                state = "diverged" if None in scores else state
                trials.append(Trial(number, values, state, len(run.saved_steps()), scores[-1] or 0))
        return sorted(trials, key=lambda trial: -trial.accuracy)

    def best_finished(self) -> Trial | None:
        return next((trial for trial in self.trials() if trial.state == "finished"), None)

    def keep_best_model(self) -> None:
        if best := self.best_finished():
            self.keep_model(self.run_folder(best.number).model_path)

    def _remove_leftovers(self) -> None:
        for path in self.path.glob("trial-*"):
            number = path.name.removeprefix("trial-")
            if path.is_dir() and number.isdecimal() and int(number) > len(self.steps):
                shutil.rmtree(path)
