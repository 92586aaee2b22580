"""Checks that constructors share. An error states the rule and the value received."""

import warnings
from collections.abc import Collection
from numbers import Integral
from typing import Any


def positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"`{name}` must be a positive integer. Received: {name}={value!r}")
    return int(value)


def fraction(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"`{name}` must be at least 0 and below 1. Received: {name}={value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    if value not in list(choices):
        raise ValueError(f"`{name}` must be one of {list(choices)}. Received: {name}={value!r}")
    return value


def warn_of_unknown(owner: str, given: Collection[str], known: Collection[str]) -> None:
    """Keras's functional models ignore an argument that they do not know, and so a misspelling."""
    for name in given:
        if name not in known:
            warnings.warn(f"{owner} has no argument `{name}`, so it is ignored.", stacklevel=4)


def layer(name: str, value: Any, named_layers: dict[Any, Any]) -> Any:
    """Returns `value` if it is the caller's own layer, and otherwise the layer that it names."""
    return value if callable(value) else named_layers[one_of(name, value, named_layers)]


def same_size(units: int, facts_shape: Any, question_shape: Any) -> None:
    if not facts_shape[-1] == question_shape[-1] == units:
        raise ValueError(
            f"The facts and the question must both have size `units`, which is {units}. "
            f"Received: facts of shape {facts_shape} and a question of shape {question_shape}"
        )
