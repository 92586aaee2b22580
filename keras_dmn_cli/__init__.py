"""The `keras-dmn` command. It lives apart so that `--help` need not import TensorFlow."""
