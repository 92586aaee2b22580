"""The GPUs, their driver and the machine's list of cards are all stand-ins here."""

import logging
from types import SimpleNamespace

import pytest
import tensorflow as tf

import keras_dmn
from keras_dmn.training import device_report

LISTING = "GPU 0: NVIDIA L4 (UUID: GPU-0)"


@pytest.fixture
def warning(monkeypatch, tmp_path, write):
    def warning(listing=None, card=("0x8086", "0x030000"), found=(), chosen=None):
        if listing:
            write("nvidia-smi", f"#!/bin/sh\necho '{listing}'").chmod(0o755)
        (tmp_path / "0000").mkdir()
        write("0000/vendor", card[0])
        write("0000/class", card[1])
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if chosen is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
        monkeypatch.setattr(device_report, "_PCI_DEVICES", tmp_path)
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: found)
        said = []
        monkeypatch.setattr(logging.getLogger("keras_dmn"), "warning", said.append)
        device_report.warn_of_idle_gpu()
        return "".join(said)

    return warning


@pytest.mark.parametrize(
    "machine, parts",
    [
        ({"listing": LISTING}, ["(NVIDIA L4)", "on the CPU", 'pip install ".[gpu]"']),
        ({"listing": LISTING, "chosen": "3"}, ["CUDA_VISIBLE_DEVICES=3"]),
        ({"card": ("0x10de", "0x030200")}, ["an NVIDIA GPU", "driver"]),
        ({"card": ("0x10de", "0x030200"), "listing": "NVIDIA-SMI has failed"}, ["driver"]),
    ],
)
def test_a_gpu_that_tensorflow_cannot_use_is_reported(warning, machine, parts):
    said = warning(**machine)
    assert all(part in said for part in parts)


@pytest.mark.parametrize(
    "machine",
    [
        {},
        {"card": ("0x10de", "0x020000")},  # A network card.
        {"listing": LISTING, "found": ["GPU:0"]},
        {"listing": LISTING, "chosen": ""},
        {"listing": LISTING, "chosen": "-1"},
    ],
)
def test_nothing_is_said_of_a_gpu_that_is_absent_in_use_or_hidden(warning, machine):
    assert not warning(**machine)


@pytest.mark.parametrize(
    "count, expected", [(0, "the CPU"), (1, "the GPU (NVIDIA L4)"), (2, "2 GPUs (NVIDIA L4)")]
)
def test_the_devices_are_named(monkeypatch, count, expected):
    gpus, details = [SimpleNamespace(name="GPU")] * count, {"device_name": "NVIDIA L4"}
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: gpus)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    assert device_report.devices(tf.distribute.get_strategy()) == expected


def test_fit_names_the_device_unless_it_is_told_to_be_quiet(examples, preprocessor, eager, capsys):
    model = keras_dmn.LinkedDMN(preprocessor, units=4, passes=1)
    for verbose in (0, 2):
        model.fit(examples[:2], verbose=verbose)
        assert ("Training on " in capsys.readouterr().out) == bool(verbose)
