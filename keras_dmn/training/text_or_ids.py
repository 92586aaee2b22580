import inspect
import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np

from keras_dmn.errors import DataError


def is_text(data: Any) -> bool:
    """Tells raw examples from batches of ids."""
    data = getattr(data, "element_spec", data)
    if isinstance(data, list | tuple):
        return not data or is_text(data[0])
    if hasattr(data, "read_tables") or hasattr(data, "notna"):  # `Examples`, or from pandas.
        return True
    if isinstance(data, Mapping):
        named = {str(key).lower(): value for key, value in data.items()}
        # A batch has one of these as numbers. Examples may have no question at all.
        sample = named.get("question", named.get("mentions", ""))
        while isinstance(sample, list | tuple) and sample:
            sample = sample[0]
        dtype = sample.dtype if hasattr(sample, "dtype") else np.asarray(sample).dtype
        return "int" not in str(dtype)
    return _is_string(data) or isinstance(data, os.PathLike)


def holds_text(inputs: Any) -> bool:
    """Whether what a model is called on has a story that is still text."""
    story = inputs[0] if isinstance(inputs, list | tuple) and inputs else inputs
    story = story.get("story") if isinstance(story, Mapping) else story
    return _is_string(story[0] if isinstance(story, list | tuple) and story else story)


def _is_string(value: Any) -> bool:
    dtype = getattr(getattr(value, "dtype", None), "name", "")
    return isinstance(value, str | bytes) or dtype.startswith(("str", "bytes", "object"))


def unless_generated_text(data: Any) -> Any:
    """Returns `data`, or refuses raw examples from a source that Keras would take for batches."""
    first = None
    # Keras hands validation data back in each epoch, and a second look would lose a batch.
    if inspect.isgenerator(data) and data.gi_code is not _rejoined.__code__:
        opening = list(itertools.islice(data, 1))
        first, data = next(iter(opening), None), _rejoined(opening, data)
    elif isinstance(data, keras.utils.PyDataset):
        first = data[0]
    if is_text(first):
        raise DataError(
            "a generator or a PyDataset must give batches of ids. Put raw examples in a list, or "
            "wrap their generator with `tf.data.Dataset.from_generator`."
        )
    return data


def _rejoined(opening: list[Any], rest: Iterator[Any]) -> Iterator[Any]:
    yield from itertools.chain(opening, rest)
