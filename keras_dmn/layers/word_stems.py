from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_dmn.layers.base import ExplicitMaskLayer


class WordStems(ExplicitMaskLayer):
    """Replaces each known id with that of its stem, so that "won" is linked with "win".

    Shapes:
        ids of any shape -> the same. `stems` has an id for each id from 1, and others stay.
    """

    def __init__(self, stems: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._table = np.array([0, *stems], "int32")

    def call(self, ids: Any) -> Any:
        ids, size = ops.cast(ids, "int32"), len(self._table)
        return ops.where(ids < size, ops.take(self._table, ops.minimum(ids, size - 1)), ids)

    def compute_output_spec(self, ids: Any) -> Any:
        return keras.KerasTensor(ids.shape, "int32")
