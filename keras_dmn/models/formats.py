"""The versions of the model file, and how an older one is brought up to date.

1. The first release.
2. The file says whether training follows the recipe's schedule, and its preprocessor says how many
   classes of sentiment it was trained on and by which rule it splits text.
"""

import copy
from typing import Any

from keras_dmn.errors import ModelError

VERSION = 2


def current_config(stored: dict[str, Any]) -> dict[str, Any]:
    """Returns a model's arguments from its stored config, which has its `format_version`."""
    config = copy.deepcopy(stored)
    if (version := config.pop("format_version")) > VERSION:
        raise ModelError(
            f"the model has format version {version}, and this keras-dmn reads up to {VERSION}. "
            "Upgrade keras-dmn."
        )
    if version == 1 and config.get("preprocessor"):
        # Format 1 left the number of classes to be told from the answers that a model can give.
        words = config["preprocessor"]["config"]
        words["classes"] = 5 if "neutral" in words["vocabulary"][: words["answer_words"]] else 2
    return config


def current_compile_config(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 marked the optimizer that follows the schedule by giving it a certain name."""
    optimizer = stored["optimizer"]["config"]
    name = optimizer.get("inner_optimizer", stored["optimizer"])["config"].get("name")
    return {"schedule": name == "scheduled_adamw"} | stored
