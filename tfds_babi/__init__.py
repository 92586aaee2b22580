"""The bAbI tasks for TensorFlow Datasets.

Importing this package registers the builder:

    import tensorflow_datasets as tfds
    import tfds_babi

    train = tfds.load("babi/en-10k_qa2", split="train")
"""

from tfds_babi.builder import Babi
from tfds_babi.errors import BabiError

__all__ = ["Babi", "BabiError"]
