"""Pretrained readers: finding one, its weights, and its tokenizer."""

from keras_dmn.pretrained.checkpoint import Checkpoint, find_reader
from keras_dmn.pretrained.subwords import Subwords, SubwordTokenizer

__all__ = ["Checkpoint", "SubwordTokenizer", "Subwords", "find_reader"]
