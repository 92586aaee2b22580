"""Runs `gru_step` over a sequence. Nearly all of DMN+'s time goes here.

TensorFlow can derive a loop's gradient, but it is slow to trace, and its time grows with the square
of the sequence's length. So for training on TensorFlow, the loop that goes back is written out.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_dmn.layers.gru_step import Step, gru_step, gru_step_gradients


def gru_loop(
    inputs: Any, gates: Any, kernel: Any, reverse: bool, all_states: bool, training: bool
) -> Any:
    """Returns the last state, or with `all_states` the state at each step.

    `inputs`, `gates` and all the states have time as their first axis, and the batch as the second.
    """
    kernel = ops.convert_to_tensor(kernel)  # A custom gradient cannot take a variable.
    start = ops.zeros((ops.shape(inputs)[1], kernel.shape[0]), inputs.dtype)
    if keras.backend.backend() != "tensorflow":

        def advance(state: Any, step: Any) -> tuple[Any, Any]:
            return (gru_step(step[0], step[1], state, kernel)[0],) * 2

        return ops.scan(advance, start, (inputs, gates), reverse=reverse)[all_states]

    import tensorflow as tf

    def loop(inputs: Any, gates: Any, kernel: Any) -> tuple[Any, Callable[[Any], Any]]:
        count = ops.shape(inputs)[0]

        def repeat(body: Any, carried: Any, backwards: bool) -> Any:
            def turn(done: Any, carried: Any) -> Any:
                return done + 1, body(count - 1 - done if backwards else done, *carried)

            return tf.while_loop(lambda done, _: done < count, turn, (0, carried))[1]

        def new_lists(how_many: int) -> list[Any]:
            return [
                tf.TensorArray(inputs.dtype, count, clear_after_read=False) for _ in range(how_many)
            ]

        def written(lists: list[Any], time: Any, values: Any) -> list[Any]:
            return [kept.write(time, value) for kept, value in zip(lists, values, strict=False)]

        def forward(time: Any, state: Any, states: list[Any], steps: list[Any]) -> Any:
            state, step = gru_step(inputs[time], gates[time], state, kernel)
            return state, written(states, time, [state]), written(steps, time, step)

        def back(d_states: Any, time: Any, d_state: Any, d_kernel: Any, d_steps: list[Any]) -> Any:
            step = Step(*(kept.read(time) for kept in steps))
            d_state = d_state + d_states[time] if all_states else d_state
            *d_step, d_state, d_own = gru_step_gradients(step, kernel, d_state)
            d_state = tf.ensure_shape(d_state, start.shape)
            return d_state, d_kernel + d_own, written(d_steps, time, d_step)

        def gradients(d_output: Any) -> tuple[Any, Any, Any]:
            d_output = tf.convert_to_tensor(d_output)
            d_last = start if all_states else tf.ensure_shape(d_output, start.shape)
            carried = (d_last, tf.zeros_like(kernel), new_lists(2))
            _, d_kernel, (d_inputs, d_gates) = repeat(
                functools.partial(back, d_output), carried, not reverse
            )
            return d_inputs.stack(), d_gates.stack(), d_kernel

        carried = (start, new_lists(all_states), new_lists(len(Step._fields) * training))
        last, states, steps = repeat(forward, carried, reverse)
        shape = [*inputs.shape[:2], start.shape[1]]
        return tf.ensure_shape(states[0].stack(), shape) if all_states else last, gradients

    # A SavedModel cannot hold the written-out gradient, so it is left out unless training.
    if training:
        return tf.custom_gradient(loop)(inputs, gates, kernel)
    return loop(inputs, gates, kernel)[0]
