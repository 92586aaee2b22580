"""Decides when a function becomes a graph."""

import itertools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def traced_after(calls: int, function: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    """Runs `function` op by op so many times, and from then on as one graph for every size.

    Tracing takes as long as several such calls do, and is wasted if no more follow.
    """
    traced = tf.function(function, input_signature=signature, autograph=False)
    count = itertools.count()
    return lambda *inputs: (function if next(count) < calls else traced)(*inputs)
