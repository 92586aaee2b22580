"""Opens saved models."""

import json
import os
import warnings
import zipfile
from pathlib import Path
from typing import Any

import keras

from keras_dmn.errors import ModelError
from keras_dmn.files import typed_path
from keras_dmn.models import catalogue  # noqa: F401  Registers every model's class.
from keras_dmn.models.memory_network import MemoryNetwork

MODEL_FILE = "model.keras"
_PRESETS = Path(__file__).parent.parent / "presets"
_AS_SAVED = "as saved"


def from_preset(
    name: str, *, reader: Any = _AS_SAVED, max_sentences: Any = _AS_SAVED
) -> MemoryNetwork:
    """Opens a trained model that comes with the package.

    Args:
        name: The preset's name, which is `"events-en"`, `"prose-en"` or `"babi-en"`.
        reader: For `"prose-en"`, the same as for `load_model`.
        max_sentences: The same as for `load_model`.

    Returns:
        The model, ready to answer or to be trained further.

    Raises:
        ModelError: If there is no such preset.

    Example:

    ```python
    import keras_dmn

    model = keras_dmn.from_preset("babi-en")
    print(model.answer("Zoë took the kettle. Zoë went to the attic.", "Where is the kettle?"))
    ```
    """
    if name not in _preset_names():
        raise ModelError(
            f"{name!r} is not a preset. The presets are: {', '.join(_preset_names())}."
        )
    return load_model(_PRESETS / name, reader=reader, max_sentences=max_sentences)


def _preset_names() -> list[str]:
    return sorted(path.parent.name for path in _PRESETS.glob(f"*/{MODEL_FILE}"))


def model_path(source: str | os.PathLike[str]) -> Path:
    """Returns the file that `source` means. One's own model goes before a preset of its name."""
    path = typed_path(source)
    if path.is_dir():
        path /= MODEL_FILE
    if path.is_file():
        return path
    if (name := os.fspath(source).lower()) in _preset_names():
        return _PRESETS / name / MODEL_FILE
    if (folder := typed_path(source)).is_dir():
        raise ModelError(
            f"{folder} has no {MODEL_FILE}. A run or a search writes one once it has finished an "
            "epoch, so repeat its command if it was stopped before that."
        )
    raise ModelError(
        f"{path} does not exist. Name a .keras file, a folder that train or tune wrote, "
        f"or a preset: {', '.join(_preset_names())}."
    )


def load_model(
    source: str | os.PathLike[str], *, reader: Any = _AS_SAVED, max_sentences: Any = _AS_SAVED
) -> MemoryNetwork:
    """Opens a saved model. No code that the file may hold is run.

    Args:
        source: A `.keras` file, a folder that `keras-dmn train` or `tune` wrote, or the name of a
            preset.
        reader: For a model with a pretrained reader, a folder that holds a copy of that reader.
            With `None`, the model is opened without it, and gives evidence alone. By default the
            reader is taken from where it was when the model was saved.
        max_sentences: How many of a story's last sentences the model reads, or `None` for all. By
            default it is the window that the model was saved with.

    Returns:
        The model, with its vocabulary and its optimizer.

    Raises:
        ModelError: If the file is missing or damaged, or is not one of this package's models.

    Example:

    ```python
    import keras_dmn

    keras_dmn.DMNPlus(keras_dmn.Preprocessor(["barn"]), units=8, passes=1).save("dmn.keras")
    model = keras_dmn.load_model("dmn.keras")
    ```
    """
    path = model_path(source)
    if path.suffix != ".keras":
        raise ModelError(f"{path} is not a model: a model file's name ends in .keras.")
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            stored = json.loads(archive.read("config.json"))
        if reader == _AS_SAVED:
            model = keras.saving.load_model(path.absolute(), safe_mode=True)
        else:
            model = _with_reader(path, stored, reader)
    except Exception as error:  # Damage surfaces as any of a dozen types, from zipfile to h5py.
        if own := _own_cause(error):
            raise ModelError(f"{path}: {own}") from error
        cause = str(error).partition("Exception encountered: ")[2] or str(error)
        summary = cause.strip().partition("\n")[0][:300]
        raise ModelError(f"{path} is damaged or cannot be loaded: {summary}") from error
    if not isinstance(model, MemoryNetwork):
        raise ModelError(f"{path} is a Keras model, but not one of keras-dmn's.")
    if max_sentences != _AS_SAVED:
        model.max_sentences = max_sentences
    return model


def saved_settings(source: str | os.PathLike[str]) -> dict[str, Any]:
    """Returns a model's stored arguments without building it. `load_model` explains any damage."""
    try:
        with zipfile.ZipFile(model_path(source)) as archive:
            return dict(json.loads(archive.read("config.json"))["config"])
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
        return {}


def _with_reader(path: Path, stored: dict[str, Any], reader: Any) -> keras.Model:
    if not stored["config"].get("reader") and reader is not None:
        raise ModelError("the model was saved without a reader, so none can be named.")
    if "reader" in stored["config"]:
        stored["config"]["reader"] = reader and os.fspath(reader)
    if reader is None:  # The optimizer's state is partly the reader's.
        stored["compile_config"] = None
    model = keras.saving.deserialize_keras_object(stored, safe_mode=True)
    with warnings.catch_warnings(action="ignore" if reader is None else None):
        model.load_weights(path.absolute())
    return model


def _own_cause(error: BaseException | None) -> ModelError | None:
    """Keras wraps whatever a constructor raises."""
    while error is not None and not isinstance(error, ModelError):
        error = error.__cause__ or error.__context__
    return error
