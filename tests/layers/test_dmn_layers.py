"""The original DMN's layers on padded batches, against the equations on each example alone."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import dense, gru, gru_step, keras_gru_step, randomize, run, sigmoid, softmax, value

from keras_dmn import layers
from keras_dmn.training.gate_loss import gate_loss

UNITS = 6
LENGTHS = [4, 1, 7] * 4
MASK = np.arange(7) < np.array(LENGTHS)[:, None]
NINE_FEATURES = {"plain_features": True, "bilinear_features": True, "update": "gru"}
FACTS = np.random.default_rng(1).normal(size=(12, 7, UNITS)).astype("float32")
QUESTIONS = np.random.default_rng(2).normal(size=(12, UNITS)).astype("float32")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scores(layer, facts, m, q):
    w = value(layer.bilinear.kernel).T
    w1 = [
        value(part.kernel) for part in (layer.from_question, layer.from_memory, layer.from_vectors)
    ]
    z = [
        np.concatenate([c * q, abs(c - q), [c @ w @ q], c, c * m, abs(c - m), [c @ w @ m], m, q])
        for c in facts
    ]
    hidden = np.tanh(z @ np.concatenate(w1) + value(layer.from_question.bias))
    return dense(layer.score, hidden)[:, 0]


def episode(project, rnn, facts, gates):
    h = np.zeros(UNITS)
    for c, g in zip(facts, gates, strict=True):
        h = g * gru_step(project, rnn, c, h) + (1 - g) * h
    return h


@pytest.mark.parametrize("bidirectional", [False, True])
def test_nine_features_gate_an_episode_gru(rng, bidirectional):
    layer = layers.EpisodicMemory(
        UNITS, 2, "gated_gru", bidirectional=bidirectional, **NINE_FEATURES
    )
    memories, attention = run(layer, rng, FACTS, QUESTIONS, mask=MASK)
    for row, n in enumerate(LENGTHS):
        f, m = FACTS[row, :n], QUESTIONS[row].astype("float64")
        for t in range(2):
            g = sigmoid(scores(layer, f, m, QUESTIONS[row]))
            assert_allclose(attention[row, t], np.pad(g, (0, 7 - n)), atol=1e-5)
            e = episode(layer.project, layer.attention_gru, f, g)
            if bidirectional:
                backward = episode(layer.backward_project, layer.backward_gru, f[::-1], g[::-1])
                e = np.concatenate([e, backward])
            m = keras_gru_step(layer.memory_gru, e, m)
        assert_allclose(memories[row], m, atol=1e-4)


@pytest.mark.parametrize("backward", [False, True])
def test_the_public_cell_reads_a_gated_episode_too(rng, backward):
    layer = layers.EpisodicMemory(UNITS, 1, "gated_gru", bidirectional=True)
    layer.build(FACTS.shape, QUESTIONS.shape)
    randomize(layer, rng)
    cell, gates = layer.episode_cell(backward), rng.random(7)
    assert layers.AttentionGRUCell.from_config(cell.get_config()).update_gate
    forward_parts = layer.project, layer.attention_gru
    parts = (layer.backward_project, layer.backward_gru) if backward else forward_parts
    (found,) = keras.layers.RNN(cell)(np.column_stack([FACTS[0], gates])[None])
    assert_allclose(found, episode(*parts, FACTS[0], gates), atol=1e-5)


def test_reading_stops_at_the_end_of_passes_fact(rng):
    layer = layers.EpisodicMemory(UNITS, 4, "weighted_sum", end_of_passes=True, **NINE_FEATURES)
    memories, attention, _ = run(layer, rng, FACTS, QUESTIONS, mask=MASK)
    passes_read = set()
    for row, n in enumerate(LENGTHS):
        f = np.concatenate([value(layer.end_fact)[0], FACTS[row, :n]])
        m, expected = QUESTIONS[row].astype("float64"), np.zeros((4, 7))
        for t in range(4):
            if (g := softmax(scores(layer, f, m, QUESTIONS[row]))).argmax() == 0:
                break
            m, expected[t, :n] = keras_gru_step(layer.memory_gru, g @ f, m), g[1:]
        passes_read.add(expected.any(1).sum())
        assert_allclose(attention[row], expected, atol=1e-5)
        assert_allclose(memories[row], m, atol=1e-4)
    assert len(passes_read) > 2


def test_the_gate_loss_teaches_each_fact_and_then_the_end(rng):
    found = rng.normal(size=(4, 3, 5)).astype("float32")
    supporting = np.array([[4, 0, 0], [2, 1, 3], [0, 0, 0], [-1, 2, 0]])
    taught = [(0, 0, 4), (0, 1, 0), (1, 0, 2), (1, 1, 1), (1, 2, 3)]
    expected = -sum(np.log(softmax(found[row, t])[fact]) for row, t, fact in taught) / 4
    assert_allclose(gate_loss(found, supporting), expected, rtol=1e-5)


def test_a_bidirectional_word_gru_reads_each_sentence_both_ways(rng):
    layer = layers.WordGRU(UNITS, bidirectional=True)
    (facts,) = run(layer, rng, FACTS[None, :3], mask=MASK[None, :3])
    words, ends = FACTS[:3][MASK[:3]], np.cumsum(LENGTHS[:3])
    forward = gru(layer.gru, words)[ends - 1]
    backward = gru(layer.backward_gru, words[::-1])[::-1][ends - LENGTHS[:3]]
    assert_allclose(facts, dense(layer.merge, np.concatenate([forward, backward], 1)), atol=1e-5)


def test_story_words_closes_the_gaps_between_sentences():
    story = np.array([[[1, 2, 0], [3, 0, 0]], [[4, 0, 0], [0, 0, 0]]])
    words = layers.StoryWords()(story, mask=story > 0)
    assert words.numpy().tolist() == [[[1], [2], [3]], [[4], [0], [0]]]


def test_the_memory_runs_once_for_each_word_over_its_neighbours(rng):
    layer = layers.WordwiseMemory(layers.EpisodicMemory(UNITS, 2), reach=2)
    memories, attention = run(layer, rng, FACTS[:3], QUESTIONS[:3], mask=MASK[:3])
    for row, n in enumerate(LENGTHS[:3]):
        expected = np.zeros((2, 7))
        for j in range(n):
            near = slice(max(j - 2, 0), min(j + 3, n))
            start = FACTS[row, j] + QUESTIONS[row]
            memory, gates = layer.memory(FACTS[None, row, near], start[None])
            assert_allclose(memories[row, j], memory[0], atol=1e-5)
            expected[:, near] += gates[0] / n
        assert_allclose(attention[row], expected, atol=1e-5)


def test_the_tag_decoder_answers_each_word(rng):
    layer = layers.TagDecoder(4)
    state = run(layer, rng, FACTS, FACTS[::-1], mask=MASK)
    for row, (tags, confidence) in enumerate(zip(*layer.generate(state), strict=True)):
        both = np.concatenate([FACTS[::-1][row], FACTS[row]], 1)[: LENGTHS[row]]
        y = np.array([softmax(dense(layer.classifier, word)[1:]) for word in both])
        assert_allclose(tags, np.pad(y.argmax(1) + 1, (0, 7 - LENGTHS[row])))
        assert_allclose(confidence, y.max(1).prod(), atol=1e-5)
    targets, _, weights = layer.score(state, np.tile([1, 9, 3], (12, 1)))
    assert targets.numpy()[0].tolist() == [1, -1, 3, -1, 0, 0, 0]
    assert weights.numpy()[0].tolist() == [1, 0, 1, 0, 0, 0, 0]


def test_the_decoder_attends_alike_when_it_writes_and_when_it_scores(rng):
    layer = layers.AnswerDecoder(9, max_words=3)
    state = run(layer, rng, QUESTIONS[::-1], QUESTIONS, FACTS, mask=MASK)
    answers, confidences = map(np.asarray, layer.generate(state))
    logits = layer.score(state, answers)[1].numpy()
    for row, n in enumerate(LENGTHS):
        a, f, said, probability = QUESTIONS[::-1][row], FACTS[row, :n], np.zeros(UNITS), 1
        for t, word in enumerate(answers[row]):
            a = keras_gru_step(layer.gru.cell, np.concatenate([said, QUESTIONS[row]]), a)
            *query, narrowness = dense(layer.query, a)
            distances = abs(t - np.arange(n))
            alpha = softmax(f @ query / UNITS**0.5 - np.logaddexp(0, narrowness) * distances)
            o = np.tanh(dense(layer.combine, np.concatenate([a, alpha @ f])))
            y = softmax(dense(layer.classifier, o) - np.pad([0 if t else np.inf], (0, 8)))
            assert_allclose(softmax(logits[row, t]), y, atol=1e-5)
            assert word == y.argmax()
            said, probability = value(layer.said.embeddings)[word], probability * y.max()
            if not word:
                break
        assert_allclose(confidences[row], probability, atol=1e-5)
