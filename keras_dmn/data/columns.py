"""A table's tensors by name."""

from collections import UserDict
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.text import numbered
from keras_dmn.text.numbered import Numbered


class Columns(UserDict[str, Any]):
    """Rows of strings may be put in as `Numbered`, and come out as a ragged tensor all the same.

    TensorFlow is slow to copy strings, and most passes over the data never look at a sentence.
    """

    def __getitem__(self, name: str) -> Any:
        if isinstance(column := self.data[name], Numbered):
            column = self.data[name] = column.typed()
        return column

    def numbered(self, name: str) -> Numbered:
        column = self.data[name]
        return column if isinstance(column, Numbered) else numbered.of(column)

    def splits(self, name: str) -> np.ndarray:
        column = self.data[name]
        return column.splits if isinstance(column, Numbered) else column.row_splits.numpy()

    def take(self, rows: np.ndarray) -> "Columns":
        return Columns({name: _take(column, rows) for name, column in self.data.items()})


def _take(column: Any, rows: np.ndarray) -> Any:
    if isinstance(column, Numbered):
        return column.take(rows)
    if not isinstance(column, tf.RaggedTensor):
        return tf.gather(column, rows)
    # Outside a graph, `tf.gather` takes a millisecond to set out on a ragged tensor.
    places, splits = numbered.ranges(column.row_splits.numpy(), rows)
    return tf.RaggedTensor.from_row_splits(_take(column.values, places), splits, validate=False)
