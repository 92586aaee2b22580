"""The settings that a search may change, placed around each model's own defaults."""

import inspect
from typing import Any

import keras_tuner

from keras_dmn.models.memory_network import MemoryNetwork

RECIPE_SETTINGS = ("learning_rate", "batch_size")

_CHOICES = {
    "units": lambda units: [units * quarters // 4 for quarters in (2, 3, 4, 6, 8)],
    "passes": lambda passes: range(max(passes - 2, 1), passes + 2),
    "dropout": lambda rate: {0.0, 0.05, 0.1, 0.2, 0.3, rate},
    "l2": lambda strength: {
        strength,
        *(float(f"{(strength or 1e-4) * factor:.3g}") for factor in (0.03, 0.1, 0.3, 1, 3)),
    },
    "learning_rate": lambda rate: [rate * factor for factor in (0.25, 0.5, 1, 2, 4)],
    "batch_size": lambda size: [size // 4, size // 2, size, size * 2],
}


def choose(
    hp: keras_tuner.HyperParameters, model_class: type[MemoryNetwork], fixed: dict[str, Any]
) -> dict[str, Any]:
    """Declares each setting that the model has and that is not `fixed`, and returns its value."""
    defaults = {name: p.default for name, p in inspect.signature(model_class).parameters.items()}
    recipe = model_class.recipe_for(fixed)
    defaults |= {name: getattr(recipe, name) for name in RECIPE_SETTINGS}
    if not recipe.has_penalty:
        defaults.pop("l2", None)
    return {
        name: hp.Choice(name, sorted(choices(defaults[name])), default=defaults[name])
        for name, choices in _CHOICES.items()
        if name in defaults and name not in fixed
    }
