"""Sets the process up for TensorFlow. This has to happen before TensorFlow is imported."""

import ctypes
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_MAX = -1, -2, -4  # From malloc.h.


def prepare() -> None:
    tune_for_small_models()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if not os.environ.get("KERAS_DMN_DEBUG"):
        _silence_native_logs()


def tune_for_small_models() -> None:
    # These ops are too small to gain from being divided, or from oneDNN's set-up for each shape.
    # Different ops still run side by side.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    # Otherwise the first process takes a GPU's whole memory, and leaves none for a search's others.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if platform.libc_ver()[0] == "glibc":
        # Otherwise glibc hands each step's tensors back to the system, and faults them in again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)


def _silence_native_logs() -> None:
    """Moves Python's standard error to a new descriptor, and points the old one at nothing.

    TensorFlow's libraries write to descriptor 2 before they read any log level.
    """
    sys.stderr.flush()
    sys.stderr = os.fdopen(
        os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace"
    )
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    os.close(nowhere)
