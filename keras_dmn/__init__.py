"""Dynamic Memory Networks for TensorFlow and Keras 3."""

import importlib
from typing import TYPE_CHECKING, Any

from keras_dmn import layers
from keras_dmn.errors import DataError, ModelError
from keras_dmn.models.answer import Answer
from keras_dmn.models.dmn_plus import DMNPlus
from keras_dmn.models.linked_dmn import LinkedDMN
from keras_dmn.models.loading import from_preset, load_model

if TYPE_CHECKING:
    from keras_dmn.data.loading import load
    from keras_dmn.preprocessing.preprocessor import Preprocessor
    from keras_dmn.tuning.hypermodel import HyperModel

__all__ = [
    "Answer",
    "DMNPlus",
    "DataError",
    "HyperModel",
    "LinkedDMN",
    "ModelError",
    "Preprocessor",
    "from_preset",
    "layers",
    "load",
    "load_model",
]

# A model of ids needs neither TensorFlow nor KerasTuner, so these are imported on first use.
_LAZY = {
    "HyperModel": "keras_dmn.tuning.hypermodel",
    "load": "keras_dmn.data.loading",
    "Preprocessor": "keras_dmn.preprocessing.preprocessor",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'keras_dmn' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
