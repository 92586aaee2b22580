from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.attention_gru_cell import AttentionGRUCell
from keras_dmn.layers.base import (
    MASKED_LOGIT,
    ExplicitMaskLayer,
    Projection,
    memory_output_spec,
    projection,
    softmax,
    weights_from,
)
from keras_dmn.layers.gated_rnn import GatedRNN, swap_batch_and_time


@keras.saving.register_keras_serializable(package="keras_dmn")
class EpisodicMemory(ExplicitMaskLayer):
    """Goes over the facts several times, and updates a memory from what each pass attended to.

    The memory `m` starts as the question `q`. Each pass first gives every fact `F_i` a score, with
    weights that all passes share:

        z_i = [F_i∘q; F_i∘m; |F_i − q|; |F_i − m|]
        s_i = W2 tanh(W1 z_i + b1) + b2

    It then turns the scores into gates `g`, and reads the facts into an episode `c`:

        attention_gru   g = softmax(s);  h ← g_i h̃ + (1 − g_i) h;  c = the last h
        gated_gru       g = σ(s);  h ← g_i GRU(F_i, h) + (1 − g_i) h;  c = the last h
        weighted_sum    g = softmax(s);  c = Σ_i g_i F_i

    Both GRUs are `AttentionGRUCell`s. Last, pass `t` updates the memory:

        untied_relu     m ← ReLU(Wᵗ [m; c; q] + bᵗ)
        gru             m ← GRU(c, m)

    The defaults are from Xiong et al. 2016, arXiv 1603.01417, and the rest from Kumar et al. 2016,
    arXiv 1506.07285.

    Args:
        units: The size of a fact, of the question and of the memory.
        passes: How many times the facts are read.
        episode: How a pass reads the facts: `"attention_gru"`, `"gated_gru"` or `"weighted_sum"`.
        update: How the memory changes: `"untied_relu"`, which has its own weights for each pass, or
            `"gru"`, which all passes share.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.
        plain_features: Whether `z_i` also holds the vectors themselves, `[F_i; m; q]`.
        bilinear_features: Whether `z_i` also holds the two products `[F_iᵀWq; F_iᵀWm]`.
        bidirectional: Whether a second GRU reads each episode backwards. The two results are
            joined.
        end_of_passes: Whether a learned fact that means "stop" stands before the story's own. Once
            it has a pass's top score, the memory is final, and the attention of that pass and the
            later ones is 0. The choice has to be taught by a loss on the scores.

    Call arguments:
        facts: Fact vectors of shape `(batch, sentences, units)`.
        question: The question's vector, of shape `(batch, units)`.
        mask: Booleans of shape `(batch, sentences)` that are false at padding. Defaults to the mask
            that is attached to `facts`, if there is one.
        facts_mask: The mask that is attached to `facts`. Keras fills it in.

    Returns:
        The final memory, of shape `(batch, units)`, and the attention, of shape
        `(batch, passes, sentences)` and in float32. With `end_of_passes`, a third tensor holds the
        scores `s`, of shape `(batch, passes, 1 + sentences)` and in float32.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    facts, question = keras.random.normal((2, 3, 8)), keras.random.normal((2, 8))
    is_fact = np.array([[True, True, True], [True, False, False]])
    memory, attention = layers.EpisodicMemory(8, passes=2)(facts, question, mask=is_fact)
    assert memory.shape == (2, 8) and attention.shape == (2, 2, 3)
    ```
    """

    def __init__(
        self,
        units: int,
        passes: int = 3,
        episode: str = "attention_gru",
        update: str = "untied_relu",
        kernel_regularizer: Any = None,
        *,
        plain_features: bool = False,
        bilinear_features: bool = False,
        bidirectional: bool = False,
        end_of_passes: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)
        self.passes = arguments.positive("passes", passes)
        episodes = ["attention_gru", "gated_gru", "weighted_sum"]
        self.episode = arguments.one_of("episode", episode, episodes)
        self.update = arguments.one_of("update", update, ["untied_relu", "gru"])
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.plain_features, self.bilinear_features = plain_features, bilinear_features
        self.bidirectional, self.end_of_passes = bidirectional, end_of_passes
        if bidirectional and episode == "weighted_sum":
            raise ValueError(
                "A bidirectional episode must be a GRU, because a sum has no direction. "
                f"Received: episode={episode!r}"
            )

    def build(self, facts_shape: Any, question_shape: Any) -> None:
        units = self.units
        arguments.same_size(units, facts_shape, question_shape)
        shared = {"kernel_regularizer": self.kernel_regularizer, "dtype": self.dtype_policy}

        def episode_gru() -> tuple[Projection, GatedRNN]:
            gru = GatedRNN(units, update_gate=self.episode == "gated_gru", **shared)
            return projection(self, units, gru.cell.projected_size), gru

        # W1 is held in parts, because most are the same in every pass or for every fact.
        compared = 2 * units + self.bilinear_features
        self.from_question = projection(self, compared + self.plain_features * units, units)
        self.from_memory = projection(self, compared, units, use_bias=False)
        # A softmax ignores a bias.
        self.score = projection(self, units, 1, use_bias=self.episode == "gated_gru")
        if self.plain_features:
            self.from_vectors = projection(self, 2 * units, units, use_bias=False)
        if self.bilinear_features:
            self.bilinear = projection(self, units, units, use_bias=False)
        if self.end_of_passes:
            self.end_fact = self.add_weight(name="end_fact", shape=(1, 1, units))

        if self.episode != "weighted_sum":
            self.project, self.attention_gru = episode_gru()
        if self.bidirectional:
            self.backward_project, self.backward_gru = episode_gru()
        episode_size = units * (1 + self.bidirectional)
        if self.update == "gru":
            self.memory_gru = keras.layers.GRUCell(
                units, recurrent_regularizer=self.kernel_regularizer, **shared
            )
            self.memory_gru.build((None, episode_size))
        else:
            self.updates = [
                projection(self, 2 * units + episode_size, units, activation="relu")
                for _ in range(self.passes)
            ]

    def call(
        self, facts: Any, question: Any, mask: Any = None, facts_mask: Any = None
    ) -> tuple[Any, ...]:
        mask = facts_mask if mask is None else mask
        is_fact = ops.cast(ops.squeeze(weights_from(mask, facts), -1), "float32")
        if self.end_of_passes:
            facts = ops.concatenate([ops.zeros_like(facts[:, :1]) + self.end_fact, facts], 1)
            is_fact = ops.pad(is_fact, [(0, 0), (1, 0)], constant_values=1)
        comparison = self._compare(facts, question)
        same_in_each_pass = self.from_question(
            ops.concatenate([comparison, facts], -1) if self.plain_features else comparison
        )
        read = self._reader(facts)

        memories, attention, all_scores = [question], [], []
        for number in range(self.passes):
            memory = memories[-1]
            if number:
                comparison = self._compare(facts, memory)
            hidden = same_in_each_pass + self.from_memory(comparison)
            if self.plain_features:
                vectors = self.from_vectors(ops.concatenate([memory, question], -1))
                hidden += ops.expand_dims(vectors, 1)
            scores = ops.cast(ops.squeeze(self.score(ops.tanh(hidden)), -1), "float32")
            scores += MASKED_LOGIT * (1 - is_fact)
            gates = (ops.sigmoid if self.episode == "gated_gru" else softmax)(scores) * is_fact
            episode = read(ops.expand_dims(ops.cast(gates, facts.dtype), -1))
            memories.append(self._remember(number, memory, episode, question))
            attention.append(gates)
            all_scores.append(scores)
        if self.end_of_passes:
            return _stopped(*(ops.stack(part, 1) for part in (memories, attention, all_scores)))
        return memories[-1], ops.stack(attention, 1)

    def episode_cell(self, backward: bool = False) -> AttentionGRUCell:
        """Returns the cell that reads this memory's episodes, with a copy of its weights.

        `keras.layers.RNN(cell)` turns the facts and one pass's attention into that pass's episode.

        Args:
            backward: Whether to return the cell that reads backwards, if `bidirectional` is set.

        Returns:
            A built `AttentionGRUCell`. Training it does not change this layer.

        Raises:
            ValueError: If the layer has not been built, or has no such cell.

        Example:

        ```python
        import keras
        from keras_dmn import layers

        facts, question = keras.random.normal((2, 5, 8)), keras.random.normal((2, 8))
        remember = layers.EpisodicMemory(8, passes=1)
        memory, attention = remember(facts, question)
        steps = keras.ops.concatenate([facts, attention[:, 0, :, None]], axis=-1)
        episode = keras.layers.RNN(remember.episode_cell())(steps)
        assert episode.shape == (2, 8)
        ```
        """
        if (
            not self.built
            or self.episode == "weighted_sum"
            or (backward and not self.bidirectional)
        ):
            raise ValueError(
                "Only a built memory whose episode is a GRU has a cell, and only a bidirectional "
                f"one has a backward cell. Received: built={self.built}, episode={self.episode!r}, "
                f"bidirectional={self.bidirectional}, backward={backward}"
            )
        project = self.backward_project if backward else self.project
        own = (self.backward_gru if backward else self.attention_gru).cell
        cell = AttentionGRUCell(
            self.units,
            self.kernel_regularizer,
            update_gate=own.update_gate,
            dtype=self.dtype_policy,
        )
        cell.build((None, self.units + 1))
        cell.project.set_weights(project.get_weights())
        cell.recurrent_kernel.assign(own.recurrent_kernel)
        return cell

    def _compare(self, facts: Any, vector: Any) -> Any:
        beside = ops.expand_dims(vector, 1)
        features = [facts * beside, ops.abs(facts - beside)]
        if self.bilinear_features:
            mapped = ops.expand_dims(self.bilinear(vector), 1)
            features.append(ops.sum(facts * mapped, -1, keepdims=True))
        return ops.concatenate(features, -1)

    def _reader(self, facts: Any) -> Callable[[Any], Any]:
        """Returns a function from gates to the episode. The facts are projected only once."""
        if self.episode == "weighted_sum":
            return lambda gates: ops.sum(gates * facts, 1)
        steps = swap_batch_and_time(facts)
        forward = self.project(steps)
        backward = self.backward_project(steps) if self.bidirectional else None

        def read(gates: Any) -> Any:
            gates = swap_batch_and_time(gates)
            episode = self.attention_gru(forward, gates)
            if backward is None:
                return episode
            return ops.concatenate([episode, self.backward_gru(backward, gates, reverse=True)], -1)

        return read

    def _remember(self, number: int, memory: Any, episode: Any, question: Any) -> Any:
        if self.update == "gru":
            return self.memory_gru(episode, [memory])[0]
        return self.updates[number](ops.concatenate([memory, episode, question], -1))

    def compute_output_spec(self, facts: Any, *_: Any, **__: Any) -> tuple[Any, ...]:
        batch, sentences, _ = facts.shape
        scores = keras.KerasTensor((batch, self.passes, sentences and sentences + 1), "float32")
        return memory_output_spec(self, facts) + (scores,) * self.end_of_passes

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "passes": self.passes,
            "episode": self.episode,
            "update": self.update,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "plain_features": self.plain_features,
            "bilinear_features": self.bilinear_features,
            "bidirectional": self.bidirectional,
            "end_of_passes": self.end_of_passes,
        }


def _stopped(memories: Any, attention: Any, scores: Any) -> tuple[Any, Any, Any]:
    """Discards the passes from the first that chose the end. Their scores can still be taught."""
    chose_end = ops.cast(ops.equal(ops.argmax(scores, -1), 0), "int32")
    is_read = ops.cast(ops.equal(ops.cumsum(chose_end, 1), 0), "int32")
    is_last = ops.one_hot(ops.sum(is_read, 1), memories.shape[1], dtype=memories.dtype)
    memory = ops.sum(memories * ops.expand_dims(is_last, -1), 1)
    return memory, attention[..., 1:] * ops.expand_dims(ops.cast(is_read, "float32"), -1), scores
