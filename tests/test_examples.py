"""Each example runs, on a few lines of data and with the smallest model that it can have."""

import functools
import runpy
from pathlib import Path

import pytest
from helpers import babi_text

import keras_dmn

EXAMPLES = Path(__file__).parents[1] / "examples"
FILES = {
    "babi": babi_text(10, "barn"),
    "sentiment": "".join(f"(4 (3 fine) (2 film{n}))\n" for n in range(10)),
    "tagging": "".join(f"1\tAda{n}\t_\tPROPN\t_\t_\t0\t_\t_\t_\n\n" for n in range(10)),
    "translation": "".join(f"Go {n}.\tVa\n" for n in range(10)),
    "own_csv": "text,label\nLate parcel,shipping\n",
}
ANSWERS = ["barn", "positive", " ".join(["PROPN"] * 6), "Va", "shipping"]


@pytest.mark.parametrize("name, expected", list(zip(FILES, ANSWERS, strict=True)))
def test_an_example_gives_the_only_answer_of_its_data(name, expected, write, monkeypatch):
    def small(model_class, preprocessor, **options):
        return model_class(preprocessor, **options | {"units": 4, "passes": 1})

    for model in ("DMN", "DMNPlus"):
        monkeypatch.setattr(keras_dmn, model, functools.partial(small, getattr(keras_dmn, model)))
    main = runpy.run_path(EXAMPLES / f"{name}.py")["main"]
    assert main(write("data.txt", FILES[name]), "1").text == expected


def test_the_new_model_is_short_and_learns_and_loads(tmp_path, capsys):
    assert len((EXAMPLES / "new_model.py").read_text().splitlines()) < 40
    model = runpy.run_path(EXAMPLES / "new_model.py")["model"]
    assert capsys.readouterr().out == "porch\n"
    model.save(tmp_path / "new.keras")
    assert keras_dmn.load_model(tmp_path / "new.keras").get_config()["units"] == 32
