import numpy as np
import pytest
import tensorflow as tf
from helpers import json_lines, plain

import keras_dmn
from keras_dmn.data.loading import load_for_training
from keras_dmn.data.prefetching import ahead
from keras_dmn.data.readers.source import ReadOptions
from keras_dmn.data.spool import Spool
from keras_dmn.data.tables import tables
from keras_dmn.preprocessing.id_encoders import IdEncoder

EXAMPLES = [
    {"story": ["...", f"Ada has {n}.", "Bo ran"], "question": "Who?", "answer": "Ada"}
    | {"supporting": [1]}
    for n in range(40)
]


def test_a_spool_on_disk_can_be_read_twice_at_once(monkeypatch):
    monkeypatch.setattr("keras_dmn.data.spool._MOST_BYTES_IN_MEMORY", 1)
    spool = Spool()
    for n in range(3):
        spool.append(tf.constant([b"\xff", b"a\0" * n]))
    pairs = [(a.numpy().tolist(), b.numpy().tolist()) for a, b in zip(spool, spool, strict=True)]
    assert pairs == [([b"\xff", b"a\0" * n],) * 2 for n in range(3)]


def test_reading_ahead_keeps_an_error_in_its_place():
    items = ahead(6 // n for n in (3, 2, 0))
    assert [next(items), next(items)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_training_reads_a_file_once_and_splits_it_as_load_does(write):
    path = write("a.jsonl", json_lines(EXAMPLES))
    expected = [plain(keras_dmn.load(path, split)) for split in ("train", "validation")]
    parts = load_for_training([str(path)], [], ReadOptions())
    path.unlink()
    for part, examples in zip(parts, expected, strict=True):
        stories = [
            story[1:] for table in tables(part) for story in table.columns["story"].to_list()
        ]
        assert stories == [[s.encode() for s in example["story"]] for example in examples]


def test_later_chunks_are_encoded_by_a_graph_as_the_first_are_without(monkeypatch):
    monkeypatch.setattr("keras_dmn.preprocessing.id_encoders.EAGER_CHUNKS", 1)
    encoder = IdEncoder(keras_dmn.Preprocessor(["Ada", "has"]), 1)
    chunk = next(encoder.read(EXAMPLES))
    np.testing.assert_equal(encoder.block(chunk), encoder.block(chunk))
