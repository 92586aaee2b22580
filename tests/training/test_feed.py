import numpy as np
import pytest

from keras_dmn.preprocessing import pools
from keras_dmn.training.feed import TrainingFeed


@pytest.fixture(params=[1, 3], ids=["in memory", "on disk"])
def encoded(request, preprocessor, examples, monkeypatch):
    blocks = list(preprocessor.encode_blocks(preprocessor.read(examples * 30), None, None))
    size = sum(vector.nbytes for block in blocks for vector in block.values())
    monkeypatch.setattr(pools, "POOL_BYTES", size // request.param + 1)
    result = pools.Pools(blocks)
    assert len(result) == request.param
    return result


def column(feed, name, epoch):
    feed.on_epoch_begin(epoch)
    return np.concatenate([batch[name] for batch in feed.dataset().as_numpy_iterator()]).ravel()


def test_no_autotuning_thread_can_hold_up_the_end_of_an_epoch(encoded):
    assert TrainingFeed(encoded, 64, seed=0).dataset().options().autotune.enabled is False


def test_an_epoch_has_every_example_once_in_an_order_of_its_own(encoded):
    feed = TrainingFeed(encoded, 64, seed=0)
    first, second, again = (column(feed, "answer", epoch) for epoch in (0, 1, 0))
    assert (
        sorted(first)
        == sorted(second)
        == sorted(id for pool in encoded for id in pool.answers.values)
    )
    assert len(first) == 6000
    assert (first == again).all() and (first != second).any()


def test_balancing_draws_more_from_the_task_that_is_behind(encoded):
    feed = TrainingFeed(encoded, 64, seed=0, balance=True)
    assert column(feed, "task", 0).mean() == pytest.approx(0.5, abs=0.03)
    feed.on_epoch_end(0, {"val_accuracy/people": 1.0, "val_accuracy/things": 0.4})
    assert column(feed, "task", 1).mean() == pytest.approx(21.5 / 23, abs=0.02)


def test_balancing_gives_a_task_a_share_by_the_root_of_its_size(preprocessor, examples):
    sizes = {"large": 8100, "small": 100}
    data = [examples[0] | {"task": task} for task, size in sizes.items() for _ in range(size)]
    encoded = pools.Pools(preprocessor.encode_blocks(preprocessor.read(data), None, None))
    feed = TrainingFeed(encoded, 64, seed=0, balance=True)
    assert column(feed, "task", 0).mean() == pytest.approx(10 / (10 + 90), abs=0.01)
