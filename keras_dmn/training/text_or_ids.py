import os
from collections.abc import Mapping
from typing import Any

import numpy as np


def is_text(data: Any) -> bool:
    """Tells raw examples from batches of ids."""
    data = getattr(data, "element_spec", data)
    if isinstance(data, list | tuple):
        return not data or is_text(data[0])
    if hasattr(data, "read_tables") or hasattr(data, "columns"):  # `Examples`, or a pandas frame.
        return True
    if isinstance(data, Mapping):
        named = {str(key).lower(): value for key, value in data.items()}
        # A batch has one of these as numbers. Examples may have no question at all.
        sample = named.get("question", named.get("mentions", ""))
        dtype = sample.dtype if hasattr(sample, "dtype") else np.asarray(sample).dtype
        return "int" not in str(dtype)
    return isinstance(data, str | os.PathLike)
