import pytest
from helpers import served


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "1"
    trained.export(path)
    return path


@pytest.fixture(scope="session")
def serve(exported):
    call = served(exported)
    return lambda *pairs: call(story=[s for s, _ in pairs], question=[q for _, q in pairs])
