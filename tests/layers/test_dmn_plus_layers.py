"""DMN+'s layers on padded batches, against the paper's equations on each example alone."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from reference import dense, gru, keras_gru_step, randomize, relu, run, sigmoid, softmax, value

import keras_dmn
from keras_dmn import layers
from keras_dmn.layers.gru_loop import gru_loop

UNITS = 6
LENGTHS = [4, 1, 7]
MASK = np.arange(7) < np.array(LENGTHS)[:, None]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def steps(rng):
    """The padding holds noise, so anything that reads it goes wrong."""
    return rng.normal(size=(3, 7, UNITS)).astype("float32")


def attention_gru(project, kernel, facts, gates):
    h = np.zeros(UNITS)
    for fact, g in zip(facts, gates, strict=True):
        xr, xh = np.split(dense(project, fact), 2)
        hr, hh = np.split(h @ value(kernel), 2)
        h = g * np.tanh(xh + sigmoid(xr + hr) * hh) + (1 - g) * h
    return h


def test_word_embedding():
    layer = layers.WordEmbedding(3, UNITS)
    vectors = np.asarray(layer(np.array([0, 2, 3, 99])))
    assert_allclose(vectors, [np.zeros(UNITS), *value(layer.embeddings)[[2, 3, 3]]])
    assert 1 < np.abs(vectors).max() <= 3**0.5


def test_words_are_dropped_only_in_training_and_become_unknown_ones():
    layer = layers.WordEmbedding(3, UNITS, word_dropout=0.25)
    ids = np.tile([1, 0], (400, 1))
    assert (layer(ids)[:, 0] == layer.embeddings[1]).numpy().all()
    words, padding = layer(ids, training=True).numpy().swapaxes(0, 1)
    is_unknown = (words == layer.embeddings.numpy()[3]).all(-1)
    assert is_unknown.mean() == pytest.approx(0.25, abs=0.07)
    assert not padding.any()


def test_freezing_leaves_only_the_projection_to_train():
    layer = layers.WordEmbedding(3, UNITS, table_units=2, freeze=True)
    assert_allclose(layer(np.array([1]))[0], dense(layer.project, value(layer.embeddings)[1]), 1e-5)
    assert [weight.name for weight in layer.trainable_weights] == ["kernel"]


def test_distinct_sentences(rng):
    story = rng.integers(0, 3, (5, 9, 2)).astype("int32")
    distinct, places = map(np.asarray, layers.DistinctSentences()(story))
    assert len(distinct[0]) == len(np.unique(story.reshape(-1, 2), axis=0))
    assert (distinct[0][places] == story).all()


def test_position_weights_use_the_sentences_own_length(steps):
    encoded = layers.PositionalEncoding()(steps, mask=MASK)
    d = np.arange(1, UNITS + 1) / UNITS
    for words, m, result in zip(steps, LENGTHS, encoded, strict=True):
        expected = sum(((1 - j / m) - d * (1 - 2 * j / m)) * words[j - 1] for j in range(1, m + 1))
        assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("mask_zero", [False, True])
@pytest.mark.filterwarnings("error::UserWarning")
def test_position_weights_take_ragged_stories(mask_zero):
    story = tf.ragged.constant([[[1, 2, 3], [4]], [[2, 0, 1]]])
    embed, layer = (
        keras.layers.Embedding(5, UNITS, mask_zero=mask_zero),
        layers.PositionalEncoding(),
    )
    ids = story.values.to_tensor(-1)
    expected = layer(embed(tf.maximum(ids, 0)), mask=ids >= int(mask_zero))
    assert_allclose(layer(embed(story.values)), expected, atol=1e-6)

    inputs = keras.Input((None, None), dtype="int32", ragged=True)
    sentences = tf.function(keras.Model(inputs, layer(embed(inputs))))(story)
    assert sentences.row_lengths().numpy().tolist() == [2, 1]
    assert_allclose(sentences.values, expected, atol=1e-6)
    assert not layer.supports_jit
    with pytest.raises(ValueError, match="must not be ragged"):
        layers.PositionalEncoding()(tf.ragged.constant([[[1.0, 2.0]]]))


@pytest.mark.parametrize("training", [False, True])  # Each has its own loop.
def test_the_backward_gru_starts_at_the_last_real_sentence(steps, rng, training):
    layer = layers.InputFusion(UNITS)
    outputs = run(layer, rng, steps, mask=MASK, training=training)
    for sentences, n, facts in zip(steps, LENGTHS, outputs, strict=True):
        real = sentences[:n]
        expected = gru(layer.forward_gru, real) + gru(layer.backward_gru, real[::-1])[::-1]
        assert_allclose(facts[:n], expected, atol=1e-5)
        assert not facts[n:].any()


def test_word_gru_reads_a_question_or_runs_on_through_a_story(steps, rng):
    layer = layers.WordGRU(UNITS)
    questions = run(layer, rng, steps, mask=MASK)
    alone = [gru(layer.gru, words[:n])[-1] for words, n in zip(steps, LENGTHS, strict=True)]
    assert_allclose(questions, alone, atol=1e-5)
    sentence_ends = gru(layer.gru, steps[MASK])[np.cumsum(LENGTHS) - 1]
    assert_allclose(layer(steps[None], mask=MASK[None])[0], sentence_ends, atol=1e-5)


def test_attention_gru_cell_in_a_saved_rnn(steps, rng, tmp_path):
    gates = (rng.random((3, 7)) * MASK).astype("float32")
    inputs = np.concatenate([steps, gates[..., None]], -1)
    cell = layers.AttentionGRUCell(UNITS)
    model = keras.Sequential([keras.Input((None, UNITS + 1)), keras.layers.RNN(cell)])
    randomize(model, rng)
    model.save(tmp_path / "rnn.keras")
    episodes = keras.saving.load_model(tmp_path / "rnn.keras")(inputs)
    for facts, g, n, episode in zip(steps, gates, LENGTHS, episodes, strict=True):
        assert_allclose(
            episode, attention_gru(cell.project, cell.recurrent_kernel, facts[:n], g[:n]), atol=1e-5
        )


def test_an_rnn_of_the_cell_gives_a_models_episodes(rng, monkeypatch):
    model, episodes = keras_dmn.DMNPlus(vocabulary_size=9, units=UNITS, passes=2), []
    (memory,) = (layer for layer in model.layers if isinstance(layer, layers.EpisodicMemory))
    randomize(memory, rng)
    assert isinstance(memory.attention_gru.cell, layers.AttentionGRUCell)

    seen, reader = [], memory._reader

    def watched_reader(facts):
        seen.append(facts)
        return lambda gates: episodes.append(reader(facts)(gates)) or episodes[-1]

    monkeypatch.setattr(memory, "_reader", watched_reader)
    story = rng.integers(1, 9, (3, 7, 2)) * MASK[..., None]
    attention = model({"story": story, "question": story[:, 0]})["attention"].numpy()
    rnn = keras.layers.RNN(memory.episode_cell())
    for gates, episode in zip(attention.swapaxes(0, 1), episodes, strict=True):
        assert np.abs(episode).max() > 0.05
        assert_allclose(rnn(np.dstack([seen[0], gates])), episode, atol=1e-6)


@pytest.mark.parametrize(
    "options, backward", [({"episode": "weighted_sum"}, False), ({"bidirectional": False}, True)]
)
def test_a_memory_says_when_it_has_no_such_cell(options, backward):
    layer = layers.EpisodicMemory(UNITS, **options)
    with pytest.raises(ValueError, match="built=False"):
        layer.episode_cell()
    layer.build((None, None, UNITS), (None, UNITS))
    with pytest.raises(ValueError, match="Only a built memory whose episode is a GRU"):
        layer.episode_cell(backward)


@pytest.mark.parametrize(("blocks", "training"), [(2, True), (3, True), (3, False)])
@pytest.mark.parametrize(("reverse", "all_states"), [(False, False), (False, True), (True, True)])
def test_the_written_out_gradient_matches_finite_differences(
    rng, blocks, reverse, all_states, training
):
    def loop(*arguments):
        return gru_loop(*arguments, reverse, all_states, training)

    shapes = [(3, 2, blocks * 2), (3, 2, 1), (2, blocks * 2)]
    arguments = [tf.constant(rng.normal(size=shape)) for shape in shapes]
    for written, measured in zip(*tf.test.compute_gradient(loop, arguments, 1e-5), strict=True):
        assert_allclose(written, measured, atol=1e-6)


@pytest.mark.parametrize("episode", ["attention_gru", "weighted_sum"])
@pytest.mark.parametrize("update", ["untied_relu", "gru"])
def test_episodic_memory_attends_over_each_storys_own_facts(steps, rng, episode, update):
    questions = rng.normal(size=(3, UNITS)).astype("float32")
    layer = layers.EpisodicMemory(UNITS, 3, episode, update)
    memories, attention = run(layer, rng, steps, questions, mask=MASK)
    w1 = np.concatenate([value(layer.from_question.kernel), value(layer.from_memory.kernel)])
    for row, n in enumerate(LENGTHS):
        f, q = steps[row, :n].astype("float64"), questions[row].astype("float64")
        m = q
        for t in range(3):
            z = np.concatenate([f * q, abs(f - q), f * m, abs(f - m)], -1)
            g = softmax(dense(layer.score, np.tanh(z @ w1 + value(layer.from_question.bias)))[:, 0])
            assert_allclose(attention[row, t], np.pad(g, (0, 7 - n)), atol=1e-5)
            if episode == "weighted_sum":
                c = g @ f
            else:
                c = attention_gru(layer.project, layer.attention_gru.cell.recurrent_kernel, f, g)
            if update == "gru":
                m = keras_gru_step(layer.memory_gru, c, m)
            else:
                m = relu(dense(layer.updates[t], np.concatenate([m, c, q])))
        assert_allclose(memories[row], m, atol=1e-4)


def test_a_one_word_answer_is_a_softmax_over_the_words(steps, rng):
    layer = layers.AnswerDecoder(5)
    state = run(layer, rng, steps[:, 0], steps[:, 1])
    for m, q, ids, confidence in zip(steps[:, 0], steps[:, 1], *layer.generate(state), strict=True):
        y = softmax(dense(layer.classifier, np.concatenate([q, m]))[1:])
        assert ids.numpy().tolist() == [y.argmax() + 1]
        assert_allclose(confidence, y.max(), atol=1e-5)


def test_the_gru_decoder_writes_until_the_end_token(rng):
    memories, questions = rng.normal(size=(2, 30, UNITS)).astype("float32")
    layer = layers.AnswerDecoder(3, max_words=4)
    answers, confidences = map(np.asarray, layer.generate(run(layer, rng, memories, questions)))
    assert len(set((answers > 0).sum(1))) > 1
    for a, q, answer, confidence in zip(memories, questions, answers, confidences, strict=True):
        said, written, probability = np.zeros(UNITS), [], 1
        while len(written) < 4 and 0 not in written:
            a = keras_gru_step(layer.gru.cell, np.concatenate([said, q]), a)
            y = softmax(dense(layer.classifier, a) - [0 if written else np.inf, 0, 0])
            written.append(y.argmax())
            said, probability = value(layer.said.embeddings)[y.argmax()], probability * y.max()
        assert answer.tolist() == written + [0] * (4 - len(written))
        assert_allclose(confidence, probability, atol=1e-5)


def test_scoring_covers_the_end_and_marks_words_that_cannot_be_written(rng):
    layer = layers.AnswerDecoder(4, max_words=2)
    state = layer(*rng.normal(size=(2, 5, UNITS)).astype("float32"))
    answers = np.array([[1, 0, 0], [1, 2, 0], [1, 2, 3], [1, 4, 0], [0, 0, 0]])
    targets, _, weights = map(np.asarray, layer.score(state, answers))
    assert targets.tolist() == [[1, 0], [1, 2], [1, -1], [1, -1], [0, 0]]
    assert weights.tolist() == [[1, 1], [1, 1], [1, 0], [1, 0], [0, 0]]


def test_a_stock_model_with_these_loops_has_a_traced_gradient_and_can_be_exported(rng, tmp_path):
    sentences = keras.Input((None, UNITS))
    facts = layers.InputFusion(UNITS)(sentences)
    model = keras.Model(sentences, layers.EpisodicMemory(UNITS, 1)(facts, facts[:, 0])[0])
    story = tf.constant(rng.normal(size=(2, 3, UNITS)), tf.float32)

    def gradient(training):
        @tf.function(input_signature=[tf.TensorSpec([None, None, UNITS])])
        def traced(story):
            return tf.gradients(model(story, training=training), story)[0]

        return traced(story)

    assert_allclose(gradient(True), gradient(False), atol=1e-5)
    model.export(tmp_path, verbose=False)
    served = tf.saved_model.load(tmp_path)
    assert_allclose(served.serve(story), model(story), atol=1e-5)
