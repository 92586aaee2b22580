"""What the layers share."""

from typing import Any

import keras
from keras import ops

from keras_dmn import internals

# Far enough down to vanish in a softmax, and within float16's range.
MASKED_LOGIT = -3e4


class ExplicitMaskLayer(keras.layers.Layer):
    """A layer that may be given a mask, and attaches none to its output.

    Keras fills `mask` in only where `call` gets one tensor. With several, it hands over the mask of
    `facts` as `facts_mask`, so such a layer takes both, and prefers the caller's own `mask`.
    """

    def compute_mask(self, *_: Any) -> Any:
        return None


class SentenceEncoder(keras.layers.Layer):
    """A layer that turns words into sentences, and a mask of words into a mask of sentences."""

    def compute_mask(self, words: Any, mask: Any = None) -> Any:
        # One vector for each example needs no mask, and a ragged tensor has no padding.
        if mask is None or len(mask.shape) < 3 or is_ragged(words):
            return None
        return ops.any(mask, axis=-1)


@keras.saving.register_keras_serializable(package="keras_dmn")
class Projection(keras.layers.Dense):
    """A `Dense` layer that multiplies all leading axes as one matrix.

    On input of rank 3 or more, TensorFlow would compute the kernel's gradient once for each
    example and then add them up, which is several times slower on a CPU.
    """

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if len(inputs.shape) == 2:
            return super().call(inputs, training)
        outputs = super().call(ops.reshape(inputs, (-1, inputs.shape[-1])), training)
        leading = list(inputs.shape[:-1])
        if leading.count(None) == 1:  # A shape that is a constant takes no ops to work out.
            return ops.reshape(outputs, (*(size or -1 for size in leading), self.units))
        return ops.reshape(outputs, (*ops.shape(inputs)[:-1], self.units))


def has_fixed_shapes() -> bool:
    """Whether a tensor's shape may not depend on values, as on JAX or under XLA."""
    if keras.backend.backend() != "tensorflow":
        return keras.backend.backend() == "jax"
    return internals.is_inside_xla()


def is_ragged(tensor: Any) -> bool:
    """Whether `tensor` is TensorFlow's `RaggedTensor`, or stands for one in a functional model."""
    return hasattr(tensor, "row_splits") or getattr(tensor, "ragged", False)


def weights_from(mask: Any, inputs: Any) -> Any:
    """Returns `mask` as zeros and ones that multiply `inputs`. No mask gives all ones."""
    if mask is None:
        return ops.ones_like(inputs[..., :1])
    return ops.expand_dims(ops.cast(mask, inputs.dtype), -1)


def memory_output_spec(layer: keras.Layer, facts: Any) -> tuple[Any, Any]:
    """Describes what a memory with `units` and `passes` returns: the memory and its attention."""
    batch, sentences, _ = facts.shape
    return (
        keras.KerasTensor((batch, layer.units), layer.compute_dtype),
        keras.KerasTensor((batch, layer.passes, sentences), "float32"),
    )


def softmax(logits: Any) -> Any:
    """A softmax over the last axis. Unlike `ops.softmax`, it accepts a story of one sentence."""
    return ops.exp(ops.log_softmax(logits, -1))


def small_initializer() -> keras.initializers.Initializer:
    """Uniform in ±1/√inputs. LinkedDMN multiplies projections, and learns best from small ones."""
    return keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")


def projection(parent: keras.Layer, inputs: int, units: int, **kwargs: Any) -> Projection:
    """Builds a `Projection` with `parent`'s dtype policy, and its regularizer if it has one."""
    regularizer = getattr(parent, "kernel_regularizer", None)
    layer = Projection(units, kernel_regularizer=regularizer, dtype=parent.dtype_policy, **kwargs)
    layer.build((None, inputs))
    return layer


def small_projection(parent: keras.Layer, inputs: int, units: int, **kwargs: Any) -> Projection:
    """Builds a `projection` that starts from `small_initializer`."""
    return projection(parent, inputs, units, kernel_initializer=small_initializer(), **kwargs)


def normalization(parent: keras.Layer, input_shape: Any) -> keras.Layer:
    """Builds a layer normalization with `parent`'s dtype policy."""
    layer = keras.layers.LayerNormalization(epsilon=1e-5, dtype=parent.dtype_policy)
    layer.build(input_shape)
    return layer
