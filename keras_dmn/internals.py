"""Everything that depends on a private name or habit of Keras, KerasTuner or TensorFlow.

A new release of those can break only what is here. `tests/test_internals.py` has a test for each
use, which says what to do when it fails.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

_TRIES_FOR_A_NEW_SETTING = 200


class Model(keras.Model):
    """A Keras model whose batches may change shape from step to step and replica to replica."""

    train_function: Any
    test_function: Any

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            super().make_train_function(force)
            self.train_function = self._traced_once(self.train_function)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            super().make_test_function(force)
            self.test_function = self._traced_once(self.test_function)

    def _traced_once(self, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Traces Keras's own step for the dataset's shapes, and not for several batches' own."""
        is_traced = keras.backend.backend() == "tensorflow" and not self.run_eagerly
        if not is_traced or self.steps_per_execution > 1:
            return step
        import tensorflow as tf

        on_dataset = tf.function(lambda batches: step(iter([next(batches)])), autograph=False)
        datasets = (tf.data.Iterator, tf.distribute.DistributedIterator)
        return lambda batches: (on_dataset if isinstance(batches, datasets) else step)(batches)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras would build from the mean of the replicas' batches, which differ in shape.
        if iterator is not None and replica_count(self) > 1:
            _, _, batches = next(iter(iterator))
            data_batch = self.distribute_strategy.experimental_local_results(next(batches))[0]
            iterator = None
        super()._maybe_symbolic_build(iterator, data_batch)


def replica_count(model: keras.Model) -> int:
    """Only on TensorFlow does a model have a strategy."""
    strategy = getattr(model, "distribute_strategy", None)
    return strategy.num_replicas_in_sync if strategy else 1


def reseed_dropout(model: keras.Model, rng: np.random.Generator) -> None:
    """Sets the random state of every layer that has one. A model file does not hold it."""
    for variable in model.non_trainable_variables:
        if variable.name == "seed_generator_state":
            variable.assign([rng.integers(2**31), 0])


def is_inside_xla() -> bool:
    """Whether TensorFlow is tracing a function that XLA will compile."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


class ChosenDraws:
    """Stands before a KerasTuner oracle among a class's bases, and vets its random settings."""

    def can_draw(self) -> bool:
        raise NotImplementedError

    def accepts(self, values: dict[str, Any] | None) -> bool:
        raise NotImplementedError

    def draw(self) -> dict[str, Any] | None:
        """Returns random settings that `accepts` agrees to, or `None` if there are no more."""
        for _ in range(_TRIES_FOR_A_NEW_SETTING if self.can_draw() else 0):
            if self.accepts(values := super()._random_values()):  # type: ignore[misc]
                return values
        return None

    _random_values = draw
