import pytest
from helpers import served


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "1"
    trained.export(path)
    return path


@pytest.fixture(scope="session")
def call(exported):
    return served(exported)


@pytest.fixture(scope="session")
def serve(trained, call):
    if "story" not in trained.make_encoder().request_inputs:
        pytest.skip("this model is sent trees, whose refusals test_tree_dmn.py checks")
    return lambda *pairs: call(story=[s for s, _ in pairs], question=[q for _, q in pairs])
