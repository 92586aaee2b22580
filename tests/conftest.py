import importlib.util
import inspect
import os
import warnings
from unittest import mock

import hypothesis
import pytest

from keras_dmn_cli import environment

environment.tune_process()
os.environ.pop("BABI_PATH", None)

import keras  # noqa: E402  The environment has to come first.
import tensorflow as tf  # noqa: E402
from helpers import PARSER  # noqa: E402
from tiny_reader import write_tiny_reader  # noqa: E402

import keras_dmn  # noqa: E402
from keras_dmn.data.simulator import simulate  # noqa: E402
from keras_dmn.models.catalogue import MODELS  # noqa: E402

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seed():
    # Keras's layers do not draw from TensorFlow's seed, and setting it empties the graphs' cache.
    with mock.patch.object(tf.random, "set_seed"):
        keras.utils.set_random_seed(0)


@pytest.fixture
def eager():
    """Skips tracing, which takes far longer than a few steps do."""
    tf.config.run_functions_eagerly(True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Even though the `tf.config.experimental_run_functions")
        yield
    tf.config.run_functions_eagerly(False)


@pytest.fixture(scope="session")
def examples():
    return simulate(200)


@pytest.fixture(scope="session")
def preprocessor(examples):
    return keras_dmn.Preprocessor.from_data(examples)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    """The folder of a tiny reader with random weights."""
    return write_tiny_reader(tmp_path_factory.mktemp("reader"))


@pytest.fixture(scope="session", params=MODELS)
def trained(request, examples, reader):
    """Each model of the catalogue after a little training. Tests must not change it."""
    model_class = MODELS[request.param]
    taken = inspect.signature(model_class).parameters
    if "parser" in taken and not importlib.util.find_spec(PARSER):
        pytest.skip(f"{PARSER} is not installed")
    small = {"units": 16, "passes": 2, "max_sentences": 12, "max_answer_words": 2}
    small |= {"reader": reader, "passage_tokens": 512}
    keras.utils.set_random_seed(0)
    model = model_class.for_data(examples, {}, **{k: v for k, v in small.items() if k in taken})
    model.fit(examples, batch_size=16, epochs=6, verbose=0)
    return model


@pytest.fixture(scope="session")
def with_vocabulary(trained):
    """Each trained model that has a vocabulary."""
    if trained.preprocessor is None:
        pytest.skip("this model has no vocabulary")
    return trained
