"""LinkedDMN's layers on padded batches, against their equations on each example alone."""

import collections

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from reference import dense, keras_gru_step, normalize, relu, sigmoid, softmax, value
from reference import run_on_tensors as run

from keras_dmn import layers

UNITS = 6
STORY = np.array(
    [
        [[1, 2, 900, 0], [3, 2, 0, 0], [900, 1, 900, 4], [4, 3, 0, 0]],
        [[2, 901, 0, 0], [901, 3, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
    ],
    "int32",
)
QUESTION = np.array([[900, 3, 900], [901, 7, 0]], "int32")
IS_FACT = (STORY > 0).any(-1)

rng = np.random.default_rng(0)
FACTS, ROLES, ASKED, VECTORS, MEMORIES = (
    rng.normal(size=(2, *shape, UNITS)).astype("float32") for shape in [(4,), (4, 4), (3,), (), ()]
)


@pytest.fixture
def matches():
    return layers.WordMatching()(STORY, QUESTION)


def mentions(story):
    """Maps each word to the (sentence, place) of its occurrences, in order."""
    found = collections.defaultdict(list)
    for i, j in zip(*np.nonzero(story), strict=True):
        found[story[i, j]].append((i, j))
    return found


ids = st.sampled_from([0, 1, 2, 3, 2**30])


@given(arrays("int32", (2, 3, 4), elements=ids), arrays("int32", (2, 3), elements=ids))
def test_word_matching(story, question):
    matches = {
        key: np.asarray(found) for key, found in layers.WordMatching()(story, question).items()
    }
    for row in range(2):
        table = matches["ids"][row]
        assert len(set(table[table > 0])) == (table > 0).sum()
        for name, given_ids in [("story", story[row]), ("question", question[row])]:
            assert (table[matches[name][row]] == given_ids).all()
            assert ((matches[name][row] == 0) == (given_ids == 0)).all()
        previous, following = np.zeros((2, 3, 4), int)
        for places in mentions(story[row]).values():
            for a, b in zip(places, places[1:], strict=False):
                previous[b], following[a] = a[0] * 4 + a[1] + 1, b[0] * 4 + b[1] + 1
        assert (matches["previous"][row] == previous).all()
        assert (matches["next"][row] == following).all()


def test_role_encoding():
    layer = layers.RoleEncoding(5)
    roles = run(layer, ROLES, mask=STORY > 0)
    assert not roles[STORY == 0].any()
    for row, i, j in zip(*np.nonzero(STORY), strict=True):
        w = ROLES[row, i][STORY[row, i] > 0].astype("float64")
        sides = (w[:j].sum(0) - w[j + 1 :].sum(0)) / 2
        own = dense(layer.from_word, np.concatenate([w[j], sides]))
        assert_allclose(
            roles[row, i, j], relu(own + dense(layer.from_sentence, w.sum(0) / 2)), atol=1e-5
        )


def test_word_links(matches):
    layer = layers.WordLinks(3)
    marked, _ = run(layer, FACTS, ROLES, ASKED, matches)
    for row, roles in enumerate(ROLES):
        links, nothing = np.zeros((4, 9)), np.zeros(3)
        for word, places in mentions(STORY[row]).items():
            sent = 1 + dense(layer.send_from_question, ASKED[row][QUESTION[row] == word])
            asked = 2 * sent.mean(0) / len(places) if len(sent) else nothing
            forward = [nothing] + [1 + dense(layer.send_forward, roles[p]) for p in places[:-1]]
            back = [1 + dense(layer.send_back, roles[p]) for p in places[1:]] + [nothing]
            for place, *neighbours in zip(places, forward, back, strict=True):
                links[place[0]] += dense(layer.receive, roles[place]) * np.concatenate(
                    [asked, *neighbours]
                )
        expected = normalize(layer.normalize, FACTS[row] + dense(layer.mark, links))
        assert_allclose(marked[row][IS_FACT[row]], expected[IS_FACT[row]], atol=1e-4)


def test_neighbour_fusion():
    layer = layers.NeighbourFusion()
    facts = run(layer, FACTS, mask=IS_FACT)
    assert not facts[~IS_FACT].any()
    for row in range(2):
        f = [np.zeros(UNITS), *FACTS[row][IS_FACT[row]], np.zeros(UNITS)]
        for i in range(1, len(f) - 1):
            x = f[i] + relu(dense(layer.mix, np.concatenate(f[i - 1 : i + 2])))
            gate = dense(layer.gate, x)
            x = x + dense(layer.narrow, dense(layer.value, x) * gate * sigmoid(gate))
            assert_allclose(facts[row, i - 1], normalize(layer.normalize, x), atol=1e-4)


@pytest.mark.parametrize("namesakes", [False, True])
def test_linked_memory(matches, namesakes):
    layer = layers.LinkedMemory(UNITS, passes=3, channels=2, namesakes=namesakes)
    memories, attention = run(layer, FACTS, VECTORS, ROLES, matches, mask=IS_FACT)
    for row, roles in enumerate(ROLES):
        f, q, words = FACTS[row][IS_FACT[row]].astype("float64"), VECTORS[row], mentions(STORY[row])
        m, g, read = q, None, np.zeros(len(f))
        for t, step in enumerate(layer.steps):
            walk, (link, unlinked) = np.zeros(len(f)), np.zeros((2, len(f), 4))
            for word, places in words.items():
                u = sum(g[i].mean() for i, _ in places) if t else word in QUESTION[row]
                for place in places:
                    walk[place[0]] += u / len(places) ** 2
                    if t and namesakes:
                        missed = np.tile(relu(1 - sum(g[i] for i, _ in places)), 2)
                        unlinked[place[0]] += dense(layer.miss, roles[place]) * missed
                    for other in places if t else []:
                        sent = np.tile(g[other[0]], 2) * (
                            1 + dense(layer.send[t - 1], roles[other])
                        )
                        link[place[0]] += (
                            dense(layer.receive, roles[place]) * 2 / len(places) * sent
                        )
            walk *= relu(1 - read)
            walk *= len(f) / (walk.sum() + 1e-6)

            z = [f, f * m]
            if t:
                before = [g[:i].sum(0) for i in range(len(f))]
                z += [g, before, [g[i + 1 :].sum(0) for i in range(len(f))], link]
                z += [unlinked] * namesakes
            hidden = np.tanh(
                dense(step.from_fact, np.concatenate(z, 1)) + dense(step.from_memory, m)
            )
            logits = dense(step.score, hidden) + 2 * value(step.trust) * np.log(walk + 0.1)[:, None]
            s = sigmoid(2 * logits - 1)
            g = np.array([s[i] * (1 - s[i + 1 :]).prod(0) for i in range(len(f))])
            read += g.mean(1)
            assert_allclose(attention[row, t], np.pad(g.mean(1), (0, 4 - len(f))), atol=1e-4)

            c = g.T @ f
            change = dense(step.change, relu(dense(step.hidden, np.concatenate([m, *c, q]))))
            m = normalize(step.normalize, m + c[0] + change)
        assert_allclose(memories[row], m, atol=1e-4)


def assert_confidence_is_the_score(layer, state):
    written, confidence = layer.generate(state)
    targets, logits, weights = map(np.asarray, layer.score(state, written))
    chosen = np.take_along_axis(np.asarray(keras.ops.softmax(logits)), targets[..., None], -1)
    assert_allclose((chosen[..., 0] ** weights).prod(1), confidence, rtol=1e-4)


def test_copy_decoder_sums_a_words_entries_and_can_say_an_unknown_word(matches):
    attention = (np.random.default_rng(2).random((2, 2, 4)) * IS_FACT[:, None] / 4).astype(
        "float32"
    )
    layer = layers.CopyDecoder(vocabulary_size=3, max_words=3)
    state = run(layer, MEMORIES, VECTORS, FACTS, attention, ROLES, matches)
    answers = np.array([[900, 1, 4], [901, 0, 0]])
    targets, logits, weights = map(np.asarray, layer.score(state, answers))
    assert weights.tolist() == [[1, 1, 1], [1, 1, 0]]

    for row, answer in enumerate(answers):
        a, said, g = MEMORIES[row], np.zeros(32), attention[row].T.astype("float64")
        for t, word in enumerate(answer[weights[row] > 0]):
            a = keras_gru_step(layer.gru.cell, np.concatenate([said, VECTORS[row]]), a)
            h = a + MEMORIES[row]
            mass = collections.Counter(dict(enumerate(np.exp(dense(layer.classifier, h)))))
            for i, j in zip(*np.nonzero(STORY[row]), strict=True):
                key = np.concatenate(
                    [FACTS[row, i] / 8, 0.3 * np.log(g[i] + 0.001), g[: i + 1].sum(0)]
                )
                score = dense(layer.word_query, h) @ dense(layer.word_key, ROLES[row, i, j]) / 4
                score += dense(layer.fact_query, h) @ key + np.log(2 * g[i].sum() + 0.01)
                mass[STORY[row, i, j]] += np.exp(score)
            for earlier in answer[:t]:
                mass[earlier] *= np.exp(3 * dense(layer.repetition, h)[0])
            mass[0] *= t > 0
            found = softmax(logits[row, t].astype("float64"))[targets[row, t]]
            assert_allclose(found, mass[word] / mass.total(), rtol=1e-3)
            said = value(layer.said.embeddings)[min(word, 3)]

    assert_confidence_is_the_score(layer, state)
    assert np.asarray(layer.score(state, np.array([[901], [7]]))[0])[:, 0].tolist() == [-1, -1]


def attending_step(layer, h, row, t, said, gates):
    """Returns the unnormalized probability of each id, from `AttendingDecoder`'s equations."""
    places, scores = list(zip(*np.nonzero(STORY[row]), strict=True)), []
    narrowness, repetition = dense(layer.steering, h)
    for i, j in places:
        score = dense(layer.word_query, h) @ ROLES[row, i, j] / UNITS**0.5
        score += repetition * (STORY[row, i, j] in said) - np.logaddexp(0, narrowness) * abs(t - j)
        if gates is not None:
            g = gates[row].T.astype("float64")
            key = np.concatenate([FACTS[row, i] / 8, 0.3 * np.log(g[i] + 0.001), g[: i + 1].sum(0)])
            score += dense(layer.fact_query, h) @ key + np.log(2 * g[i].sum() + 0.01)
        scores.append(score)
    weights, shares = softmax(np.array(scores)), collections.Counter()
    for (i, j), weight in zip(places, weights, strict=True):
        shares[STORY[row, i, j]] += weight
    x = dense(layer.combine, np.concatenate([h, weights @ [ROLES[row, i, j] for i, j in places]]))
    o = normalize(layer.normalize, x + dense(layer.narrow, relu(dense(layer.widen, x))))
    mass = collections.Counter(dict(enumerate(np.exp(dense(layer.classifier, o)))))
    boost, unknown = np.exp(dense(layer.copying, o))
    for word, share in shares.items():
        mass[word] = mass[word] * (1 + boost * share) if word < 3 else unknown * share
    mass[0] *= t > 0
    return mass


@pytest.mark.parametrize("has_facts", [False, True])
def test_attending_decoder(has_facts, matches):
    gates = (np.random.default_rng(2).random((2, 2, 4)) * IS_FACT[:, None] / 4).astype("float32")
    layer = layers.AttendingDecoder(vocabulary_size=3, max_words=3, units=5)
    state = run(layer, MEMORIES, VECTORS, ROLES, matches, *[FACTS, gates] * has_facts)
    state = keras.tree.map_structure(keras.ops.convert_to_tensor, state)
    answers = np.array([[900, 1, 900], [2, 901, 0]])
    targets, logits, _ = map(np.asarray, layer.score(state, answers))

    for row, answer in enumerate(answers):
        a = start = dense(layer.begin, MEMORIES[row])
        previous = np.zeros(3)
        for t, word in enumerate(answer):
            a = keras_gru_step(layer.gru.cell, np.concatenate([previous, VECTORS[row]]), a)
            mass = attending_step(
                layer, a + start, row, t, answer[:t], gates if has_facts else None
            )
            found = softmax(logits[row, t].astype("float64"))[targets[row, t]]
            assert_allclose(found, mass[word] / mass.total(), rtol=1e-3)
            previous = value(layer.said.embeddings)[min(word, 3)]

    assert_confidence_is_the_score(layer, state)
