from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import (
    MASKED_LOGIT,
    ExplicitMaskLayer,
    Projection,
    memory_output_spec,
    softmax,
    weights_from,
)
from keras_dmn.layers.gated_rnn import GatedRNN


@keras.saving.register_keras_serializable(package="keras_dmn")
class EpisodicMemory(ExplicitMaskLayer):
    """Goes over the facts several times, and updates a memory from what each pass attended to.

        z_i = [F_i∘q; F_i∘m; |F_i − q|; |F_i − m|]
        g   = softmax over the story's facts of W2 tanh(W1 z_i + b1)
        c   = the attention GRU's last state, or Σ_i g_i F_i
        m   ← ReLU(Wᵗ [m; c; q] + bᵗ), or GRU(c, m)

    The memory starts as the question, and all passes share the gate's weights. From Xiong et al.
    2016, arXiv 1603.01417.

    Args:
        units: The size of a fact, of the question and of the memory.
        passes: How many times the facts are read.
        episode: `"attention_gru"`, or the `"weighted_sum"` that it replaced.
        update: `"untied_relu"`, with weights for each pass, or the one `"gru"` that it replaced.
        kernel_regularizer: A regularizer for the weights, but not the biases.

    Shapes:
        facts `(batch, sentences, units)`, question `(batch, units)`, mask `(batch, sentences)`
        -> memory `(batch, units)`, attention `(batch, passes, sentences)` in float32

    Example:

        memory, attention = EpisodicMemory(80, passes=3)(facts, question, mask=is_fact)
    """

    def __init__(
        self,
        units: int,
        passes: int = 3,
        episode: str = "attention_gru",
        update: str = "untied_relu",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)
        self.passes = arguments.positive("passes", passes)
        self.episode = arguments.one_of("episode", episode, ["attention_gru", "weighted_sum"])
        self.update = arguments.one_of("update", update, ["untied_relu", "gru"])
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(self, facts_shape: Any, question_shape: Any) -> None:
        units = self.units
        arguments.same_size(units, facts_shape, question_shape)
        shared = {"kernel_regularizer": self.kernel_regularizer, "dtype": self.dtype_policy}
        # W1 is held in two halves, because the question's half is the same in every pass.
        self.from_question = Projection(units, **shared)
        self.from_question.build((None, 2 * units))
        self.from_memory = Projection(units, use_bias=False, **shared)
        self.from_memory.build((None, 2 * units))
        self.score = Projection(1, use_bias=False, **shared)  # A softmax ignores a bias.
        self.score.build((None, units))

        if self.episode == "attention_gru":
            self.project = Projection(2 * units, **shared)
            self.project.build((None, units))
            self.attention_gru = GatedRNN(units, has_update_gate=False, **shared)
            self.attention_gru.build((None, None, 2 * units + 1))
        if self.update == "gru":
            self.memory_gru = keras.layers.GRUCell(
                units, recurrent_regularizer=self.kernel_regularizer, **shared
            )
            self.memory_gru.build((None, units))
        else:
            self.updates = [Projection(units, "relu", **shared) for _ in range(self.passes)]
            for update in self.updates:
                update.build((None, 3 * units))

    def call(self, facts: Any, question: Any, mask: Any = None) -> tuple[Any, Any]:
        is_fact = ops.cast(ops.squeeze(weights_from(mask, facts), -1), "float32")
        memory, attention = question, []
        comparison = _compare(facts, question)
        question_half = self.from_question(comparison)
        readable = self.project(facts) if self.episode == "attention_gru" else facts
        for number in range(self.passes):
            if number:
                comparison = _compare(facts, memory)
            scores = self.score(ops.tanh(question_half + self.from_memory(comparison)))
            scores = ops.cast(ops.squeeze(scores, -1), "float32") + MASKED_LOGIT * (1 - is_fact)
            gates = softmax(scores) * is_fact
            memory = self._remember(number, memory, self._read(readable, gates), question)
            attention.append(gates)
        return memory, ops.stack(attention, 1)

    def _read(self, facts: Any, gates: Any) -> Any:
        gates = ops.expand_dims(ops.cast(gates, facts.dtype), -1)
        if self.episode == "weighted_sum":
            return ops.sum(gates * facts, 1)
        return self.attention_gru(ops.concatenate([facts, gates], -1))

    def _remember(self, number: int, memory: Any, episode: Any, question: Any) -> Any:
        if self.update == "gru":
            return self.memory_gru(episode, [memory])[0]
        return self.updates[number](ops.concatenate([memory, episode, question], -1))

    def compute_output_spec(self, facts: Any, question: Any, mask: Any = None) -> tuple[Any, Any]:
        return memory_output_spec(self, facts)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "passes": self.passes,
            "episode": self.episode,
            "update": self.update,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }


def _compare(facts: Any, vector: Any) -> Any:
    vector = ops.expand_dims(vector, 1)
    return ops.concatenate([facts * vector, ops.abs(facts - vector)], -1)
