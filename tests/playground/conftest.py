import contextlib
import threading

import pytest

import keras_dmn
from keras_dmn.playground.server import Playground


@pytest.fixture(scope="session")
def babi_en():
    return keras_dmn.from_preset("babi-en")


@pytest.fixture(scope="session")
def serving():
    @contextlib.contextmanager
    def serving(model, source, port=0):
        with Playground(model, port, source) as server:
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield server
            finally:
                server.shutdown()

    return serving


@pytest.fixture(scope="module")
def server(serving, babi_en):
    with serving(babi_en, "babi-en") as server:
        yield server


@pytest.fixture
def reads(babi_en, monkeypatch):
    """Lists the stories that the model reads."""
    texts, read = [], type(babi_en).read
    monkeypatch.setattr(type(babi_en), "read", lambda m, text: texts.append(text) or read(m, text))
    return texts
