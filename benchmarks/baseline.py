"""DMN+ written the usual way, to measure against.

It has the same equations, sizes and recipe as `keras_dmn.DMNPlus`, on stock Keras layers with
Keras's masking. It has no XLA, which does not make it faster on a CPU.
"""

import keras
import numpy as np
from keras import layers, ops

from keras_dmn.models.wiring import PAPERS_L2


class PositionEncoding(layers.Layer):
    def call(self, words, is_word):
        is_word = ops.cast(is_word, words.dtype)[..., None]
        j = ops.cumsum(is_word, 2) / ops.maximum(ops.sum(is_word, 2, keepdims=True), 1)
        d = ops.cast(ops.arange(1, words.shape[-1] + 1) / words.shape[-1], words.dtype)
        return ops.sum(((1 - j) - d * (1 - 2 * j)) * words * is_word, 2)


class AttentionCell(layers.Layer):
    def __init__(self, units, penalty):
        super().__init__()
        self.state_size = units
        self.from_fact = layers.Dense(2 * units, kernel_regularizer=penalty)
        self.from_state = layers.Dense(2 * units, use_bias=False, kernel_regularizer=penalty)

    def build(self, input_shape):
        self.from_fact.build((None, self.state_size))
        self.from_state.build((None, self.state_size))

    def call(self, inputs, states):
        fact, gate, state = inputs[:, :-1], inputs[:, -1:], states[0]
        reset, candidate = ops.split(self.from_fact(fact), 2, -1)
        reset_state, candidate_state = ops.split(self.from_state(state), 2, -1)
        candidate = ops.tanh(candidate + ops.sigmoid(reset + reset_state) * candidate_state)
        state = gate * candidate + (1 - gate) * state
        return state, [state]


def build_baseline(vocabulary_size, answer_classes, units=80, passes=3, jit_compile=False):
    penalty = keras.regularizers.L2(PAPERS_L2)

    def gru(**options):
        return layers.GRU(
            units,
            recurrent_initializer="glorot_uniform",
            kernel_regularizer=penalty,
            recurrent_regularizer=penalty,
            **options,
        )

    story = keras.Input((None, None), dtype="int32", name="story")
    asked = keras.Input((None,), dtype="int32", name="question")
    embed = layers.Embedding(
        vocabulary_size + 1, units, keras.initializers.RandomUniform(-(3**0.5), 3**0.5), penalty
    )
    is_fact = ops.any(story > 0, -1)
    facts = layers.Dropout(0.1)(PositionEncoding()(embed(story), story > 0))
    facts = layers.Bidirectional(gru(return_sequences=True), "sum")(facts, mask=is_fact)
    question = gru()(embed(asked), mask=asked > 0)

    hidden = layers.Dense(units, "tanh", kernel_regularizer=penalty)
    score = layers.Dense(1, kernel_regularizer=penalty)
    read = layers.RNN(AttentionCell(units, penalty))
    memory = question
    for _ in range(passes):
        q, m = question[:, None], memory[:, None]
        z = ops.concatenate([facts * q, facts * m, ops.abs(facts - q), ops.abs(facts - m)], -1)
        gates = layers.Softmax()(score(hidden(z))[..., 0], mask=is_fact)
        episode = read(ops.concatenate([facts, gates[..., None]], -1))
        update = layers.Dense(units, "relu", kernel_regularizer=penalty)
        memory = update(ops.concatenate([memory, episode, question], -1))

    features = layers.Dropout(0.1)(ops.concatenate([question, memory], -1))
    logits = layers.Dense(answer_classes, kernel_regularizer=penalty)(features)
    model = keras.Model({"story": story, "question": asked}, logits)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.001), loss, metrics=["accuracy"], jit_compile=jit_compile)
    return model


def batches(encoded, batch_size, rng, by_length):
    """Yields one epoch of `(inputs, answers)`, each batch padded to its own longest story."""
    order = rng.permutation(len(encoded))
    shuffled = np.split(order, range(batch_size, len(order), batch_size))
    for rows in encoded.group(order, batch_size, rng) if by_length else shuffled:
        batch = encoded.batch(rows)
        yield {"story": batch["story"], "question": batch["question"]}, batch["answer"][:, 0]
