import tensorflow as tf


def prefetched(dataset: tf.data.Dataset, elements: int) -> tf.data.Dataset:
    """Reads a fixed number of elements ahead, with tf.data's autotuning off.

    Closing an iterator sometimes waits for the autotuning thread's next turn, which can double the
    time of an epoch.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.prefetch(elements).with_options(options)
