"""Runs `gru_step` over a sequence. Nearly all of DMN+'s time goes here.

TensorFlow can derive a loop's gradient, but it is slow to trace, and its time grows with the square
of the sequence's length. So on TensorFlow, the loop that goes back is written out.
"""

from typing import Any

import keras
from keras import ops

from keras_dmn.layers.gru_step import Step, gru_step, gru_step_gradients


def gru_loop(inputs: Any, gates: Any, kernel: Any, reverse: bool, all_states: bool) -> Any:
    """Returns the last state, or with `all_states` the state at each step.

    `inputs`, `gates` and all the states have time as their first axis, and the batch as the second.
    """
    kernel = ops.convert_to_tensor(kernel)  # A custom gradient cannot take a variable.
    start = ops.zeros((ops.shape(inputs)[1], kernel.shape[0]), inputs.dtype)
    if keras.backend.backend() == "tensorflow":
        return _tensorflow_loop(start, reverse, all_states)(inputs, gates, kernel)

    def advance(state: Any, step: Any) -> tuple[Any, Any]:
        return (gru_step(step[0], step[1], state, kernel)[0],) * 2

    return ops.scan(advance, start, (inputs, gates), reverse=reverse)[all_states]


def _tensorflow_loop(start: Any, reverse: bool, all_states: bool) -> Any:
    import tensorflow as tf

    @tf.custom_gradient
    def loop(inputs: Any, gates: Any, kernel: Any) -> Any:
        count = ops.shape(inputs)[0]

        def repeat(body: Any, carried: Any, backwards: bool) -> Any:
            def turn(done: Any, carried: Any) -> Any:
                return done + 1, body(count - 1 - done if backwards else done, *carried)

            return tf.while_loop(lambda done, _: done < count, turn, (0, carried))[1]

        def new_list() -> Any:
            return tf.TensorArray(inputs.dtype, count, clear_after_read=False)

        def forward(time: Any, state: Any, states: Any, steps: Step) -> Any:
            state, step = gru_step(inputs[time], gates[time], state, kernel)
            steps = Step(*(kept.write(time, new) for kept, new in zip(steps, step, strict=True)))
            return state, states.write(time, state), steps

        empty = Step(*(new_list() for _ in Step._fields))
        last, states, steps = repeat(forward, (start, new_list(), empty), reverse)

        def gradients(d_output: Any) -> tuple[Any, Any, Any]:
            d_output = tf.convert_to_tensor(d_output)

            def back(time: Any, d_inputs: Any, d_gates: Any, d_state: Any, d_kernel: Any) -> Any:
                step = Step(*(kept.read(time) for kept in steps))
                d_state = d_state + d_output[time] if all_states else d_state
                d_input, d_gate, d_state, d_own = gru_step_gradients(step, kernel, d_state)
                d_inputs, d_gates = d_inputs.write(time, d_input), d_gates.write(time, d_gate)
                return d_inputs, d_gates, tf.ensure_shape(d_state, start.shape), d_kernel + d_own

            d_last = start if all_states else tf.ensure_shape(d_output, start.shape)
            carried = (new_list(), new_list(), d_last, tf.zeros_like(kernel))
            d_inputs, d_gates, _, d_kernel = repeat(back, carried, not reverse)
            return d_inputs.stack(), d_gates.stack(), d_kernel

        if not all_states:
            return last, gradients
        return tf.ensure_shape(states.stack(), [*inputs.shape[:2], start.shape[1]]), gradients

    return loop
