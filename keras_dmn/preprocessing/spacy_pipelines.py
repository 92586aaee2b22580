"""Opens spaCy's pipelines, which are an extra."""

import functools
import os
from typing import Any

from keras_dmn.errors import ModelError, how_to_install
from keras_dmn.files import typed_path


@functools.cache
def load_pipeline(name: str) -> Any:
    """Opens an installed pipeline or a pipeline's folder. `name` may come from a model file."""
    download = f"python -m spacy download {name}"
    try:
        import spacy
    except ImportError:
        raise ModelError(f"{name} needs spaCy. {how_to_install('parse')} && {download}") from None
    # spaCy would import any package that has this name.
    if name in spacy.util.get_installed_models():
        return spacy.load(name)
    path = typed_path(name)
    # An unpacked package has the pipeline in a folder of its own.
    for config in (path / "config.cfg", *sorted(path.glob("*/config.cfg"))):
        if config.is_file():
            try:
                return spacy.load(config.parent)
            except (OSError, ValueError) as error:
                raise ModelError(f"the spaCy pipeline {name} cannot be loaded: {error}") from error
    if os.sep in name:
        raise ModelError(f"{name} is not the folder of a spaCy pipeline.")
    raise ModelError(f"the spaCy pipeline {name} is not installed. Run: {download}")
