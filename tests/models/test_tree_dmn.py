import runpy
import sys
from pathlib import Path

import keras
import pytest
from helpers import PARSER, needs_parser, served
from numpy.testing import assert_allclose

from keras_dmn import DataError, ModelError, Preprocessor, TreeDMN, load_model
from keras_dmn.preprocessing import spacy_pipelines

CLIENT = Path(__file__).parents[2] / "examples" / "serving" / "tree_client.py"
# The words are the same throughout, so only the tree gives the answer.
EXAMPLES = [
    {"words": ["a", "b", "c"], "heads": heads, "question": "Which root?", "answer": root}
    for root, heads in {"a": [0, 1, 2], "b": [2, 0, 2], "c": [3, 1, 0]}.items()
]


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    model = TreeDMN(Preprocessor.from_data(EXAMPLES), units=16, passes=1, fusion=None)
    model.compile(keras.optimizers.Adam(0.02))
    model.fit(EXAMPLES * 10, batch_size=6, epochs=10, verbose=0)
    return model


@pytest.fixture(scope="module")
def serve(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("tree") / "1"
    model.export(path)
    return served(path)


def test_it_learns_from_the_examples_own_trees_and_is_saved(model, tmp_path):
    model.save(tmp_path / "tree.keras")
    assert load_model(tmp_path / "tree.keras").predict(EXAMPLES)["answer"] == ["a", "b", "c"]


def test_a_bad_tree_is_refused_before_training(model):
    with pytest.raises(DataError, match="example 4: .*cycle"):
        model.fit([*EXAMPLES, EXAMPLES[0] | {"heads": [0, 3, 2]}])


def test_the_export_takes_words_and_heads_and_refuses_bad_trees(model, serve):
    refused = {"0 3 2": "cycle", "2 3 1": "no root", "0 1 9": "range", "0 1": "has 2", "x": "whole"}
    heads = ["0 1 2", "2 0 2", "3 1 0", *refused]
    outputs = serve(words=["a b c"] * 8, heads=heads, question=["Which root?"] * 8)
    assert outputs["answer"].tolist() == [b"a", b"b", b"c", *[b""] * 5]
    assert_allclose(outputs["confidence"][:3], model.predict(EXAMPLES)["confidence"], 1e-5)
    for status, cause in zip(outputs["status"][3:], refused.values(), strict=True):
        assert cause in status.decode()


@needs_parser
def test_typed_text_is_parsed_and_the_example_client_parses_it_alike(model, serve):
    story = "Ada, who was tired, ran to the barn. Then she took the key!"
    answer = model.answer(story, "Which root?")
    assert answer.attention.shape == (1, 2)
    inputs = runpy.run_path(CLIENT)["parse"](story, PARSER)
    outputs = serve(question=["Which root?"], **{name: [text] for name, text in inputs.items()})
    assert_allclose(outputs["attention"][0], answer.attention, atol=1e-5)
    assert outputs["confidence"][0] == pytest.approx(answer.confidence, abs=1e-5)


def test_a_missing_parser_gives_the_command_that_installs_it(model, monkeypatch):
    spacy_pipelines.load_pipeline.cache_clear()
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(ModelError, match=r'pip install ".\[parse\]" && python -m spacy download'):
        model.answer("Nobody has parsed this.", "Why?")
