"""Each example runs and learns, on a few lines of data and with a small model."""

import functools
import runpy
from pathlib import Path

import keras
import pytest

import keras_dmn

EXAMPLES = Path(__file__).parents[1] / "examples"


def sentiment_tree(label, text):
    return f"({label} {' '.join(f'(2 {word})' for word in text.split())})\n"


def tagged(text, tags):
    pairs = enumerate(zip(text.split(), tags.split(), strict=True))
    rows = (f"{n + 1}\t{word}\t_\t{tag}\t_\t_\t{n}\t_\t_\t_\n" for n, (word, tag) in pairs)
    return "".join(rows) + "\n"


def moves(mary, john, place):
    return (
        f"1 Mary went to the {mary}.\n2 John went to the {john} {place}.\n"
        f"3 Where is Mary?\t{mary}\t1\n4 Where is John?\t{john}\t2\n"
    )


# Each file has several answers, and the example's own question needs the right one.
TAGS = "PROPN VERB DET NOUN ADV PUNCT"
PLACES = ["office", "garden", "barn", "porch"]
FILES = {
    "babi": "".join(moves(a, b, n) for a in PLACES for b in PLACES if a != b for n in range(4)),
    "sentiment": "".join(
        sentiment_tree(label, f"a slow start but a {word} film {n}")
        for label, word in [(4, "lovely"), (0, "dull")]
        for n in range(20)
    ),
    "tagging": "".join(
        tagged(f"Zoë carried the {n} upstairs .", TAGS) for n in ["kettle", *range(39)]
    ),
    "translation": "".join(
        f"Where is the {english} {n}?\t{french}\n"
        for english, french in {"barn": "grange", "kitchen": "cuisine", "garden": "jardin"}.items()
        for n in ["", *range(19)]
    ),
    "own_csv": "text,label\n" + "Wrong bill,billing\nMy parcel,shipping\nNo login,accounts\n" * 9,
}
ANSWERS = ["garden", "positive", TAGS, "cuisine", "shipping"]


@pytest.mark.parametrize("name, expected", list(zip(FILES, ANSWERS, strict=True)))
@pytest.mark.slow
def test_an_example_learns_its_answer(name, expected, write, monkeypatch):
    models = []

    def small(model_class, preprocessor, **options):
        model = model_class(preprocessor, **options | {"units": 16, "passes": 1, "dropout": 0})
        model.compile(keras.optimizers.Adam(0.02))
        models.append(model)
        return model

    for model in ("DMN", "DMNPlus"):
        monkeypatch.setattr(keras_dmn, model, functools.partial(small, getattr(keras_dmn, model)))
    main = runpy.run_path(EXAMPLES / f"{name}.py")["main"]
    answer = main(write("data.txt", FILES[name]), "40")
    accuracies = models[0].history.history["accuracy"]
    assert accuracies[0] < 0.7 and accuracies[-1] > 0.9
    assert answer.text == expected


@pytest.mark.slow
def test_the_parcel_log_is_served_with_new_parcels_and_depots(tmp_path):
    main = runpy.run_path(EXAMPLES / "parcel_log.py")["main"]
    found, declined = main(tmp_path / "served", questions=2500, epochs=6)
    assert found > 0.95 and declined > 0.95


def test_the_new_model_is_short_and_learns_and_loads(tmp_path, capsys):
    assert len((EXAMPLES / "new_model.py").read_text().splitlines()) < 40
    model = runpy.run_path(EXAMPLES / "new_model.py")["model"]
    assert capsys.readouterr().out == "porch\n"
    model.save(tmp_path / "new.keras")
    assert keras_dmn.load_model(tmp_path / "new.keras").get_config()["units"] == 32
