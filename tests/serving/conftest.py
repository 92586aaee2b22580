import pytest
import tensorflow as tf


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "1"
    trained.export(path)
    return path


@pytest.fixture(scope="session")
def serve(exported):
    model = tf.saved_model.load(exported)

    def serve(*examples):
        story, question = (tf.constant([e[n] for e in examples], tf.string) for n in (0, 1))
        outputs = model.signatures["serving_default"](story=story, question=question)
        return {key: value.numpy() for key, value in outputs.items()}

    return serve
