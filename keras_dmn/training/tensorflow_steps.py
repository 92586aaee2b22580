"""The functions that run one step of `fit` or `evaluate` on TensorFlow."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

if TYPE_CHECKING:
    from keras_dmn.models.memory_network import MemoryNetwork

Step = Callable[[Any], dict[str, Any]]


def step_function(model: "MemoryNetwork", stock: Step, training: bool) -> Step:
    """Returns what to use in place of Keras's own function, which is `stock`."""
    if model.distribute_strategy.num_replicas_in_sync > 1:
        return _on_replicas(model, training)
    if model.steps_per_execution > 1 or model.run_eagerly:
        return stock
    # This is traced once, for the dataset's shapes. Keras traces for several batches' own.
    on_dataset = tf.function(lambda batches: stock(iter([next(batches)])), autograph=False)
    return lambda batches: (on_dataset if isinstance(batches, tf.data.Iterator) else stock)(batches)


def _on_replicas(model: "MemoryNetwork", training: bool) -> Step:
    """Gives one device's result however a batch divides. Keras needs equal shares for that."""
    if model.steps_per_execution > 1:
        raise ValueError(
            "With several replicas, `steps_per_execution` must be 1. "
            f"Received: steps_per_execution={model.steps_per_execution}"
        )

    @tf.function(autograph=False)
    def step(batches: Any) -> dict[str, Any]:
        model.distribute_strategy.run(lambda data: _step(model, data, training), (next(batches),))
        return model.get_metrics_result()

    return step


def _step(model: "MemoryNetwork", data: Any, training: bool) -> None:
    replica = tf.distribute.get_replica_context()
    x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
    count = tf.shape(x["question"])[0]
    total = replica.all_reduce("SUM", tf.cast(count, tf.float32))
    even_share = total / replica.num_replicas_in_sync

    # An empty share gets one example of padding, which has no weight and belongs to no task.
    def padded(rows: Any, value: int = 0) -> Any:
        after = [[0, tf.maximum(1 - count, 0)]] + [[0, 0]] * (rows.shape.rank - 1)
        return tf.pad(rows, after, constant_values=value)

    task = padded(x.get("task", tf.zeros([count], tf.int32)), -1)
    x = {name: padded(ids) for name, ids in x.items()} | {"task": task}
    y = None if y is None else padded(y)
    weights = padded(tf.ones([count]) if weights is None else tf.cast(weights, tf.float32))
    weights *= tf.cast(tf.maximum(count, 1), tf.float32) / even_share

    with tf.GradientTape() as tape:
        outputs = model(x, training=training)
        loss = model.compute_loss(x, y, outputs, weights, training)
        scaled_loss = model.optimizer.scale_loss(loss) if training else None
    model.metrics[0].update_state(replica.all_reduce("SUM", loss), sample_weight=even_share)
    model.compute_metrics(x, y, outputs, weights)
    if training:
        gradients = tape.gradient(scaled_loss, model.trainable_weights)
        found = zip(gradients, model.trainable_weights, strict=True)
        used = [(tf.convert_to_tensor(g), weight) for g, weight in found if g is not None]
        summed = replica.all_reduce("SUM", [gradient for gradient, _ in used])
        # The optimizer clips before it adds the replicas up, so one of them brings the whole sum.
        is_first = tf.cast(tf.equal(replica.replica_id_in_sync_group, 0), tf.float32)
        model.optimizer.apply([g * is_first for g in summed], [weight for _, weight in used])
