"""ProseDMN's layers against their equations, written with dense tables in float64."""

import math

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import dense, run, sigmoid

from keras_dmn import layers
from keras_dmn.answers.calibration import Tally
from keras_dmn.training.evidence_loss import EvidenceLoss

rng = np.random.default_rng(0)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2


def saturated(x):
    return 1 - np.exp(-2 * x)


def memory_by_tables(layer, facts, paragraph, terms, has, titled):
    """`has` marks each sentence's terms, and `titled` those of each paragraph's heading."""
    weight = sigmoid(dense(layer.weigh, gelu(dense(layer.describe, terms))) - 1)
    asked = weight * terms[:, -1:]
    unasked, share = weight - asked, asked / (asked.sum(0) + 1e-3)
    same = (paragraph[:, None] == paragraph).astype(float)
    heading = titled[paragraph]
    around = ((same @ has + heading) > 0).astype(float)
    is_last = has * (np.cumsum(has[::-1], 0)[::-1] == 1)
    heading_weight = heading @ weight + 1e-3

    def neighbours(x):
        padded = np.pad(x, [(1, 1), (0, 0)])
        return padded[:-2], padded[2:]

    own = 2 * has @ share
    matches = [facts, own, *neighbours(own), 2 * is_last @ share, 2 * (has * (1 - heading)) @ share]
    matches += [np.log1p(has @ asked), 2 * around @ share, 2 * heading @ share]
    matches += [heading @ asked / heading_weight]

    links, logits, passes = [], -3, []
    for read, compare, score in zip(layer.read, layer.compare, layer.score, strict=True):
        x = np.hstack(matches + links)
        z = gelu(dense(read, np.hstack([x, x - x.max(0), x - x.mean(0)])))
        rivals = [np.array([z[row > 0].max(0) for row in same]), np.tile(z.max(0), (len(z), 1))]
        logits = logits + dense(score, gelu(dense(compare, np.hstack([z, *rivals]))))
        passes.append(logits[:, 0])

        g = sigmoid(logits)
        elsewhere = saturated((1 - same) @ (g * has))
        by_others = saturated((1 - np.eye(len(g))) @ (g * has))
        under = saturated((1 - same) / same.sum(0) @ (saturated(same @ g / 2) * heading))
        links = [
            (heading * elsewhere) @ weight / heading_weight,
            *(
                np.log1p((has * read_terms) @ unasked)
                for read_terms in (under, elsewhere, by_others)
            ),
            3 * (has * (1 - under) * (1 - by_others)) @ share,
            3 * (around * (1 - elsewhere)) @ share,
            *(g, *neighbours(g), logits / 5, same @ g - g, np.log1p((1 - same) @ g)),
            g / (g.max() + 1e-3),
        ]
    return np.array(passes)


def test_the_evidence_memory_follows_its_equations_whatever_the_padding():
    paragraph = np.array([0, 0, 1, 2, 2, 2])
    has, titled = (rng.random((rows, 9)) < 0.35 for rows in (6, 3))
    facts, terms = rng.normal(size=(6, 4)), rng.normal(size=(9, 3))
    terms[:, -1] = np.arange(9) < 4
    entries = [
        (p, t) for p in range(3) for t in range(9) if titled[p, t] or has[paragraph == p, t].any()
    ]
    mentions = [
        (s + 1, entries.index((paragraph[s], t)) + 1, not has[s + 1 :, t].any())
        for s, t in np.argwhere(has)
    ]
    rows = [(p + 1, t + 1, titled[p, t]) for p, t in entries]
    inputs = [facts, paragraph + 1, terms, np.array(rows), np.array(mentions)]
    padded = [np.pad(x, [(0, 2)] + [(0, 0)] * (x.ndim - 1))[None] for x in inputs]
    padded = [x.astype("float32" if x.dtype.kind == "f" else "int32") for x in padded]

    layer = layers.EvidenceMemory(units=5, passes=3, channels=2)
    (logits,) = run(layer, rng, *padded)
    expected = memory_by_tables(layer, facts, paragraph, terms, has * 1.0, titled * 1.0)
    assert_allclose(logits[:, :6], expected, atol=1e-4)
    assert (logits[:, 6:] < -1e4).all()


def test_rarity_is_the_log_of_a_words_share_down_to_a_floor():
    layer = layers.TermRarity(3)
    assert not layer.is_adapted
    layer.adapt(np.array([[1000, 500], [10, 1], [0, 0]]), np.array([1000, 500]))
    assert_allclose(
        layer(np.array([[0, 0], [1, 1], [0, 2]])), [[0, 0], [0.5, 1], [0.5, 0.5]], atol=1e-6
    )


def test_the_best_sentences_fill_the_budget_and_training_sees_the_supporting_ones():
    scores = np.array([[1.0, 4, 3, 2, 9], [0, 1, 0, 0, 9]])
    lengths = np.array([[10, 10, 19, 30, 0], [5, 200, 5, 5, 0]])
    supporting = np.array([[1, 0, 0, 0, 0]] * 2)
    layer = layers.PassageSelection(budget=20)
    assert np.argwhere(layer(scores, lengths, supporting)).tolist() == [[0, 1], [0, 2], [1, 1]]
    chosen = layer(scores, lengths, supporting, training=True)
    assert np.argwhere(chosen).tolist() == [[0, 0], [0, 1], [1, 0]]


