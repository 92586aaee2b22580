"""Says what a run trains on, and why a GPU of the machine stays idle."""

import contextlib
import logging
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import tensorflow as tf

from keras_dmn.errors import how_to_install
from keras_dmn.training import hardware

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


def devices(strategy: tf.distribute.Strategy) -> str:
    """Returns words such as "the CPU" or "2 GPUs (NVIDIA L4)"."""
    names = Counter(
        tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name)
        for gpu in tf.config.get_visible_devices("GPU")
    )
    count = "the GPU" if names.total() == 1 else f"{names.total()} GPUs"
    here = f"{count} ({', '.join(names)})" if names else "the CPU"
    if hardware.has_workers(strategy):
        return f"{here}, in a cluster of {strategy.num_replicas_in_sync} devices"
    return here


def announce(strategy: tf.distribute.Strategy | None) -> None:
    """Prints the device where Keras prints its progress. Another backend has no strategy."""
    if strategy is not None:
        print(f"Training on {devices(strategy)}.")
        warn_of_idle_gpu()


def warn_of_idle_gpu() -> None:
    """Logs a warning if the machine has an NVIDIA GPU and TensorFlow has found none."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip()[:1] in ("", "-")
    if is_hidden or tf.config.list_physical_devices("GPU"):
        return
    if names := _known_to_the_driver():
        gpu, advice = f"a GPU ({names[0]})", _advice()
    elif _has_nvidia_card():
        gpu = "an NVIDIA GPU"
        advice = "nvidia-smi lists none, so install its driver, or give this container the GPU."
    else:
        return
    logging.getLogger("keras_dmn").warning(
        f"This machine has {gpu} that TensorFlow cannot use, so training runs on the CPU. {advice}"
    )


def _advice() -> str:
    if sys.platform == "win32":
        return "On Windows, TensorFlow uses a GPU only inside WSL 2."
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    check = f"Check that CUDA_VISIBLE_DEVICES={chosen} names it. " if chosen else ""
    return f"{check}TensorFlow needs CUDA's libraries. {how_to_install('gpu')}"


def _known_to_the_driver() -> list[str]:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"^GPU \d+: (.+?) \(UUID", listing.decode(errors="replace"), re.MULTILINE)


def _has_nvidia_card() -> bool:
    for device in _PCI_DEVICES.glob("*"):
        with contextlib.suppress(OSError):
            vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
            if vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY_CLASS):
                return True
    return False
