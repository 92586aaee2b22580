"""Makes a confidence mean how often such answers were right on the validation data."""

from typing import Any

import keras
import numpy as np
from keras import ops

_STEP, _BINS = 0.25, 128
_LOWEST = -_STEP * _BINS / 2
# With few validation examples, the fit stays near where it started.
_PRIOR_STRENGTH = np.diag([20.0, 4.0])


class Tally(keras.metrics.Metric):
    """Counts right and wrong answers by their odds, so calibration needs no pass of its own."""

    def __init__(self, name: str = "tally") -> None:
        super().__init__(name=name, dtype="float32")
        self.counts = self.add_variable((2 * _BINS * 2,), "zeros", name="counts")

    def update_state(self, group: Any, odds: Any, is_right: Any, task: Any = None) -> None:
        """Takes what `SpanDecoder.judge` returns. An example of task -1 is only padding."""
        bins = ops.cast(ops.clip((odds - _LOWEST) / _STEP, 0, _BINS - 1), "int32")
        cells = (group * _BINS + bins) * 2 + ops.cast(is_right, "int32")
        weights = ops.ones_like(odds) if task is None else ops.cast(task >= 0, "float32")
        self.counts.assign_add(ops.segment_sum(weights, cells, self.counts.shape[0]))

    def result(self) -> dict[str, Any]:
        return {}

    def fitted(self, before: np.ndarray) -> np.ndarray:
        """Returns the slope and the bias of a logistic regression, for each of the two groups."""
        groups = np.reshape(self.counts.numpy(), (2, _BINS, 2))
        return np.stack(
            [_logistic_fit(c, start) for c, start in zip(groups, before, strict=True)]
        ).astype("float32")


class Calibrate(keras.callbacks.Callback):
    """Sets a decoder's `calibration` after each validation, before the epoch is kept or saved."""

    def __init__(self, tally: Tally, decoder: keras.Layer) -> None:
        super().__init__()
        self._tally, self._decoder = tally, decoder

    def on_test_end(self, logs: Any = None) -> None:
        calibration = self._decoder.calibration
        calibration.assign(self._tally.fitted(calibration.numpy()))


def _logistic_fit(counts: np.ndarray, start: np.ndarray) -> np.ndarray:
    wrong, right = counts.T
    features = np.stack([_LOWEST + _STEP * (np.arange(_BINS) + 0.5), np.ones(_BINS)], 1)
    # No step goes too far, because the loss is nowhere more curved than this.
    curvature = features.T @ (features * (wrong + right)[:, None]) / 4 + _PRIOR_STRENGTH
    weights = start.astype("float64")
    for _ in range(500):
        expected = (wrong + right) / (1 + np.exp(-features @ weights))
        slope = features.T @ (expected - right) + _PRIOR_STRENGTH @ (weights - start)
        weights -= np.linalg.solve(curvature, slope)
    return weights