class Echo(layers.SpanReader):
    """Gives each token its id as a logit, and the first the sum of its window's."""

    def call(self, ids, segments, mask=None):
        ids = (np.asarray(ids) * np.asarray(mask)).astype("float32")
        ids[:, 0] = (ids * np.asarray(segments)).sum(1)
        return keras.ops.stack([ids, ids], -1)


def test_a_passage_has_the_choices_and_the_chosen_sentences_with_their_headings_in_windows():
    # A choice, then a heading and sentence 1, then a heading and sentences 2 and 3.
    units, sections = [-2, 0, 1, 0, 2, 3, 3, 3, 3], [0, 1, 1, 2, 2, 2, 2, 2, 2]
    tokens = np.array([[[11 + n, units[n], sections[n], 0, 1] for n in range(9)]] * 2, "int32")
    layer = layers.PassageReading(Echo(20, 2, 1, 1, 2, max_tokens=8), closing=[0])
    is_chosen = np.array([[False, False, True], [True, False, False]])
    passage, logits = map(np.asarray, layer(np.ones((2, 1), "int32"), tokens, is_chosen))
    assert passage[..., 0].tolist() == [[0, 11, 14, 16, 17, 18, 19], [0, 11, 12, 13, 0, 0, 0]]
    # The first example needs a second window, which holds only its last token.
    assert np.maximum(logits[..., 0], -1).tolist() == [
        [18, 10, -1, 15, 16, 17, 18],
        [33, 10, -1, 12, -1, -1, -1],
    ]


UNITS = [-1, -2, 0, 1, 1, 1, 1, 2, 2, 0]
PASSAGE = np.array([[[1, unit, 1, 2 * n, 2 * n + 1] for n, unit in enumerate(UNITS)]], "int32")


@pytest.mark.parametrize("seed", range(5))
def test_the_span_is_the_likeliest_within_one_sentence(seed):
    logits = np.random.default_rng(seed).normal(0, 2, (10, 2))
    layer = layers.SpanDecoder(max_tokens=3)
    layer.calibration.assign([[1, -1], [2, 0.5]])
    span, confidence = layer.generate(layer(PASSAGE, logits[None].astype("float32")))

    pairs = [
        (i, j) for i in range(10) for j in range(i, min(i + 3, 10)) if UNITS[i] == UNITS[j] != 0
    ]
    odds = {(i, j): np.exp(logits[i, 0] + logits[j, 1]) for i, j in pairs}
    first, last = max(odds, key=odds.get)
    best = set(range(first, last + 1))
    near = sum(
        p
        for (i, j), p in odds.items()
        if 4 * len(best & {*range(i, j + 1)}) >= len(best) + j - i + 1
    )
    score = np.log(near / (sum(odds.values()) - near))
    assert span.numpy().tolist() == [[UNITS[first], 2 * first, 2 * last + 1]]
    assert_allclose(confidence, sigmoid(score - 1 if first == 0 else 2 * score + 0.5), atol=1e-3)


def test_the_place_that_the_reader_prefers_is_taught_and_an_absent_answer_is_not():
    logits = np.zeros((3, 10, 2), "float32")
    logits[:, 8] = 1
    layer = layers.SpanDecoder()
    answers = np.array([[[1, 8, 11], [2, 16, 17]], [[-1, 0, 9], [0, 0, 0]], [[3, 0, 9], [0, 0, 0]]])
    state = layer(PASSAGE.repeat(3, 0), logits)
    targets, _, weights = layer.score(state, answers)
    assert targets.numpy().tolist() == [[8, 8], [0, 0], [-1, -1]]
    assert weights.numpy().sum(1).tolist() == [1, 1, 0]
    assert layer.score(state, answers[:, :1])[0][0].numpy().tolist() == [4, 5]
    assert layer.judge(state, answers)[2].numpy().tolist() == [True, False, False]


def test_calibration_finds_the_curve_that_the_answers_follow():
    odds, group = rng.normal(1, 3, 40_000).astype("float32"), np.arange(40_000, dtype="int32") % 2
    truth = np.array([[0.3, -0.5], [1.2, 1.0]])
    is_right = rng.random(40_000) < sigmoid(truth[group, 0] * odds + truth[group, 1])
    tally = Tally()
    assert_allclose(tally.fitted(truth), truth, 1e-6)  # Without counts, it stays as it was.
    tally.update_state(group, odds, is_right)
    assert_allclose(tally.fitted(np.array([[0.5, 0]] * 2)), truth, atol=0.07)


def test_the_evidence_loss_teaches_one_of_several_candidates_and_skips_unlabelled_examples():
    logits = rng.normal(size=(3, 2, 4)).astype("float32")
    logits[1, -1, :2] = [0, 1]
    marks = np.array([[1, 0, 1, 0], [2, 2, 0, 0], [0, 0, 0, 0]])
    opened, closed = np.log1p(np.exp(-logits)), np.log1p(np.exp(logits))
    costs = opened[0][:, [0, 2]].sum(1) + closed[0][:, [1, 3]].sum(1)
    costs += opened[1][:, 1] + closed[1][:, 2:].sum(1)
    loss = EvidenceLoss()({"supporting": marks}, {"gate_logits": logits}, None, True)
    assert_allclose(loss, costs @ [0.3, 1] / 3, 1e-5)
