from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.antecedents import from_antecedents, to_antecedents
from keras_dmn.layers.base import (
    ExplicitMaskLayer,
    memory_output_spec,
    normalization,
    small_projection,
    weights_from,
)
from keras_dmn.layers.word_matching import Matches, count_mentions, share

_GATES = 2


@keras.saving.register_keras_serializable(package="keras_dmn")
class LinkedMemory(ExplicitMaskLayer):
    """A memory that follows shared words from the question to a fact, and on to the next fact.

    Each pass has its own weights, and gives every fact `F_i` two gates `g_i`. With `m` the memory,
    `q` the question and `n_j` the number of times that word `j` occurs in the story:

        walk_i  ∝ max(0, 1 − attention that fact i has had) Σ_{j in i} u_j / n_j²,  averaging 1
        link_i  = Σ_{j in i} R role_j ∘ 2/n_j Σ_{k the same word as j} g_k (1 + S role_k)
        l_i     = W2 tanh(W1 [F_i; F_i∘m; link_i; g_i; Σ_{k<i} g_k; Σ_{k>i} g_k] + U m)
                  + 2β log(walk_i + 0.1)
        s_i     = σ(2 l_i − 1),    g_i ← s_i Π_{k>i} (1 − s_k)
        m       ← normalize(m + c_1 + MLP([m; c_1; c_2; q])),    c = Σ_i g_i F_i

    `walk` favours the unread facts that share a rare word with what was just read. In the first
    pass, `u_j` is 1 for the question's words. After that, it is the previous pass's attention,
    summed over the word's mentions. `link` tells a fact which roles its words had in the facts that
    the previous pass read.

    With `antecedents`, a fact that refers back also sends from the words of the facts that it
    refers to, and receives what those do. So a pronoun links as its name would.

    With `namesakes`, a fact is also told which of its words were not in what was just read. That is
    what tells "Ada Lee" from "Ada Khan".

        unlinked_i = Σ_{j in i} N role_j ∘ max(0, 1 − Σ_{k the same word as j} g_k)

    A gate prefers the latest fact that fits, and may choose none. The attention is the mean of the
    two gates, so each of its rows sums to at most 1.

    Args:
        units: The size of a fact, of the question and of the memory.
        passes: How many times the facts are read.
        channels: The size of `link` for each gate. With 0, there is no `link`.
        walk: Whether `walk` takes part in the gates.
        namesakes: Whether `unlinked` takes part in the gates. It needs some `channels`.

    Call arguments:
        facts: Fact vectors of shape `(batch, sentences, units)`.
        question: The question's vector, of shape `(batch, units)`.
        roles: The story's words as `RoleEncoding` describes them, of shape
            `(batch, sentences, words, R)`.
        matches: The dict that `WordMatching` returns for the story and the question.
        mask: Booleans of shape `(batch, sentences)` that are false at padding. Defaults to the mask
            that is attached to `facts`, if there is one.
        facts_mask: The mask that is attached to `facts`. Keras fills it in.
        antecedents: What `Antecedents` found, or `None`.

    Returns:
        The final memory, of shape `(batch, units)`, and the attention, of shape
        `(batch, passes, sentences)` and in float32.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    story = np.array([[[1, 2, 3], [4, 2, 0]]])
    question_ids = np.array([[5, 2]])
    matches = layers.WordMatching()(story, question_ids)
    facts, question = keras.random.normal((1, 2, 8)), keras.random.normal((1, 8))
    roles = keras.random.normal((1, 2, 3, 6))
    memory, attention = layers.LinkedMemory(8, passes=3)(facts, question, roles, matches)
    assert memory.shape == (1, 8) and attention.shape == (1, 3, 2)
    ```
    """

    def __init__(
        self,
        units: int,
        passes: int = 4,
        channels: int = 4,
        walk: bool = True,
        *,
        namesakes: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)
        self.passes = arguments.positive("passes", passes)
        self.channels = channels and arguments.positive("channels", channels)
        self.walk, self.namesakes = walk, namesakes

    def build(
        self, facts_shape: Any, question_shape: Any, roles_shape: Any, antecedents_shape: Any = None
    ) -> None:
        arguments.same_size(self.units, facts_shape, question_shape)
        links = _GATES * self.channels
        history = links + 3 * _GATES + (links + 2 * _GATES) * bool(antecedents_shape)
        history += links * self.namesakes
        self.steps = [
            _Pass(self.units, history * bool(number), self.walk, dtype=self.dtype_policy)
            for number in range(self.passes)
        ]
        if links and self.passes > 1:
            self.receive = small_projection(self, roles_shape[-1], links)
            self.send = [small_projection(self, roles_shape[-1], links) for _ in self.steps[1:]]
            if antecedents_shape:
                self.send_for_pronoun = small_projection(self, roles_shape[-1], links)
            if self.namesakes:
                self.miss = small_projection(self, roles_shape[-1], links)

    def call(
        self,
        facts: Any,
        question: Any,
        roles: Any,
        matches: Matches,
        mask: Any = None,
        facts_mask: Any = None,
        antecedents: Any = None,
    ) -> tuple[Any, Any]:
        mask = facts_mask if mask is None else mask
        is_fact = ops.cast(weights_from(mask, facts), "float32")
        rarity = ops.divide_no_nan(1.0, count_mentions(matches["story"], matches, "float32"))
        is_word = ops.expand_dims(ops.cast(matches["story"] > 0, "float32"), -1)
        if self.channels and self.passes > 1:
            receivers = self.receive(roles) * ops.cast(2 * rarity, roles.dtype)
            if antecedents is not None:
                named = 1 + self.send_for_pronoun(roles)
            if self.namesakes:
                missers = self.miss(roles) * ops.cast(is_word, roles.dtype)

        def by_word(gates: Any) -> Any:
            return ops.expand_dims(ops.cast(ops.tile(gates, (1, 1, self.channels)), roles.dtype), 2)

        active = ops.minimum(count_mentions(matches["question"], matches, "float32"), 1)
        history: list[Any] = []
        memory, unread, attention = question, is_fact, []
        for number, step in enumerate(self.steps):
            reach = ops.sum(active * ops.square(rarity), 2)
            if antecedents is not None:
                reach += from_antecedents(reach, antecedents)
            walk = _walk(reach, unread, is_fact) if self.walk else None
            memory, gates = step(facts, question, memory, history, walk, is_fact)
            attention.append(read := ops.mean(gates, -1, keepdims=True))
            if number == self.passes - 1:
                break
            unread -= read
            up_to = ops.cumsum(gates, 1)
            history = [gates, up_to - gates, ops.sum(gates, 1, keepdims=True) - up_to]
            if antecedents is not None:
                referred_to = to_antecedents(gates, antecedents)
                read += ops.mean(referred_to, -1, keepdims=True)
                history += [referred_to, from_antecedents(gates, antecedents)]
            active = share(ops.expand_dims(read, 2) * is_word, matches["story"], matches)
            if self.channels:
                sent = (1 + self.send[number](roles)) * by_word(gates)
                if antecedents is not None:
                    sent += named * by_word(referred_to)
                history.append(ops.sum(receivers * share(sent, matches["story"], matches), 2))
                if antecedents is not None:
                    history.append(from_antecedents(history[-1], antecedents))
                if self.namesakes:
                    history.append(ops.sum(missers * self._unlinked(gates, is_word, matches), 2))
        return memory, ops.swapaxes(ops.concatenate(attention, -1), 1, 2)

    def _unlinked(self, gates: Any, is_word: Any, matches: Matches) -> Any:
        linked = share(ops.expand_dims(gates, 2) * is_word, matches["story"], matches)
        unlinked = ops.cast(ops.relu(1 - linked), self.compute_dtype)
        return ops.tile(unlinked, (1, 1, 1, self.channels))

    def compute_output_spec(self, facts: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        return memory_output_spec(self, facts)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "passes": self.passes,
            "channels": self.channels,
            "walk": self.walk,
            "namesakes": self.namesakes,
        }


