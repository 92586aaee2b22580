"""Files that version 0.2 wrote still do what they did. `expected-2.json` has its results."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import keras_dmn

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected-2.json").read_text())

pytestmark = pytest.mark.usefixtures("eager")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_gives_the_same_answers_and_takes_the_same_next_step(name):
    case, model = EXPECTED[name], keras_dmn.load_model(STORED / f"{name}.keras")
    answers = list(model.answer_all(case["examples"]))
    assert [[answer.text, answer.evidence] for answer in answers] == case["answers"]
    assert_allclose([answer.confidence for answer in answers], case["confidences"], rtol=1e-3)

    # Keras stores an optimizer's state by position, so only a step shows that it still fits.
    batch = next(iter(model.batches(case["examples"])))
    model.optimizer.learning_rate = 0.05
    model.train_on_batch(batch)
    model.reset_metrics()
    loss = model.test_on_batch(batch, return_dict=True)["loss"]
    assert loss == pytest.approx(case["loss_after_a_step"], rel=1e-3)
