"""The layers for whole names, pronouns and evidence, against their equations on each example."""

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from reference import dense, gru, normalize, relu, sigmoid
from reference import run_on_tensors as run

from keras_dmn import layers
from keras_dmn.layers.antecedents import from_antecedents, to_antecedents
from keras_dmn.layers.word_stems import WordStems

UNITS = 6
STORY = np.array(
    [
        [[1, 2, 900, 0], [3, 2, 0, 0], [900, 1, 902, 4], [4, 3, 0, 0]],
        [[2, 901, 0, 0], [901, 3, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
    ],
    "int32",
)
QUESTION = np.array([[900, 3, 900], [901, 7, 0]], "int32")
IS_FACT, COUNTS = (STORY > 0).any(-1), [4, 2]

rng = np.random.default_rng(0)
FACTS, WORDS, ASKED, VECTORS = (
    rng.normal(size=(2, *shape, UNITS)).astype("float32") for shape in [(4,), (4, 4), (3,), ()]
)
ATTENTION = rng.uniform(0, 0.3, (2, 3, 4)).astype("float32") * IS_FACT[:, None]


@pytest.fixture
def matches():
    return layers.WordMatching()(STORY, QUESTION)


ids = st.sampled_from([0, 1, 2, 3, 2**30])


@settings(max_examples=20)
@given(arrays("int32", (2, 3, 4), elements=ids), arrays("int32", (2, 3), elements=ids))
def test_word_traits(story, question):
    shapes = np.arange(24).reshape(story.shape) % 5
    traits, asked = layers.WordTraits(4)(shapes, layers.WordMatching()(story, question))
    for row in range(2):
        expected = 2 * np.minimum(shapes[row], 3) + np.isin(story[row], question[row])
        assert (traits[row] == expected * (story[row] > 0)).numpy().all()
        assert (
            asked[row].numpy() == np.isin(question[row], story[row]) * (question[row] > 0)
        ).all()


def test_word_stems_leave_padding_and_unknown_words():
    assert WordStems([1, 1, 2])(np.array([[0, 1, 2, 3, 4, 99]])).numpy().tolist() == [
        [0, 1, 1, 2, 4, 99]
    ]


def test_word_context():
    found = run(layer := layers.WordContext(5), WORDS, mask=STORY > 0)
    assert not found[STORY == 0].any()
    for row, sentence in zip(*np.nonzero(IS_FACT), strict=True):
        words = WORDS[row, sentence][STORY[row, sentence] > 0]
        states = [gru(layer.grus[0], words), gru(layer.grus[1], words[::-1])[::-1]]
        expected = words + dense(layer.merge, np.concatenate(states, 1))
        assert_allclose(found[row, sentence, : len(words)], expected, atol=1e-5)


def test_missing_words(matches):
    found = run(layer := layers.MissingWords(3), FACTS, ASKED, matches)
    for row, sentence in zip(*np.nonzero(IS_FACT), strict=True):
        lacks = [word > 0 and word not in STORY[row, sentence] for word in QUESTION[row]]
        missing = sigmoid(dense(layer.weigh, ASKED[row][lacks])).sum(0)
        assert_allclose(
            found[row, sentence], FACTS[row, sentence] + dense(layer.mark, missing), atol=1e-5
        )


def test_antecedents():
    found, weights = run(layer := layers.Antecedents(reach=2), FACTS, mask=IS_FACT)
    assert not weights[~IS_FACT].any()
    for row, count in enumerate(COUNTS):
        facts = FACTS[row, :count]
        refers, names = np.split(sigmoid(2 * dense(layer.gates, facts)), 2, 1)
        for i in range(count):
            shares = np.zeros((2, 2))
            for k in range(max(i - 2, 0), i):
                shares[i - k - 1] = refers[i] * names[k] * np.prod(1 - names[k + 1 : i], 0)
            recalled = shares.T @ facts[[max(i - 1, 0), max(i - 2, 0)]]
            expected = normalize(layer.normalize, facts[i] + dense(layer.mix, recalled.ravel()))
            assert_allclose(found[row, i], expected, atol=1e-4)
            assert_allclose(weights[row, i], shares.sum(1), atol=1e-5)


def test_values_go_to_and_from_antecedents():
    weights = rng.uniform(size=(2, 4, 2)).astype("float32")
    matrix = np.zeros((2, 4, 4))
    for i, back in np.ndindex(4, 2):
        if i > back:
            matrix[:, i, i - back - 1] = weights[:, i, back]
    assert_allclose(from_antecedents(FACTS, weights), matrix @ FACTS, atol=1e-5)
    assert_allclose(to_antecedents(FACTS, weights), matrix.swapaxes(1, 2) @ FACTS, atol=1e-5)


def test_a_memory_links_a_pronoun_as_it_links_its_antecedent():
    # The second sentence shares no word with anything, so only its antecedent can lead to it.
    matches = layers.WordMatching()(np.array([[[1, 2], [3, 4], [5, 6]]]), np.array([[1]]))
    inputs = [0 * FACTS[:1, :3], 0 * VECTORS[:1], WORDS[:1, :3, :2], matches]
    memory = layers.LinkedMemory(UNITS, passes=2)
    none, second = np.zeros((2, 1, 3, 2), "float32")
    second[0, 1, 0] = 1
    without, linked = (memory(*inputs, antecedents=a)[1][0, 0].numpy() for a in (none, second))
    assert without[1] < 0.01 and linked[1] > 0.3


def test_evidence_scores():
    found = run(layer := layers.EvidenceScores(5), FACTS, VECTORS, ATTENTION, mask=IS_FACT)
    assert (found[~IS_FACT] < -1000).all()
    for row, i in zip(*np.nonzero(IS_FACT), strict=True):
        fact, gates, later = FACTS[row, i], ATTENTION[row, :, i], ATTENTION[row, :, i + 1 :].sum(1)
        features = [fact, fact * VECTORS[row], gates, 0.3 * np.log(gates + 0.001), later]
        hidden = dense(layer.from_fact, np.concatenate(features)) + dense(
            layer.from_memory, VECTORS[row]
        )
        assert_allclose(found[row, i], 2 * dense(layer.score, relu(hidden))[0], atol=1e-4)


def decoder_and_state(kind, matches, **options):
    decoder = kind(vocabulary_size=3, max_words=5, **options)
    state = run(decoder, VECTORS, VECTORS, FACTS, ATTENTION, WORDS, matches)
    return decoder, keras.tree.map_structure(keras.ops.convert_to_tensor, state)


def probabilities(decoder, state, answer):
    return keras.ops.softmax(decoder.score(state, np.array(answer))[1]).numpy()


def test_a_run_goes_on_with_the_next_word_of_its_sentence(matches):
    decoder, state = decoder_and_state(layers.RunDecoder, matches)
    answer = [[902, 4], [901, 3]]
    afresh = probabilities(decoder, state | {"continues": 0 * state["continues"]}, answer)
    found = probabilities(decoder, state, answer)
    assert_allclose(found[:, 0], afresh[:, 0], atol=1e-6)

    # 902 stands only at place 10, so the word after it is 4 as surely as place 11 continues.
    query = 1 + dense(decoder.run_query, np.tile(VECTORS[0], 2))
    continues = sigmoid(dense(decoder.run_key, WORDS[0, 2, 3]) @ query)
    expected = (1 - continues) * afresh[0, 1]
    expected[decoder.score(state, np.array(answer))[0][0, 1]] += continues
    assert_allclose(found[0, 1], expected, atol=1e-5)


def test_a_run_ends_with_its_sentence(matches):
    decoder, state = decoder_and_state(layers.RunDecoder, matches)
    # Place 12 would come next after 4, but it opens another sentence.
    assert not np.asarray(state["continues"])[:, 0, ::4].any()
    places, continues = map(np.asarray, decoder.locate(state, np.array([[902, 4, 4], [901, 3, 0]])))
    assert places[0, :2].tolist() == [10, 11] and places[1, 2] == -1
    assert continues[0].tolist() == [False, True, False]


@pytest.mark.parametrize("kind", [layers.CopyDecoder, layers.RunDecoder])
def test_writing_and_scoring_agree(kind, matches):
    decoder, state = decoder_and_state(kind, matches)
    answer, confidence = decoder.generate(state)
    targets, logits, weights = map(np.asarray, decoder.score(state, answer))
    assert (logits.argmax(-1) == targets)[weights > 0].all()
    best = np.asarray(keras.ops.softmax(logits)).max(-1)
    assert_allclose(confidence, np.where(weights > 0, best, 1).prod(1), rtol=1e-4)


@pytest.mark.parametrize("declines", [False, True])
def test_only_a_decoder_that_declines_can_give_or_learn_no_answer(declines, matches):
    decoder, state = decoder_and_state(layers.CopyDecoder, matches, declines=declines)
    decoder.classifier.bias.assign([50, 0, 0])
    assert (np.asarray(decoder.generate(state)[0])[:, 0] == 0).all() == declines
    targets, _, weights = decoder.score(state, np.array([[-1], [0]]))
    assert np.asarray(weights).tolist() == [[declines, 0], [0, 0]] and targets[0, 0] == 0
