"""Dynamic Memory Networks for TensorFlow and Keras 3."""

import importlib
from typing import TYPE_CHECKING, Any

from keras_dmn import layers
from keras_dmn.errors import DataError, ModelError
from keras_dmn.models.answer import Answer
from keras_dmn.models.dmn_plus import DMNPlus
from keras_dmn.models.linked_dmn import LinkedDMN
from keras_dmn.models.loading import load_model

if TYPE_CHECKING:
    from keras_dmn.data.loading import load
    from keras_dmn.preprocessing.preprocessor import Preprocessor

__all__ = [
    "Answer",
    "DMNPlus",
    "DataError",
    "LinkedDMN",
    "ModelError",
    "Preprocessor",
    "layers",
    "load",
    "load_model",
]

# Text needs TensorFlow and ids do not, so these two are imported when they are first used.
_NEEDS_TENSORFLOW = {
    "load": "keras_dmn.data.loading",
    "Preprocessor": "keras_dmn.preprocessing.preprocessor",
}


def __getattr__(name: str) -> Any:
    if name not in _NEEDS_TENSORFLOW:
        raise AttributeError(f"module 'keras_dmn' has no attribute {name!r}")
    return getattr(importlib.import_module(_NEEDS_TENSORFLOW[name]), name)


def __dir__() -> list[str]:
    return __all__
