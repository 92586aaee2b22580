"""Keras's `predict`, on raw examples."""

import itertools
from typing import Any

import keras

from keras_dmn.explain.answer import Answer, as_columns
from keras_dmn.training.fitting import for_steps


def predict(
    model: Any,
    examples: Any,
    batch_size: int | None,
    verbose: Any = "auto",
    steps: int | None = None,
    callbacks: Any = None,
) -> dict[str, Any]:
    examples, batch_size = for_steps(model, examples, batch_size, steps)
    found = model.answer_all(examples, batch_size)
    if not callbacks:
        return as_columns(list(found))
    if not isinstance(callbacks, keras.callbacks.CallbackList):
        callbacks = keras.callbacks.CallbackList(
            callbacks, model=model, verbose=verbose, epochs=1, steps=steps
        )
    answers: list[Answer] = []
    callbacks.on_predict_begin()
    for step, first in enumerate(found):
        callbacks.on_predict_batch_begin(step)
        answers += (batch := [first, *itertools.islice(found, batch_size - 1)])
        callbacks.on_predict_batch_end(step, {"outputs": as_columns(batch)})
    callbacks.on_predict_end()
    return as_columns(answers)
