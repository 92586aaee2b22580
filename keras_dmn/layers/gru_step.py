"""One step of a GRU whose update is scaled by a gate from outside.

    r = σ(x_r + U_r h)        h̃ = tanh(x_h + r∘(U_h h))
    u = g, or g σ(x_z + U_z h) for a GRU with an update gate of its own
    h ← h + u∘(h̃ − h)

Nearly all of DMN+'s time goes here, much of it to TensorFlow's bookkeeping for each tensor that a
loop keeps for its backward pass. The written-out gradient keeps only a few.
"""

from typing import Any

from keras import ops


@ops.custom_gradient
def gru_step(inputs: Any, state: Any, kernel: Any) -> Any:
    """Takes `inputs` as [x_r; x_h; g] or [x_r; x_z; x_h; g], and `kernel` as the matching U.

    `kernel` must be a tensor, because a custom gradient cannot take a variable.
    """
    units, width = kernel.shape
    *gates_in, candidate_in, gate = ops.split(inputs, list(range(units, width + 1, units)), -1)
    *gates_state, candidate_state = ops.split(ops.matmul(state, kernel), width // units, -1)
    reset, *own = (ops.sigmoid(x + h) for x, h in zip(gates_in, gates_state, strict=True))
    recalled = reset * candidate_state
    candidate = ops.tanh(candidate_in + recalled)

    def update() -> Any:
        return gate * own[0] if own else gate

    def gradients(*args: Any, upstream: Any = None) -> tuple[Any, Any, Any]:
        d_output = args[0] if upstream is None else upstream  # Backends pass it differently.
        d_candidate = d_output * update()
        d_candidate_in = d_candidate * (1 - ops.square(candidate))
        d_gates = [d_candidate_in * recalled * (1 - reset)]
        d_gate = d_output * (candidate - state)
        if own:
            d_gate *= own[0]
            d_gates.append(d_gate * gate * (1 - own[0]))
        d_recurrent = ops.concatenate([*d_gates, d_candidate_in * reset], -1)
        return (
            ops.concatenate([*d_gates, d_candidate_in, ops.sum(d_gate, -1, keepdims=True)], -1),
            d_output - d_candidate + ops.matmul(d_recurrent, ops.transpose(kernel)),
            ops.matmul(ops.transpose(state), d_recurrent),
        )

    return state + update() * (candidate - state), gradients
