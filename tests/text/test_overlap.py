import pytest

from keras_dmn.text.overlap import exact_match, f1, set_f1


@pytest.mark.parametrize(
    "said, right, exact, partial",
    [
        ("The  Old Barn!", ["old barn"], 1, 1),
        ("theatre", ["atre"], 0, 0),
        ("barn old", ["old barn"], 0, 1),
        ("red barn", ["mill", "the old red barn", "barn door"], 0, 0.8),
        ("barn barn", ["barn"], 0, 2 / 3),
        ("no", ["no one"], 0, 0),
        ("yes it is", ["yes"], 0, 0),
        ("Yes.", ["yes"], 1, 1),
        ("", [], 1, 1),
        ("the", [], 0, 0),
        ("", ["barn", "."], 0, 0),
        ("A", ["a"], 1, 1),
    ],
)
def test_answers(said, right, exact, partial):
    assert (exact_match(said, right), f1(said, right)) == (exact, pytest.approx(partial))


@pytest.mark.parametrize(
    "found, wanted, score", [([1, 2, 2, 3], [3, 4], 0.4), ([], [1], 0), ([1], [], 0), ([], [], 1)]
)
def test_evidence(found, wanted, score):
    assert set_f1(found, wanted) == pytest.approx(score)