def _walk(reach: Any, unread: Any, is_fact: Any) -> Any:
    reach *= ops.relu(unread)
    return reach * (ops.sum(is_fact, 1, keepdims=True) / (ops.sum(reach, 1, keepdims=True) + 1e-6))


class _Pass(ExplicitMaskLayer):
    """Opens two gates and updates the memory. It casts its own inputs, to keep gates in float32."""

    def __init__(self, units: int, history_size: int, walk: bool, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.from_fact = small_projection(self, 2 * units + history_size, units)
        self.from_memory = small_projection(self, units, units, use_bias=False)
        self.score = small_projection(self, units, _GATES)
        if walk:
            self.trust = self.add_weight(name="trust", shape=(_GATES,), initializer="ones")
        self.hidden = small_projection(self, (2 + _GATES) * units, units, activation="relu")
        self.change = small_projection(self, units, units)
        self.normalize = normalization(self, (None, units))
        self.built = True

    def call(
        self, facts: Any, question: Any, memory: Any, history: list[Any], walk: Any, is_fact: Any
    ) -> tuple[Any, Any]:
        features = [facts, facts * ops.expand_dims(memory, 1), *history]
        hidden = self.from_fact(ops.concatenate([ops.cast(f, facts.dtype) for f in features], -1))
        hidden += ops.expand_dims(self.from_memory(memory), 1)
        logits = ops.cast(self.score(ops.tanh(hidden)), "float32")
        if walk is not None:
            logits += 2 * ops.cast(self.trust, "float32") * ops.log(walk + 0.1)
        gates = _latest_first(2 * logits - 1, is_fact)

        read = ops.unstack(
            ops.matmul(ops.swapaxes(ops.cast(gates, facts.dtype), 1, 2), facts), _GATES, 1
        )
        change = self.change(self.hidden(ops.concatenate([memory, *read, question], -1)))
        return self.normalize(memory + read[0] + change), gates


def _latest_first(logits: Any, is_fact: Any) -> Any:
    """Returns s_i Π_{k>i} (1 − s_k), from logs: s / (1 − s) is exp(logit)."""
    passed_over = -ops.softplus(logits) * is_fact
    from_here_on = ops.flip(ops.cumsum(ops.flip(passed_over, 1), 1), 1)
    return ops.exp(logits * is_fact + from_here_on) * is_fact
