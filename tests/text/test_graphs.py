from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf

from keras_dmn.text import graphs

COUNT = tf.TensorSpec([], tf.int32)


def test_a_function_is_traced_once_it_has_been_called_often_enough():
    modes = []
    double = graphs.traced_after(2, lambda n: modes.append(tf.executing_eagerly()) or 2 * n, COUNT)
    assert [int(double(tf.constant(n))) for n in range(4)] == [0, 2, 4, 6]
    assert modes == [True, True, False]


def count_to(n):
    return tf.while_loop(lambda i: i < n, lambda i: [i + 1], [0])[0]


@pytest.mark.parametrize("is_shared", [False, True])
def test_many_threads_can_run_a_loop_in_turn_even_if_it_was_traced_before(is_shared):
    inner = tf.function(count_to, input_signature=[COUNT]) if is_shared else count_to
    inner(tf.constant(1))
    run = graphs.InTurn(tf.function(lambda n: inner(n), input_signature=[COUNT]))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: int(run(tf.constant(n))), range(40))) == list(range(40))


def test_functions_are_traced_again_after_an_error():
    with pytest.raises(ZeroDivisionError), graphs.untraced():
        tf.function(lambda: 1 // (not tf.executing_eagerly()))()
    assert not tf.config.functions_run_eagerly()
