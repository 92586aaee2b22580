from typing import Any

import keras
from keras import ops

from keras_dmn import arguments
from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer, projection
from keras_dmn.layers.word_matching import sum_rows, take_rows

_FIRST_LOGIT = -3.0  # Most sentences support nothing.
_MATCHES, _LINKS, _HISTORY = 9, 6, 7


@keras.saving.register_keras_serializable(package="keras_dmn")
class EvidenceMemory(ExplicitMaskLayer):
    """An episodic memory that finds the sentences of real text that a question needs.

    It has no word vectors, and sees only which terms the question, the sentences and the headings
    share. So what it learns on one subject holds for another.

        w_t = σ(MLP(term t's features) − 1)                how much a term matters, in channels
        x_i = [fact i's features; how much of the question's w it, its neighbours, its heading and
               its paragraph cover; from the second pass on, its links to what has been read]
        z_i = GELU(W [x_i; x_i − max x; x_i − mean x])
        l_i ← l_i + MLP([z_i; max z in i's paragraph; max z]),    g_i = σ(l_i)

    A sentence has been read as much as its gate `g` is open. Its links say whether what was read
    mentions its heading, which other terms the two share, and which of the question's terms were
    left uncovered. Each pass has its own weights. The cost grows in step with the mentions.
    Sentences, paragraphs, terms and entries are all numbered from 1, and 0 is padding.

    Args:
        units: The size of `z`.
        passes: How many times the memory goes over the sentences.
        channels: In how many ways each term is weighed.
        dropout: The rate of dropout on `z`.

    Call arguments:
        facts: Each sentence's features, as `(batch, sentences, F)`.
        paragraphs: Each sentence's paragraph, as `(batch, sentences)`.
        terms: Each term's features, as `(batch, terms, T)`. The last is 1 if the question has it.
        entries: A row for each term in a paragraph, as `(batch, entries, 3)`. It holds the
            paragraph, the term, and 1 if the paragraph's heading has the term.
        mentions: A row for each entry in a sentence, as `(batch, mentions, 3)`. It holds the
            sentence, the entry, and 1 if no later sentence has the term.
        training: Whether dropout applies.

    Returns:
        The logits `l` after each pass, as `(batch, passes, sentences)` in float32.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import EvidenceMemory

    # Two sentences in two paragraphs. The second mentions the question's only term.
    facts, paragraphs, terms = np.ones((1, 2, 4)), np.array([[1, 2]]), np.ones((1, 1, 3))
    entries, mentions = np.array([[[2, 1, 0]]]), np.array([[[2, 1, 1]]])
    logits = EvidenceMemory(units=8, passes=2)(facts, paragraphs, terms, entries, mentions)
    assert logits.shape == (1, 2, 2)
    ```
    """

    def __init__(
        self,
        units: int = 64,
        passes: int = 3,
        channels: int = 4,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        # Sums over many mentions need float32, so only the projections follow the dtype policy.
        super().__init__(**kwargs | {"autocast": False})
        self.units = arguments.positive("units", units)
        self.passes = arguments.positive("passes", passes)
        self.channels = arguments.positive("channels", channels)
        self.dropout = arguments.fraction("dropout", dropout)

    def build(self, facts_shape: Any, paragraphs_shape: Any, terms_shape: Any) -> None:
        units = self.units
        first = facts_shape[-1] + _MATCHES * self.channels
        sizes = [first, *[first + _LINKS * self.channels + _HISTORY] * (self.passes - 1)]
        self.describe = projection(self, terms_shape[-1], 32, activation="gelu")
        self.weigh = projection(self, 32, self.channels)
        self.read = [projection(self, 3 * size, units, activation="gelu") for size in sizes]
        self.compare = [projection(self, 3 * units, units, activation="gelu") for _ in sizes]
        self.score = [projection(self, units, 1) for _ in sizes]
        self.drop = keras.layers.Dropout(self.dropout, dtype=self.dtype_policy)

    def call(
        self,
        facts: Any,
        paragraphs: Any,
        terms: Any,
        entries: Any,
        mentions: Any,
        training: bool | None = None,
    ) -> Any:
        weights = ops.sigmoid(ops.cast(self.weigh(self.describe(terms)), "float32") - 1)
        story = _Story(paragraphs, entries, mentions, weights, ops.cast(terms[..., -1:], "float32"))
        matches = ops.concatenate([ops.cast(facts, "float32"), *story.matches()], -1)

        features, logits = matches, _FIRST_LOGIT
        passes: list[Any] = []
        for read, compare, score in zip(self.read, self.compare, self.score, strict=True):
            if passes:
                features = ops.concatenate([matches, *story.links(logits)], -1)
            relative = [
                features,
                features - story.highest(features),
                features - story.mean(features),
            ]
            z = ops.cast(
                self.drop(read(ops.concatenate(relative, -1)), training=training), "float32"
            )
            rivals = [z, story.highest_in_paragraph(z), story.highest(z) * ops.ones_like(z)]
            logits += ops.cast(score(compare(ops.concatenate(rivals, -1))), "float32")
            passes.append(ops.where(story.is_fact, logits, MASKED_LOGIT))
        return ops.swapaxes(ops.concatenate(passes, -1), 1, 2)

    def compute_output_spec(self, facts: Any, *_: Any, **__: Any) -> Any:
        return keras.KerasTensor((facts.shape[0], self.passes, facts.shape[1]), "float32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "passes": self.passes,
            "channels": self.channels,
            "dropout": self.dropout,
        }


class _Story:
    """Passes values between a batch's terms, entries, mentions, sentences and paragraphs."""

    def __init__(
        self, paragraphs: Any, entries: Any, mentions: Any, weights: Any, is_asked: Any
    ) -> None:
        self.is_fact = ops.expand_dims(paragraphs > 0, -1)
        self._paragraphs, self._size = ops.cast(paragraphs, "int32"), ops.shape(paragraphs)[1] + 1
        self._term_count = ops.shape(weights)[1] + 1
        self._paragraph, self._term, in_heading = ops.unstack(_from_one(entries), 3, -1)
        self._sentence, self._entry, is_last = ops.unstack(mentions, 3, -1)
        self._in_heading, self._is_last = (
            ops.expand_dims(ops.cast(flags, "float32"), -1) for flags in (in_heading, is_last)
        )
        # Each of these has a row for each entry.
        asked = weights * is_asked
        self._weight, self._asked, self._share = (
            take_rows(_from_one(values), self._term)
            for values in (weights, asked, asked / (ops.sum(asked, 1, keepdims=True) + 1e-3))
        )
        self._heading_weight = self._by_paragraph(self._weight * self._in_heading) + 1e-3

    def matches(self) -> list[Any]:
        """Describes each sentence by how much of the question is covered in it and around it."""
        own = 2 * self._by_sentence(self._share)
        return [
            own,
            _previous(own),
            _next(own * ops.cast(self.is_fact, "float32")),
            2 * self._by_sentence(self._share, self._is_last),
            2 * self._by_sentence(self._share * (1 - self._in_heading)),
            ops.log1p(self._by_sentence(self._asked)),
            2 * self._by_paragraph(self._share),
            2 * self._by_paragraph(self._share * self._in_heading),
            self._by_paragraph(self._asked * self._in_heading) / self._heading_weight,
        ]

    def links(self, logits: Any) -> list[Any]:
        """Describes each sentence by what it shares with the sentences that have been read."""
        gates = ops.sigmoid(logits) * ops.cast(self.is_fact, "float32")
        in_paragraphs = sum_rows(gates, self._paragraphs, self._size)
        own_gate = take_rows(_from_one(gates), self._sentence)

        # How much each entry's term was read, and how much under a heading that has it.
        here = sum_rows(own_gate, self._entry, ops.shape(self._term)[1])
        titled_here = self._in_heading * take_rows(_saturated(in_paragraphs / 2), self._paragraph)
        anywhere, titled_anywhere = self._for_same_term(here), self._for_same_term(titled_here)
        elsewhere, titled = _saturated(anywhere - here), _saturated(titled_anywhere - titled_here)
        by_others = _saturated(take_rows(anywhere, self._entry) - own_gate)
        unasked = self._weight - self._asked

        in_paragraph = take_rows(in_paragraphs, self._paragraphs)
        return [
            self._by_paragraph(self._weight * self._in_heading * elsewhere) / self._heading_weight,
            ops.log1p(self._by_sentence(unasked * titled)),
            ops.log1p(self._by_sentence(unasked * elsewhere)),
            ops.log1p(self._by_sentence(unasked, by_others)),
            3 * self._by_sentence(self._share * (1 - titled), 1 - by_others),
            3 * self._by_paragraph(self._share * (1 - elsewhere)),
            gates,
            _previous(gates),
            _next(gates),
            logits / 5,
            in_paragraph - gates,
            ops.log1p(ops.relu(ops.sum(gates, 1, keepdims=True) - in_paragraph)),
            gates / (self.highest(gates) + 1e-3),
        ]

    def highest(self, values: Any) -> Any:
        is_first = ops.arange(ops.shape(values)[1])[:, None] == 0  # A story may be all padding.
        return ops.max(ops.where(self.is_fact | is_first, values, MASKED_LOGIT), 1, keepdims=True)

    def mean(self, values: Any) -> Any:
        is_fact = ops.cast(self.is_fact, "float32")
        count = ops.maximum(ops.sum(is_fact, 1, keepdims=True), 1)
        return ops.sum(values * is_fact, 1, keepdims=True) / count

    def highest_in_paragraph(self, values: Any) -> Any:
        batch = ops.shape(values)[0]
        rows = self._paragraphs + self._size * ops.arange(batch, dtype="int32")[:, None]
        flat = ops.reshape(values, (-1, values.shape[-1]))
        return ops.take(
            ops.segment_max(flat, ops.reshape(rows, (-1,)), batch * self._size), rows, 0
        )

    def _by_sentence(self, entry_values: Any, mention_values: Any = 1.0) -> Any:
        values = take_rows(entry_values, self._entry) * mention_values
        return sum_rows(values, self._sentence, self._size)[:, 1:]

    def _by_paragraph(self, entry_values: Any) -> Any:
        return take_rows(sum_rows(entry_values, self._paragraph, self._size), self._paragraphs)

    def _for_same_term(self, entry_values: Any) -> Any:
        return take_rows(sum_rows(entry_values, self._term, self._term_count), self._term)


def _from_one(rows: Any) -> Any:
    return ops.pad(rows, [(0, 0), (1, 0), (0, 0)])


def _previous(values: Any) -> Any:
    return _from_one(values)[:, :-1]


def _next(values: Any) -> Any:
    return ops.pad(values, [(0, 0), (0, 1), (0, 0)])[:, 1:]


def _saturated(amount: Any) -> Any:
    """Rises from 0 towards 1, so that reading a term twice counts little more than once."""
    return 1 - ops.exp(-2 * amount)
