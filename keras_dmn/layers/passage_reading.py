from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import MASKED_LOGIT, ExplicitMaskLayer
from keras_dmn.layers.word_matching import sum_rows, take_rows
from keras_dmn.spans import ID, NO_ANSWER, SECTION, UNIT

_NO_ANSWER_TOKEN = [0, NO_ANSWER, 0, 0, 1]


@keras.saving.register_keras_serializable(package="keras_dmn")
class PassageReading(ExplicitMaskLayer):
    """Joins the chosen sentences and their headings into a passage, and has a reader go over it.

    A passage that is too long for the reader is read in windows, each after the question, so no
    part of it is lost. The reader's first token stands for "no answer".

    Args:
        reader: A `SpanReader`.
        closing: The ids that the reader expects after a passage.

    Call arguments:
        prompt: The reader's ids plus 1 for all that goes before the passage, as `(batch, tokens)`.
            It may have up to `prompt_tokens` of them, and 0 is padding.
        tokens: The story's tokens, as `(batch, tokens, 5)`. A row holds the id plus 1, the number
            of the sentence, the number of its section, and where the token starts and ends in the
            sentence. A heading has the sentence 0, and a choice such as "yes" one below -1.
        is_chosen: Which sentences to read, as `(batch, sentences)`.

    Returns:
        The rows of `tokens` that were read, after a first row for "no answer", and the float32
        logits of each as the answer's start and as its end, as `(batch, rows, 2)`.

    Example:

    ```python
    import numpy as np
    from keras_dmn.layers import PassageReading, SpanReader

    reader = SpanReader(vocabulary_size=20, width=8, blocks=1, heads=1, inner_size=8)
    tokens = np.array([[[5, 1, 1, 0, 3], [6, 2, 1, 0, 4], [7, 2, 1, 5, 8]]])
    prompt, is_chosen = np.array([[1, 9, 3]]), np.array([[False, True]])
    passage, logits = PassageReading(reader, closing=[2])(prompt, tokens, is_chosen)
    assert logits.shape == (1, 3, 2)
    ```
    """

    def __init__(self, reader: keras.Layer, closing: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reader, self.closing = reader, tuple(closing)
        self._window = reader.max_tokens * 5 // 8
        self.prompt_tokens = reader.max_tokens - self._window - len(self.closing)

    def build(self, prompt_shape: Any) -> None:
        self.reader.build((None, None))

    def call(self, prompt: Any, tokens: Any, is_chosen: Any) -> tuple[Any, Any]:
        prompt, passage = ops.cast(prompt, "int32"), _passage(ops.cast(tokens, "int32"), is_chosen)
        batch, length = ops.shape(passage)[:2]
        width = ops.minimum(length, self._window)
        count = (length + width - 1) // width
        ids = ops.pad(passage[..., ID], [(0, 0), (0, count * width - length)])
        ids = ops.reshape(ids, (batch * count, width))

        is_used = ops.any(ids > 0, 1, keepdims=True)
        prompts = ops.repeat(prompt, count, 0)
        rest = ops.concatenate([ids, ops.zeros_like(ids[:, :1]) + ops.array([self.closing]) + 1], 1)
        rows = ops.concatenate([prompts, rest], 1)
        segments = ops.concatenate([ops.zeros_like(prompts), ops.ones_like(rest)], 1)
        logits = self.reader(ops.maximum(rows - 1, 0), segments, mask=(rows > 0) & is_used)

        # There is no answer only if every window says so.
        no_answer = ops.where(is_used, logits[:, 0], -MASKED_LOGIT)
        no_answer = ops.min(ops.reshape(no_answer, (batch, count, 2)), 1, keepdims=True)
        spans = logits[:, ops.shape(prompt)[1] : -len(self.closing)]
        spans = ops.reshape(spans, (batch, -1, 2))[:, :length]
        spans = ops.where(ops.not_equal(passage[..., UNIT : UNIT + 1], 0), spans, MASKED_LOGIT)
        first = ops.zeros_like(passage[:, :1]) + ops.array(_NO_ANSWER_TOKEN, "int32")
        return ops.concatenate([first, passage], 1), ops.concatenate([no_answer, spans], 1)

    def compute_output_spec(self, prompt: Any, tokens: Any, is_chosen: Any) -> tuple[Any, Any]:
        batch = prompt.shape[0]
        return keras.KerasTensor((batch, None, 5), "int32"), keras.KerasTensor((batch, None, 2))

    def get_config(self) -> dict[str, Any]:
        reader = keras.saving.serialize_keras_object(self.reader)
        return super().get_config() | {"reader": reader, "closing": list(self.closing)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "PassageReading":
        return cls(**config | {"reader": keras.saving.deserialize_keras_object(config["reader"])})


def _passage(tokens: Any, is_chosen: Any) -> Any:
    """Moves the tokens of the choices, the chosen sentences and their headings to the front."""
    units, sections = tokens[..., UNIT], tokens[..., SECTION]
    is_chosen = ops.pad(ops.cast(is_chosen, "int32"), [(0, 0), (1, 0)])
    in_chosen = take_rows(is_chosen, ops.maximum(units, 0))
    in_chosen_section = take_rows(sum_rows(in_chosen, sections, ops.shape(is_chosen)[1]), sections)
    is_context = ops.equal(sections, 0) | (in_chosen_section > 0)
    is_read = ops.where(units > 0, in_chosen > 0, is_context) & (tokens[..., ID] > 0)
    is_read = ops.cast(is_read, "int32")
    slots = ops.cumsum(is_read, 1) * is_read
    return sum_rows(tokens, slots, ops.maximum(ops.max(slots), 1) + 1)[:, 1:]
