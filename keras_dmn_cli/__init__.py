"""The `keras-dmn` command. It lives apart so that `--help` need not import TensorFlow."""

from keras_dmn_cli.environment import tune_process

__all__ = ["tune_process"]
