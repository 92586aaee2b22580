"""Fits Keras's stock losses and metrics to what a decoder gives: logits, and a class for each."""

import inspect
from typing import Any

import keras

from keras_dmn.errors import ModelError

_CROSS_ENTROPY = "sparse_categorical_crossentropy"
_FITTING_METRICS = (
    keras.metrics.IoU,
    keras.metrics.SparseCategoricalAccuracy,
    keras.metrics.SparseTopKCategoricalAccuracy,
)


def for_logits(loss: Any) -> Any:
    """Returns a loss that means on logits what `loss` means on probabilities."""
    if isinstance(loss, list | tuple):
        return [for_logits(part) for part in loss]
    found = keras.losses.get(loss)
    if found is keras.losses.sparse_categorical_crossentropy:
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    if type(found) is keras.losses.SparseCategoricalCrossentropy:
        config = found.get_config()
        return found if config["from_logits"] else found.from_config(config | {"from_logits": True})
    if _is_stock(found):
        raise ModelError(
            "This model gives logits for each word of an answer, whose right class is one number. "
            f'Leave `loss` out, or give "{_CROSS_ENTROPY}" or a function of your own that takes '
            f"those. Received: loss={getattr(found, 'name', loss)!r}"
        )
    return loss


def with_fitting_metrics(options: dict[str, Any]) -> dict[str, Any]:
    """Takes `compile`'s options. The model reports "accuracy" itself, for whole answers."""
    plain, weighted = (options.get(name) for name in ("metrics", "weighted_metrics"))
    if isinstance(plain, list | tuple):
        plain = [_metric(metric) for metric in plain if metric != "accuracy"] or None
    if isinstance(weighted, list | tuple):
        accuracy = keras.metrics.SparseCategoricalAccuracy(name="weighted_accuracy")
        weighted = [accuracy if m == "accuracy" else _metric(m) for m in weighted] or None
    return options | {"metrics": plain, "weighted_metrics": weighted}


def _metric(metric: Any) -> Any:
    if metric in ("ce", "crossentropy"):
        return keras.metrics.SparseCategoricalCrossentropy(name=metric, from_logits=True)
    if metric == "acc" or isinstance(metric, list | tuple):
        return metric
    found = keras.metrics.get(metric)
    if found is keras.metrics.sparse_categorical_crossentropy:
        return keras.metrics.SparseCategoricalCrossentropy(from_logits=True)
    if type(found) is keras.metrics.SparseCategoricalCrossentropy:
        return found if found.from_logits else found.from_config(_on_logits(found))
    is_fitting = (
        isinstance(found, _FITTING_METRICS)
        or type(found) is keras.metrics.MeanMetricWrapper
        or (inspect.isfunction(found) and found.__name__.startswith("sparse_"))
    )
    if _is_stock(found) and not is_fitting:
        raise ModelError(
            "A metric is given logits for each word of an answer, whose right class is one number. "
            "Use one of Keras's `Sparse...` metrics, or one of your own. "
            f"Received: metric={getattr(found, 'name', metric)!r}"
        )
    return metric


def _on_logits(metric: keras.metrics.Metric) -> dict[str, Any]:
    return metric.get_config() | {"from_logits": True}


def _is_stock(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("keras.")
