"""Dynamic Memory Networks for TensorFlow and Keras 3."""

import importlib
from typing import TYPE_CHECKING, Any

from keras_dmn import layers
from keras_dmn.answering.story import Story
from keras_dmn.errors import DataError, ModelError
from keras_dmn.explain.answer import Answer
from keras_dmn.models.dmn import DMN
from keras_dmn.models.dmn_plus import DMNPlus
from keras_dmn.models.linked_dmn import LinkedDMN
from keras_dmn.models.loading import from_preset, load_model
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.prose_dmn import ProseDMN
from keras_dmn.models.tree_dmn import TreeDMN
from keras_dmn.models.wiring import batch_inputs

if TYPE_CHECKING:
    from keras_dmn.data.loading import load
    from keras_dmn.preprocessing.preprocessor import Preprocessor
    from keras_dmn.runs.evaluation import report
    from keras_dmn.runs.history_plot import plot_history
    from keras_dmn.tuning.hypermodel import HyperModel

__all__ = [
    "Answer",
    "DMN",
    "DMNPlus",
    "DataError",
    "HyperModel",
    "LinkedDMN",
    "MemoryNetwork",
    "ModelError",
    "Preprocessor",
    "ProseDMN",
    "Story",
    "TreeDMN",
    "batch_inputs",
    "from_preset",
    "layers",
    "load",
    "load_model",
    "plot_history",
    "report",
]

# A model of ids needs neither TensorFlow nor KerasTuner, so these are imported on first use.
_LAZY = {
    "HyperModel": "keras_dmn.tuning.hypermodel",
    "load": "keras_dmn.data.loading",
    "plot_history": "keras_dmn.runs.history_plot",
    "Preprocessor": "keras_dmn.preprocessing.preprocessor",
    "report": "keras_dmn.runs.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'keras_dmn' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
