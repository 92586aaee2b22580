"""One step of a GRU whose update is scaled by a gate from outside, and that step's gradient.

r = σ(x_r + U_r h)        h̃ = tanh(x_h + r∘(U_h h))
u = g, or g σ(x_z + U_z h) for a GRU with an update gate of its own
h ← h + u∘(h̃ − h)
"""

from typing import Any, NamedTuple

from keras import ops


class Step(NamedTuple):
    """What a step has computed, and its gradient needs again."""

    before: Any  # h
    reset: Any  # r
    recalled: Any  # r∘(U_h h)
    candidate: Any  # h̃
    update: Any  # u
    change: Any  # u∘(h̃ − h)
    own_gate: Any  # σ(x_z + U_z h), or ones.


def gru_step(inputs: Any, gate: Any, state: Any, kernel: Any) -> tuple[Any, Step]:
    """Takes `inputs` as [x_r; x_h] or [x_r; x_z; x_h], and `kernel` as the matching U."""
    parts = kernel.shape[1] // kernel.shape[0]
    *gates_in, candidate_in = ops.split(inputs, parts, -1)
    *gates_state, candidate_state = ops.split(ops.matmul(state, kernel), parts, -1)
    reset, *own = (ops.sigmoid(x + h) for x, h in zip(gates_in, gates_state, strict=True))
    recalled = reset * candidate_state
    candidate = ops.tanh(candidate_in + recalled)
    update = gate * own[0] if own else gate
    change = update * (candidate - state)
    own_gate = own[0] if own else ops.ones_like(gate)
    return state + change, Step(state, reset, recalled, candidate, update, change, own_gate)


def gru_step_gradients(step: Step, kernel: Any, d_after: Any) -> tuple[Any, Any, Any, Any]:
    """Returns the gradients of `gru_step`'s four arguments, from that of its new state."""
    d_candidate = d_after * step.update
    d_candidate_in = d_candidate * (1 - ops.square(step.candidate))
    d_gates = [d_candidate_in * step.recalled * (1 - step.reset)]
    d_gate = d_after * (step.candidate - step.before)
    if kernel.shape[1] == 3 * kernel.shape[0]:
        d_gate *= step.own_gate
        d_gates.append(d_after * step.change * (1 - step.own_gate))
    d_recurrent = ops.concatenate([*d_gates, d_candidate_in * step.reset], -1)
    return (
        ops.concatenate([*d_gates, d_candidate_in], -1),
        ops.sum(d_gate, -1, keepdims=True),
        d_after - d_candidate + ops.matmul(d_recurrent, ops.transpose(kernel)),
        ops.matmul(ops.transpose(step.before), d_recurrent),
    )
