"""One step of `fit` or `evaluate` on several devices."""

from typing import Any

import keras
import tensorflow as tf

from keras_dmn.training import hardware


def shared_step(model: keras.Model, data: Any, training: bool) -> dict[str, Any]:
    """Gives one device's result however a batch divides. Keras's step needs equal shares."""
    if model.steps_per_execution > 1:
        raise ValueError(
            "With several replicas, `steps_per_execution` must be 1. "
            f"Received: steps_per_execution={model.steps_per_execution}"
        )
    replica = tf.distribute.get_replica_context()
    x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
    count = tf.shape(keras.tree.flatten(x)[0])[0]
    total = replica.all_reduce("SUM", tf.cast(count, tf.float32))
    even_share = total / replica.num_replicas_in_sync

    # An empty share gets one example of padding, which has no weight and belongs to no task.
    def padded(rows: Any, value: int = 0) -> Any:
        after = [[0, tf.maximum(1 - count, 0)]] + [[0, 0]] * (rows.shape.rank - 1)
        return tf.pad(rows, after, constant_values=tf.cast(value, rows.dtype))

    task = padded(x.get("task", tf.zeros([count], tf.int32)), -1)
    x = {name: padded(ids) for name, ids in x.items()} | {"task": task}
    y = None if y is None else padded(y)
    weights = padded(tf.ones([count]) if weights is None else tf.cast(weights, tf.float32))
    weights *= tf.cast(tf.maximum(count, 1), tf.float32) / even_share

    with tf.GradientTape() as tape:
        outputs = model(x, training=training)
        loss = model.compute_loss(x, y, outputs, weights, training)
        scaled_loss = model.optimizer.scale_loss(loss) if training else None
    mean_loss = next(metric for metric in model.metrics if metric.name == "loss")
    mean_loss.update_state(replica.all_reduce("SUM", loss), sample_weight=even_share)
    logs = model.compute_metrics(x, y, outputs, weights)
    if training:
        gradients = tape.gradient(scaled_loss, model.trainable_weights)
        found = zip(gradients, model.trainable_weights, strict=True)
        used = [(tf.convert_to_tensor(g), weight) for g, weight in found if g is not None]
        summed = replica.all_reduce("SUM", [gradient for gradient, _ in used])
        # The optimizer clips before it adds the replicas up, so one of them brings the whole sum.
        is_first = tf.cast(tf.equal(replica.replica_id_in_sync_group, 0), tf.float32)
        model.optimizer.apply([g * is_first for g in summed], [weight for _, weight in used])
    # Keras averages the workers' logs over a first axis.
    shape = [1] if hardware.has_workers(model.distribute_strategy) else []
    return {name: tf.reshape(value, shape + value.shape) for name, value in logs.items()}
