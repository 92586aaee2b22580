import numpy as np
import pytest

from keras_dmn.preprocessing import pools
from keras_dmn.preprocessing.id_encoders import IdEncoder
from keras_dmn.training.epochs import Epochs


@pytest.fixture(params=[1, 3], ids=["in memory", "on disk"])
def encoded(request, preprocessor, examples, monkeypatch):
    encoder = IdEncoder(preprocessor, None)
    chunks = list(encoder.read(examples * 30))
    blocks = [encoder.block(chunk) for chunk in chunks]
    size = sum(vector.nbytes for block in blocks for vector in block.values())
    monkeypatch.setattr(pools, "POOL_BYTES", int(1.2 * size / request.param))
    result = encoder.pools(chunks)
    assert len(result) == request.param
    return result


def column(epochs, name, epoch):
    epochs.on_epoch_begin(epoch)
    return np.concatenate([batch[name] for batch in epochs.dataset().as_numpy_iterator()]).ravel()


def test_no_autotuning_thread_can_hold_up_the_end_of_an_epoch(encoded):
    assert Epochs(encoded, 64, seed=0).dataset().options().autotune.enabled is False


def test_an_epoch_has_every_example_once_in_an_order_of_its_own(encoded):
    epochs = Epochs(encoded, 64, seed=0)
    first, second, again = (column(epochs, "answer", epoch) for epoch in (0, 1, 0))
    assert (
        sorted(first)
        == sorted(second)
        == sorted(id for pool in encoded for id in pool.answers.values)
    )
    assert len(first) == 6000
    assert (first == again).all() and (first != second).any()


def test_balancing_draws_more_from_the_task_that_is_behind(encoded):
    epochs = Epochs(encoded, 64, seed=0, balance=True)
    assert column(epochs, "task", 0).mean() == pytest.approx(0.5, abs=0.03)
    epochs.on_epoch_end(0, {"val_accuracy/people": 1.0, "val_accuracy/things": 0.4})
    assert column(epochs, "task", 1).mean() == pytest.approx(21.5 / 23, abs=0.02)


def test_balancing_gives_a_task_a_share_by_the_root_of_its_size(preprocessor, examples):
    sizes = {"large": 8100, "small": 100}
    data = [examples[0] | {"task": task} for task, size in sizes.items() for _ in range(size)]
    encoded = (encoder := IdEncoder(preprocessor, None)).pools(encoder.read(data))
    epochs = Epochs(encoded, 64, seed=0, balance=True)
    assert column(epochs, "task", 0).mean() == pytest.approx(10 / (10 + 90), abs=0.01)
