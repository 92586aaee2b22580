import numpy as np
import pytest
import tensorflow as tf

from keras_dmn.text import threads

WENT, TOOK, DROPPED, KEY, WHERE = range(1, 6)
PEOPLE, PLACES, THINGS = range(100, 140), range(200, 230), range(300, 400)


def shortlist(story, asked, is_event=None, size=48):
    is_event = tf.constant(np.ones(len(story)) if is_event is None else is_event, tf.float32)
    words = tf.constant(np.concatenate(story), tf.int64) + threads.FIRST_KEY
    keys = threads.indexed(tf.RaggedTensor.from_row_lengths(words, list(map(len, story))), is_event)
    asked = tf.constant(asked, tf.int64) + threads.FIRST_KEY
    return threads.shortlist(keys, 3000, asked, size).numpy().tolist()


def busy_log(rng, count):
    verbs = rng.choice([WENT, WENT, TOOK], count)
    return [[rng.choice(PEOPLE), v, rng.choice(PLACES if v == WENT else THINGS)] for v in verbs]


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_where_a_things_holder_was_when_it_was_put_down(seed):
    story = busy_log(rng := np.random.default_rng(seed), 4000)
    holder, moment = PEOPLE[0], int(rng.integers(1000, 3000))
    story[moment - 500], story[moment] = [holder, TOOK, KEY], [holder, DROPPED, KEY]
    moves = [n for n, sentence in enumerate(story) if sentence[:2] == [holder, WENT]]
    chosen = shortlist(story, [WHERE, KEY])
    assert chosen == sorted(set(chosen)) and len(chosen) <= 48
    assert {moment, max(n for n in moves if n < moment), moves[-1]} <= set(chosen)


def test_an_event_is_found_behind_hundreds_of_mentions_that_are_none():
    story = [[PEOPLE[0], WENT, PLACES[0]]] + [[PEOPLE[n % 3], 1000 + n] for n in range(900)]
    assert 0 not in shortlist(story, [WHERE, PEOPLE[0]])
    assert 0 in shortlist(story, [WHERE, PEOPLE[0]], [1] + [0] * 900)


def test_the_sentence_after_a_mention_comes_too_and_a_stranger_gets_the_latest():
    story = busy_log(np.random.default_rng(0), 1000)
    story[300:302] = [[KEY, 900], [901, 902]]
    assert {300, 301} <= set(shortlist(story, [WHERE, KEY]))
    assert set(range(995, 1000)) <= set(shortlist(story, [WHERE, 999]))


def test_a_name_of_two_common_words_is_followed_as_one():
    rng, colours = np.random.default_rng(0), range(500, 510)
    story = [
        [rng.choice(PEOPLE), TOOK, rng.choice(colours), rng.choice(THINGS[:10])]
        for _ in range(3000)
    ]
    story = [s for s in story if s[2:] != [500, 300]]
    story[40], story[90] = [900, TOOK, 500, 300], [900, WENT, PLACES[0]]
    assert {40, 90} <= set(shortlist(story, [WHERE, 500, 300]))


def test_somebody_who_is_in_a_third_of_a_long_log_is_still_followed():
    story = [[PEOPLE[n % 3 if n < 29_000 else 1], WENT, PLACES[n % 7]] for n in range(30_000)]
    assert 28_998 in shortlist(story, [WHERE, PEOPLE[0]])


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_short_list_keeps_the_best_sentence(size):
    story = [[KEY, 900], *busy_log(np.random.default_rng(0), 100)]
    chosen = shortlist(story, [WHERE, KEY], size=size)
    assert chosen[0] == 0 and len(chosen) <= size


def test_a_holders_last_move_is_found_behind_much_else_that_they_did():
    rng, firsts, lasts = np.random.default_rng(0), range(500, 540), range(600, 640)
    names = [list(name) for name in zip(firsts, lasts, strict=True)]
    story = [
        [*names[rng.integers(40)], rng.integers(700, 720), rng.choice(THINGS)] for _ in range(8000)
    ]
    own = [n for n, sentence in enumerate(story) if sentence[:2] == names[0]]
    story[own[-20]], story[own[-1]] = [*names[0], WENT, PLACES[0]], [*names[0], 700, KEY]
    assert own[-20] in shortlist(story, [WHERE, KEY], size=48)
