"""Opens saved models."""

import os
import zipfile
from pathlib import Path

import keras

from keras_dmn.errors import ModelError
from keras_dmn.models.memory_network import MemoryNetwork

MODEL_FILE = "model.keras"


def load_model(source: str | os.PathLike[str]) -> MemoryNetwork:
    """Opens a `.keras` file, or a folder that `keras-dmn train` wrote. No code in it is run.

    Raises:
        ModelError: If it is missing or damaged, or is not one of this package's models.
    """
    path = Path(source).expanduser()
    if path.is_dir():
        path /= MODEL_FILE
    if not path.is_file():
        raise ModelError(f"{path} does not exist. Name a .keras file or a training run's folder.")
    if path.suffix != ".keras":
        raise ModelError(f"{path} is not a model: a model file's name ends in .keras.")
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        model = keras.saving.load_model(path.absolute(), safe_mode=True)
    except Exception as error:  # Damage surfaces as any of a dozen types, from zipfile to h5py.
        cause = str(error).partition("Exception encountered: ")[2] or str(error)
        summary = cause.strip().partition("\n")[0][:300]
        raise ModelError(f"{path} is damaged or cannot be loaded: {summary}") from error
    if not isinstance(model, MemoryNetwork):
        raise ModelError(f"{path} is a Keras model, but not one of keras-dmn's.")
    return model
