"""Sets the process up for TensorFlow. This has to happen before TensorFlow is imported."""

import ctypes
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_MAX = -1, -2, -4  # From malloc.h.


def prepare(for_reader: bool) -> None:
    tune_process(for_reader)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if not os.environ.get("KERAS_DMN_DEBUG"):
        _silence_native_logs()


def tune_process(for_reader: bool = False) -> None:
    """Gives this process the settings with which the `keras-dmn` command runs fastest on a CPU.

    They hold for the whole process, and for those that it starts. A variable that is already set in
    the environment is left as it is.

    Args:
        for_reader: Whether the process runs a pretrained reader, as `prose-en` has. Its large
            products keep TensorFlow's own settings for threads and oneDNN.

    Raises:
        RuntimeError: If TensorFlow has been imported, because it has then read its settings.
    """
    # A small op gains nothing from being divided, or from oneDNN's set-up for each shape. Different
    # ops still run side by side. TensorFlow's own defaults use oneDNN on the CPUs where it pays.
    wanted = {} if for_reader else {"TF_NUM_INTRAOP_THREADS": "1", "TF_ENABLE_ONEDNN_OPTS": "0"}
    if "tensorflow" in sys.modules and wanted.keys() - os.environ.keys():
        raise RuntimeError(
            "Call `tune_process` before you import keras_dmn, Keras or TensorFlow. In a notebook, "
            "restart the kernel first."
        )
    for name, value in wanted.items():
        os.environ.setdefault(name, value)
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
