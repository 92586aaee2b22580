"""Chooses devices and precision for a run, and keeps its worker processes in agreement."""

import contextlib
import functools
import os
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from keras_dmn.errors import ModelError


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """Uses the workers in `TF_CONFIG`, or else every GPU. Call it before any TensorFlow op runs."""
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, TypeError, AttributeError, tf.errors.OpError) as error:
            raise ModelError(f"TF_CONFIG does not describe a usable cluster: {error}") from error
    if len(tf.config.get_visible_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def scope(chosen: tf.distribute.Strategy) -> contextlib.AbstractContextManager[object]:
    # The default strategy's scope cannot be entered twice, and Keras enters it too.
    return chosen.scope() if chosen.num_replicas_in_sync > 1 else contextlib.nullcontext()


def default_precision() -> str:
    return "mixed_float16" if tf.config.get_visible_devices("GPU") else "float32"


@contextlib.contextmanager
def precision(name: str) -> Iterator[None]:
    """Gives the layers that are made inside the block this dtype policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def has_workers(chosen: tf.distribute.Strategy) -> bool:
    replicas = chosen.num_replicas_in_sync
    return replicas > 1 and replicas > len(chosen.extended.worker_devices)


def is_chief(chosen: tf.distribute.Strategy) -> bool:
    return not has_workers(chosen) or chosen.extended.should_checkpoint


def from_chief(chosen: tf.distribute.Strategy, content: bytes) -> bytes:
    """Returns the chief's `content` in every worker. All of them must call this together."""
    if not has_workers(chosen):
        return content

    def broadcast(values: np.ndarray) -> np.ndarray:
        with chosen.scope():  # A mirrored variable starts with the chief's value.
            return tf.Variable(values).numpy()

    size = int(broadcast(np.array(len(content))))
    words = np.frombuffer(content[:size].ljust(size // 8 * 8 + 8), "int64")
    return broadcast(words).tobytes()[:size]
