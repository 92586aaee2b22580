import os

import hypothesis
import pytest

from keras_dmn_cli import environment

environment.tune_for_small_models()
os.environ.pop("BABI_PATH", None)

import keras  # noqa: E402  The environment has to come first.

import keras_dmn  # noqa: E402
from keras_dmn.data.simulator import simulate  # noqa: E402

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seed():
    keras.utils.set_random_seed(0)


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


@pytest.fixture(scope="session", params=[keras_dmn.DMNPlus, keras_dmn.LinkedDMN])
def trained(request, preprocessor, examples):
    """Each model after a little training. Tests must not change it."""
    keras.utils.set_random_seed(0)
    model = request.param(preprocessor, units=16, passes=2, max_sentences=12, max_answer_words=2)
    model.fit(examples, batch_size=16, epochs=6, verbose=0)
    return model
