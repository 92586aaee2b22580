"""The classes of the models that `catalogue.toml` lists."""

import pkgutil
import tomllib
from pathlib import Path

from keras_dmn.models.memory_network import MemoryNetwork

MODELS: dict[str, type[MemoryNetwork]] = {
    name: pkgutil.resolve_name(place)
    for name, place in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items()
}
DEFAULT, DEFAULT_FOR_SINGLE_SENTENCES = "linked-dmn", "dmn"
