"""Trains in a process of its own, because TensorFlow never frees all of a model's graphs."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

import keras

from keras_dmn.errors import DataError, ModelError
from keras_dmn.runs.run import train
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.training import device_report, hardware


def train_in_new_process(
    settings: RunSettings,
    folder: RunFolder,
    share: float,
    tensorboard: bool,
    prepare_process: Callable[[], None],
    on_devices: Callable[[str], None],
    on_epoch: Callable[[dict[str, Any]], None],
) -> None:
    """Does what `train` does, and raises what it raises."""
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    work = (outbox, prepare_process, settings, folder, share, tensorboard)
    process = context.Process(target=_work, args=work, daemon=True)
    process.start()
    outbox.close()
    try:
        while isinstance(message := inbox.recv(), str | dict):
            if isinstance(message, str):
                on_devices(message)
            else:
                on_epoch(message)
    except EOFError:
        process.join()
        raise ModelError(
            f"the process that trained {folder.path} ended with code {process.exitcode}, perhaps "
            "for lack of memory. Repeat the command to go on."
        ) from None
    finally:
        process.kill()
        process.join()
    if message is not None:
        raise message


def _work(
    outbox: Any,
    prepare_process: Callable[[], None],
    settings: RunSettings,
    folder: RunFolder,
    share: float,
    tensorboard: bool,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare_process()
    report = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: outbox.send(folder.steps[-1]))
    try:
        outbox.send(device_report.devices(hardware.strategy()))  # The parent may see no GPU.
        train(settings, folder, callbacks=[report], tensorboard=tensorboard, share=share)
        outbox.send(None)
    except (DataError, ModelError, OSError) as error:
        outbox.send(error)


def _end_with_parent() -> None:
    """A killed search must not leave a trial running, which would hold its folder's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
