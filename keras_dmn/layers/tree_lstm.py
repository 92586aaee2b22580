from typing import Any

import keras
from keras import ops

from keras_dmn import arguments, trees
from keras_dmn.layers.base import (
    SentenceEncoder,
    has_fixed_shapes,
    is_ragged,
    projection,
    weights_from,
)
from keras_dmn.layers.distinct_sentences import distinct_rows


@keras.saving.register_keras_serializable(package="keras_dmn")
class TreeLSTM(SentenceEncoder):
    """Encodes each sentence as the state at the root of its dependency tree.

        s = Σ_k h_k over a word's children
        i, o = σ(W x + U s + b)      u = tanh(W x + U s + b)      f_k = σ(Wf x + Uf h_k + bf)
        c = i∘u + Σ_k f_k∘c_k        h = o∘tanh(c)

    Here `x` is a word's vector, and `h` and `c` are its state and its cell. The gates `i` and `o`
    and the candidate `u` each have their own weights. All words of one depth are computed together,
    across the batch. This is the child-sum TreeLSTM of Tai et al. 2015, arXiv 1503.00075.

    Heads that do not form a tree raise a `ValueError`, or TensorFlow's `InvalidArgumentError` in a
    graph. Code that XLA has compiled cannot raise, so there such a sentence's vector is NaN. On
    TensorFlow, `words`, `heads` and `ids` may be ragged tensors, which need no mask.

    Args:
        units: The size of a state, and of the vectors that the layer returns.
        max_depth: How far a word may be below the root. A deeper word is attached to one of its
            ancestors instead. `None` sets no limit.
        kernel_regularizer: A regularizer for the weights. It does not apply to the biases.

    Call arguments:
        words: Word vectors of shape `(..., words, D)`.
        heads: Integers of shape `(..., words)` that give the place of each word's parent. They
            count the sentence's words from 1, and the root has 0.
        mask: Booleans of shape `(..., words)` that are false at padding. Defaults to the mask that
            is attached to `words`, if there is one.
        ids: Optional word ids of shape `(..., words)`. If they are given, sentences that have the
            same ids and heads are computed only once.
        words_mask: The mask that is attached to `words`. Keras fills it in.

    Returns:
        Sentence vectors of shape `(..., units)`. If a padded story has a mask, they carry a mask
        that is false for the sentences that have no words.

    Example:

    ```python
    import keras
    import numpy as np
    from keras_dmn import layers

    heads = np.array([[2, 0, 2], [0, 1, 1]])  # The roots are the second word and the first.
    sentences = layers.TreeLSTM(6)(keras.random.normal((2, 3, 8)), heads)
    assert sentences.shape == (2, 6)
    ```
    """

    def __init__(
        self,
        units: int,
        max_depth: int | None = None,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)
        self.max_depth = None if max_depth is None else arguments.positive("max_depth", max_depth)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(self, words_shape: Any) -> None:
        both = words_shape[-1] + self.units
        self.gates = projection(self, both, 3 * self.units)
        # An open forget gate lets the deepest words reach the root from the start.
        self.forget = projection(
            self, both, self.units, activation="sigmoid", bias_initializer="ones"
        )

    def call(
        self, words: Any, heads: Any, mask: Any = None, ids: Any = None, words_mask: Any = None
    ) -> Any:
        if is_ragged(heads):
            return self._from_ragged(words, heads, ids)
        mask = words_mask if mask is None else mask
        outer, width = ops.shape(heads)[:-1], ops.shape(heads)[-1]
        is_word = ops.reshape(weights_from(mask, words) > 0, (-1, width))
        words = ops.reshape(words, (-1, width, words.shape[-1]))
        heads = ops.reshape(ops.cast(heads, "int32"), (-1, width))
        if ids is None:
            roots = self._from_padded(words, heads, is_word)
        else:
            ids = ops.reshape(ops.cast(ids, "int32"), (-1, width))
            keys = ops.concatenate([ids, ops.where(is_word, heads, -1)], -1)
            rows, places = distinct_rows(keys)
            roots = self._from_padded(*(ops.take(x, rows, 0) for x in (words, heads, is_word)))
            roots = ops.take(roots, places, 0)
        return ops.reshape(roots, (*outer, self.units))

    def _from_ragged(self, words: Any, heads: Any, ids: Any) -> Any:
        import tensorflow as tf

        if heads.ragged_rank > 1:
            inner = (None if x is None else x.values for x in (words, heads, ids))
            return heads.with_values(self._from_ragged(*inner))
        message = "Each sentence must have one head for each of its words."
        tf.debugging.assert_equal(words.row_lengths(), heads.row_lengths(), message)
        if ids is not None:
            is_word = tf.sequence_mask(heads.row_lengths())
            return self.call(words.to_tensor(), heads.to_tensor(), is_word, ids.to_tensor())
        flat = (heads.values, heads.value_rowids(), heads.row_starts())
        flat_heads, sentences, starts = (tf.cast(x, "int32") for x in flat)
        forest = trees.read_forest(flat_heads, tf.ones_like(flat_heads, "bool"), sentences, starts)
        return self._roots(words.values, forest, sentences, tf.reduce_max(heads.row_lengths()))

    def _from_padded(self, words: Any, heads: Any, is_word: Any) -> Any:
        count, width = ops.shape(heads)
        numbers = ops.arange(count, dtype="int32")
        sentences = ops.reshape(ops.expand_dims(numbers, 1) * ops.ones_like(heads), (-1,))
        forest = trees.read_forest(
            ops.reshape(heads, (-1,)), ops.reshape(is_word, (-1,)), sentences, numbers * width
        )
        return self._roots(ops.reshape(words, (-1, words.shape[-1])), forest, sentences, width)

    def _roots(self, words: Any, forest: trees.Forest, sentences: Any, longest: Any) -> Any:
        """The dense core. Each level hands [Σ h; Σ f∘c] up, and a root to its sentence's row."""
        _refuse(forest.faults)
        if self.max_depth:
            forest = trees.flattened(forest, self.max_depth)
        size, count = ops.shape(words)[0], ops.shape(forest.faults)[0]
        receivers = ops.where(ops.equal(forest.depths, 0), size + sentences, forest.parents)
        is_fixed = has_fixed_shapes()
        levels = longest if is_fixed else ops.max(ops.pad(forest.depths, [(0, 1)])) + 1

        def climb_one_level(turn: Any, received: Any) -> Any:
            is_here = ops.equal(forest.depths, levels - 1 - turn)
            rows = trees.positions(is_here) if is_fixed else ops.nonzero(is_here)[0]
            own, parents = (ops.take(words, r, 0) for r in (rows, ops.take(forest.parents, rows)))
            sent = self._step(own, parents, ops.take(received, rows, 0))
            if is_fixed:
                sent = ops.where(ops.expand_dims(is_here, 1), sent, 0)
            handed_up = ops.segment_sum(sent, ops.take(receivers, rows), size + count)
            return ops.reshape(handed_up, ops.shape(received))

        nothing = ops.zeros((size + count, 2 * self.units), words.dtype)
        roots = _repeat(levels, climb_one_level, nothing)[size:, : self.units]
        return ops.where(ops.expand_dims(forest.faults > 0, 1), float("nan"), roots)

    def _step(self, words: Any, parents: Any, received: Any) -> Any:
        children, kept = ops.split(received, 2, -1)
        i, o, u = ops.split(self.gates(ops.concatenate([words, children], -1)), 3, -1)
        c = ops.sigmoid(i) * ops.tanh(u) + kept
        h = ops.sigmoid(o) * ops.tanh(c)
        return ops.concatenate([h, self.forget(ops.concatenate([parents, h], -1)) * c], -1)

    def compute_output_spec(self, words: Any, heads: Any, *_: Any, **__: Any) -> Any:
        if heads.ragged:
            self.supports_jit = False
        shape = (*words.shape[:-2], self.units)
        return keras.KerasTensor(shape, self.compute_dtype, ragged=heads.ragged and len(shape) > 2)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "max_depth": self.max_depth,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }


def _repeat(count: Any, step: Any, start: Any) -> Any:
    """A loop whose gradient XLA can compile. Each backend needs its own kind for that."""
    if keras.backend.backend() == "jax":
        return ops.fori_loop(0, count, step, start)
    return ops.while_loop(
        lambda turn, _: turn < count,
        lambda turn, value: (turn + 1, step(turn, value)),
        (ops.array(0, "int32"), start),
        maximum_iterations=count,
    )[1]


def _refuse(faults: Any) -> None:
    worst = ops.max(ops.pad(faults, [(0, 1)]))
    try:
        fault = trees.FAULTS[int(worst)]
    except TypeError:  # It is being traced, and has no value yet.
        if not has_fixed_shapes():
            import tensorflow as tf

            tf.debugging.Assert(worst == 0, [tf.gather(trees.FAULTS, worst)])
        return
    if fault:
        raise ValueError(f"`heads` must describe trees, but {fault}")
