"""Decides when a function becomes a graph, and how that is run."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from keras_dmn import internals

_IN_TURN = "SINGLE_THREADED_EXECUTOR"


def traced_after(calls: int, function: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    """Runs `function` op by op so many times, and from then on as one graph for every size.

    Tracing takes as long as several such calls do, and is wasted if no more follow.
    """
    traced = tf.function(function, input_signature=signature, autograph=False)
    count = itertools.count()
    return lambda *inputs: (function if next(count) < calls else traced)(*inputs)


class InTurn:
    """Runs a `tf.function` one op after another. It needs an input signature and one device.

    One story's ops are so small that scheduling them takes longer than running them.
    """

    def __init__(self, function: Any) -> None:
        self.function = function

    @functools.cached_property
    def _traced(self) -> tuple[Any, str]:
        with tf.experimental.function_executor_type(_IN_TURN):
            concrete = self.function.get_concrete_function()
        # A layer of the user's own may branch, or call a function.
        return concrete, "" if internals.needs_scheduling(concrete) else _IN_TURN

    def __call__(self, *inputs: Any) -> Any:
        if tf.config.functions_run_eagerly():
            return self.function(*inputs)
        concrete, executor = self._traced
        with tf.experimental.function_executor_type(executor):
            return concrete(*inputs)


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """Has every function in the process run op by op, which is quicker for a few small calls."""
    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(before)
