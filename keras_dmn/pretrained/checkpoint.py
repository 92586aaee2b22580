"""A pretrained reader's weights. They are read from safetensors, so nothing in them can run."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from keras_dmn.errors import ModelError
from keras_dmn.files import typed_path
from keras_dmn.layers.span_reader import SpanReader
from keras_dmn.pretrained import hub
from keras_dmn.pretrained.architectures import HEAD, no_head, read_architecture, stored_layers
from keras_dmn.pretrained.reader_files import WEIGHTS, reading, require
from keras_dmn.pretrained.subwords import SubwordTokenizer
from keras_dmn.pretrained.tokenizer_files import read_tokenizer

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
# What a checkpoint calls each of Keras's weights. Early ones say "gamma" and "beta" too.
_STORED_AS = {
    "embeddings": "weight",
    "kernel": "weight",
    "gamma": "weight",
    "bias": "bias",
    "beta": "bias",
}


class Checkpoint:
    """A reader on this computer, as `find_reader` returns it.

    Attributes:
        name: Its name on the hub, or the absolute path of its folder.
        revision: Its commit on the hub, or `None` for a folder.
        folder: Where its files are.
        fingerprint: A short string that tells its weights from another reader's, wherever they
            are kept. It comes from a sample of each tensor, so it is no proof against damage.
    """

    def __init__(self, name: str, revision: str | None, folder: Path) -> None:
        self.name, self.revision, self.folder = name, revision, folder
        self._kind, self._sizes = read_architecture(folder, name)
        if not (folder / WEIGHTS).is_file():
            raise ModelError(
                f"The reader {name} has no {WEIGHTS}. Weights are read only from that one file, "
                "because a pickle such as pytorch_model.bin can run code."
            )
        with self._tensors() as tensors:
            if f"{HEAD}.weight" not in set(tensors.keys()):
                raise no_head(name)
            self.fingerprint = _fingerprint(tensors)

    def layer(
        self, lora_rank: int = 8, adapted_blocks: int | None = None, **layer_kwargs: Any
    ) -> SpanReader:
        """Makes the reader's layer.

        Args:
            lora_rank: The rank of the adapters. With 0 there are none.
            adapted_blocks: How many of the top blocks have adapters, or `None` for all.
            **layer_kwargs: What any Keras layer takes, such as `name` and `dtype`.

        Returns:
            A new `SpanReader` that is built and holds the checkpoint's weights.
        """
        reader = SpanReader(
            **self._sizes, lora_rank=lora_rank, adapted_blocks=adapted_blocks, **layer_kwargs
        )
        reader.build((None, None))
        with self._tensors() as tensors:
            keys = set(tensors.keys())
            for prefix, layer in stored_layers(reader, self._kind):
                for weight in layer.weights:
                    if weight.name in _STORED_AS:
                        weight.assign(_stored_value(tensors, keys, prefix, weight))
        return reader

    def tokenizer(self) -> SubwordTokenizer:
        """Returns a new copy of the reader's tokenizer, which is made of TensorFlow ops."""
        return read_tokenizer(self.folder, self._kind, self.name, self._sizes["vocabulary_size"])

    @contextmanager
    def _tensors(self) -> Iterator[Any]:
        safetensors, path = require("safetensors"), self.folder / WEIGHTS
        with reading(path, safetensors.SafetensorError), safetensors.safe_open(path, "np") as file:
            yield file


def find_reader(name: str | os.PathLike[str], revision: str | None = None) -> Checkpoint:
    """Finds a BERT, RoBERTa or DistilBERT question-answering model, and downloads it if need be.

    Args:
        name: A folder, or a model's name on the Hugging Face hub.
        revision: A branch, tag or commit on the hub. A commit that is already in the cache needs
            no network. A folder has no revisions, and ignores this.

    Returns:
        The `Checkpoint`, which makes the reader's layer and its tokenizer.

    Raises:
        ModelError: If the reader cannot be found or used.

    Example:

    ```python
    from keras_dmn.pretrained import find_reader

    checkpoint = find_reader("deepset/tinyroberta-squad2")
    reader, tokenizer = checkpoint.layer(), checkpoint.tokenizer()
    print(checkpoint.revision, tokenizer(["Where is Anna?"]).ids)
    ```
    """
    path = typed_path(name)
    if name and path.is_dir():
        return Checkpoint(str(path.resolve()), None, path.resolve())
    if path.is_file():
        raise ModelError(f"The reader {name} is a file. Name the folder that holds {WEIGHTS}.")
    if not isinstance(name, str) or not _HUB_NAME.fullmatch(name):
        raise ModelError(f"The reader's folder {os.fspath(name)!r} does not exist.")
    require("safetensors")  # It is better missed before a download than after.
    folder = hub.download(name, revision)
    return Checkpoint(name, folder.name, folder)


def _stored_value(tensors: Any, keys: set[str], prefix: str, weight: Any) -> np.ndarray:
    key = f"{prefix}.{weight.name}"
    if key not in keys:
        key = f"{prefix}.{_STORED_AS[weight.name]}"
    if key not in keys:
        raise KeyError(key)
    value = tensors.get_tensor(key).astype("float32", copy=False)
    value = value.T if weight.name == "kernel" else value
    if value.shape != tuple(weight.shape):
        raise ValueError(f"{key} has the shape {value.shape}, and should have {weight.shape}")
    return value


def _fingerprint(tensors: Any) -> str:
    """Hashes the whole of each vector, and the first row of each matrix."""
    digest = hashlib.sha256()
    for key in sorted(tensors.keys()):
        if key.rpartition(".")[2] in {*_STORED_AS, "weight"}:  # Others are constant buffers.
            tensor = tensors.get_slice(key)
            sample = tensor[:1] if len(tensor.get_shape()) > 1 else tensors.get_tensor(key)
            digest.update(sample.astype("<f4").tobytes())
    return digest.hexdigest()[:16]
