"""Encodes labelled examples for a model, and says what it cannot learn from them."""

from typing import Any, Protocol

import numpy as np

from keras_dmn import limits
from keras_dmn.answers.kind import AnswerKind
from keras_dmn.data.chunks import Chunk
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Batch
from keras_dmn.preprocessing.encoder import Encoder
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.training.class_weights import ClassWeights
from keras_dmn.training.epochs import Variation
from keras_dmn.training.extra_loss import ExtraLoss
from keras_dmn.training.recipe import Recipe


class Trainee(Protocol):
    """What training needs of a model."""

    recipe: Recipe
    answer_kind: AnswerKind
    extra_losses: tuple[ExtraLoss, ...]

    def make_encoder(self) -> Encoder: ...

    def variations(self, pools: Pools) -> list[Variation]: ...

    def _adapt(self, examples: Any) -> None: ...

    def evaluate(self, x: Any, *, verbose: int) -> Any: ...


def encode(
    model: Trainee,
    examples: Any,
    is_training: bool,
    weigh: ClassWeights | None = None,
    reports: bool = True,
) -> Pools:
    """With `reports`, it counts the answers and words that the model lacks."""
    encoder = model.make_encoder()
    reach = model.answer_kind.reach(encoder) if reports else None

    def usable(chunk: Chunk) -> Chunk:
        model.answer_kind.check(chunk, is_training)
        for loss in model.extra_losses if is_training else ():
            loss.check(chunk)
        if reach:
            reach.add(chunk)
        return weigh(chunk) if weigh else chunk

    pools = encoder.pools(map(usable, encoder.read(examples, require_answers=True)))
    if len(pools.task_names) > limits.MAX_TASKS:
        raise DataError(
            f'the data has {len(pools.task_names)} different values of "task", '
            f"and the limit is {limits.MAX_TASKS}."
        )
    if reach:
        reach.report(is_training)
    if is_training:
        model._adapt(examples)
    return pools


def training_batch(model: Trainee, examples: Any, class_weight: Any) -> Batch:
    pools = encode(model, examples, True, ClassWeights(class_weight) if class_weight else None)
    if len(pools) > 1:
        raise DataError("the examples are too many for one batch. Use `fit`.")
    return pools[0].batch(np.arange(len(pools[0])))
