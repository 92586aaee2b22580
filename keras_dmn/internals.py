"""Everything that depends on a private name or habit of Keras, KerasTuner or TensorFlow.

A new release of those can break only what is here. `tests/test_internals.py` has a test for each
use, which says what to do when it fails.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

_TRIES_FOR_A_NEW_SETTING = 200


class Model(keras.Model):
    """A Keras model whose batches may change shape from step to step and replica to replica.

    `keras.models.clone_model` builds a subclass again from its config. Left alone, it would copy
    only the graph, into a plain model that knows nothing of text.
    """

    train_function: Any
    test_function: Any
    run_eagerly: bool

    def _run_through_graph(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.keys() != {"operation_fn", "call_fn"}:  # Only `clone_model` gives both.
            return super()._run_through_graph(inputs, *args, **kwargs)
        clone = kwargs["operation_fn"]
        if kwargs["call_fn"] or not all(_is_copy(clone(layer), layer) for layer in self.layers):
            raise ValueError(
                "This model is cloned from its config, so `clone_function` and `call_function` "
                "cannot change it. For other settings or layers, use `model.rebuilt(...)`."
            )
        with keras.saving.custom_object_scope({type(x).__name__: type(x) for x in self.layers}):
            _hand_to_keras(self, type(self).from_config(self.get_config()))
        return None

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            if not self.optimizer.built:  # A step that makes variables is traced twice.
                with _scope(self):
                    self.optimizer.build(self.trainable_variables)
            self.train_function = self._traced_once(super().make_train_function, "train_function")

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            self.test_function = self._traced_once(super().make_test_function, "test_function")

    def _traced_once(self, make: Callable[[bool], Any], name: str) -> Callable[[Any], Any]:
        """Traces Keras's own step for the dataset's shapes, and not for several batches' own."""
        make(True)
        step = inner = getattr(self, name)
        is_traced = keras.backend.backend() == "tensorflow" and not self.run_eagerly
        if not is_traced or self.steps_per_execution > 1:
            return step
        import tensorflow as tf

        if not self.jit_compile:  # A graph within a graph takes longer to set up.
            self.run_eagerly = True
            make(True)
            inner, self.run_eagerly = getattr(self, name), False
        on_dataset = tf.function(lambda batches: inner(iter([next(batches)])), autograph=False)
        datasets = (tf.data.Iterator, tf.distribute.DistributedIterator)
        return lambda batches: (on_dataset if isinstance(batches, datasets) else step)(batches)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras would build from the mean of the replicas' batches, which differ in shape.
        if iterator is not None and replica_count(self) > 1:
            _, _, batches = next(iter(iterator))
            data_batch = self.distribute_strategy.experimental_local_results(next(batches))[0]
            iterator = None
        super()._maybe_symbolic_build(iterator, data_batch)


def _hand_to_keras(model: keras.Model, clone: keras.Model) -> None:
    """Keras next calls the model's class, if its constructor takes anything, to make the clone.

    So for that one call, the model has a class which does, and which returns `clone`.
    """
    own: Any = type(model)

    class Cloning(own):
        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            object.__setattr__(model, "__class__", own)
            return clone

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    object.__setattr__(model, "__class__", Cloning)


def _is_copy(copy: keras.Layer, layer: keras.Layer) -> bool:
    is_alike = type(copy) is type(layer) and copy.get_config() == layer.get_config()
    return is_alike and copy is not layer


def with_mask(tensor: Any, mask: Any) -> Any:
    """Returns a copy of `tensor` whose masked entries Keras's metrics leave out."""
    from keras.src.backend.common.masking import set_keras_mask

    copy = tensor + 0
    set_keras_mask(copy, mask)
    return copy


def replica_count(model: keras.Model) -> int:
    """Only on TensorFlow does a model have a strategy."""
    strategy = getattr(model, "distribute_strategy", None)
    return strategy.num_replicas_in_sync if strategy else 1


def _scope(model: keras.Model) -> contextlib.AbstractContextManager[Any]:
    """Returns the scope in which a model's variables are made."""
    has_strategy = getattr(model, "distribute_strategy", None)
    return model.distribute_strategy.scope() if has_strategy else contextlib.nullcontext()


def variable_index(optimizer: keras.optimizers.Optimizer, variable: Any) -> int:
    """Returns the place of what `update_step` is given, among the variables that `build` got."""
    return optimizer._get_variable_index(variable)


def reseed_dropout(model: keras.Model, rng: np.random.Generator) -> None:
    """Sets the random state of every layer that has one. A model file does not hold it."""
    for variable in model.non_trainable_variables:
        if variable.name == "seed_generator_state":
            variable.assign([rng.integers(2**31), 0])


def is_inside_xla() -> bool:
    """Whether TensorFlow is tracing a function that XLA will compile."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


def simplified(function: Callable[..., Any], *signature: Any) -> Callable[..., Any]:
    """Returns `function` without its unused and repeated ops, to be called inside another graph.

    Those are over half of a trace, and each takes memory in whatever loads a SavedModel.
    """
    import tensorflow as tf
    from tensorflow.python.grappler import tf_optimizer

    traced = tf.function(function, autograph=False).get_concrete_function(*signature)
    ends = [tensor.name for tensor in (*traced.inputs, *traced.outputs)]
    whole = tf.compat.v1.MetaGraphDef(graph_def=traced.graph.as_graph_def())
    whole.collection_def["train_op"].node_list.value.extend(ends)
    config = tf.compat.v1.ConfigProto()
    # None of these assumes a device.
    config.graph_options.rewrite_options.optimizers.extend(
        ["pruning", "constfold", "common_subgraph_elimination", "dependency"]
    )
    graph = tf_optimizer.OptimizeGraph(config, whole)

    def call(*inputs: Any) -> Any:
        given = dict(zip(ends, map(tf.identity, (*inputs, *traced.captured_inputs)), strict=False))
        outputs = tf.graph_util.import_graph_def(graph, given, ends[len(given) :])
        for output, original in zip(outputs, traced.outputs, strict=True):
            output.set_shape(original.shape)
        return tf.nest.pack_sequence_as(traced.structured_outputs, outputs)

    return call


def needs_scheduling(concrete: Any) -> bool:
    """Whether a traced function has parts that only the default executor can safely run.

    The single-threaded one refuses a loop that is marked for lowering. For a branch or a call, it
    blocks its thread until another is free, and there may be none.
    """
    graph = concrete.graph.as_graph_def()
    for node in [*graph.node, *(node for f in graph.library.function for node in f.node_def)]:
        if node.op in ("While", "StatelessWhile"):
            if getattr(node.attr.get("_lower_using_switch_merge"), "b", False):
                return True
        elif any(value.func.name or value.list.func for value in node.attr.values()):
            return True
    return False


class ChosenDraws:
    """Stands before a KerasTuner oracle among a class's bases, and vets its random settings."""

    def can_draw(self) -> bool:
        raise NotImplementedError

    def accepts(self, values: dict[str, Any] | None) -> bool:
        raise NotImplementedError

    def draw(self) -> dict[str, Any] | None:
        """Returns random settings that `accepts` agrees to, or `None` if there are no more."""
        for _ in range(_TRIES_FOR_A_NEW_SETTING if self.can_draw() else 0):
            if self.accepts(values := super()._random_values()):  # type: ignore[misc]
                return values
        return None

    _random_values = draw
