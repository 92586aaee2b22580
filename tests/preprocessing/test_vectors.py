import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose

from keras_dmn import DMN, DataError, DMNPlus, LinkedDMN, Preprocessor, load_model

EXAMPLES = [{"story": "Ada ran", "question": "who", "answer": "Ada"}]
GLOVE = "ran 1 2\nada 3 4\nADA 9 9\n, 0 0\nnew york 7 7\nwalked 5 6\nswam 7 8\n"


def vectors_of(preprocessor, *words):
    return [preprocessor.vectors[preprocessor.vocabulary.index(word)].tolist() for word in words]


@pytest.mark.parametrize(
    "text",
    [GLOVE, "7 2\n" + GLOVE.replace("\n", " \n"), "\ufeff" + GLOVE.replace("\n", "\r\n\r\n")],
)
def test_a_file_gives_vectors_and_more_words_up_to_the_cap(write, text):
    found = Preprocessor.from_data(EXAMPLES, embeddings=write("v.txt", text), max_vocabulary=4)
    assert found.vocabulary == ("Ada", "ran", "who", "walked")
    assert vectors_of(found, "Ada", "ran", "walked") == [[3, 4], [1, 2], [5, 6]]
    assert found.vector_coverage == 3 / 4


@pytest.mark.parametrize("model_class", [DMN, DMNPlus, LinkedDMN])
def test_a_model_starts_from_the_vectors_and_saves_them(write, tmp_path, model_class):
    preprocessor = Preprocessor.from_data(EXAMPLES, embeddings=write("v.txt", GLOVE))
    model_class(preprocessor, 4, 1, freeze_embeddings=True).save(tmp_path / "a.keras")
    loaded = load_model(tmp_path / "a.keras")
    table = loaded.get_layer("embedding").embeddings
    assert_allclose(table.numpy()[1:-1], preprocessor.vectors)
    assert not any(weight is table for weight in loaded.trainable_weights)


def test_a_word_that_is_cut_inside_a_character_is_passed_over(write, caplog):
    content = b"8 2\n" + "园园".encode()[:-1] + b" 0 0\n" + GLOVE.encode()
    found = Preprocessor.from_data(EXAMPLES, embeddings=write("v.txt.gz", gzip.compress(content)))
    assert found.vocabulary == ("Ada", "ran", "who", "walked", "swam")
    assert "line 2: a word ends in the middle" in caplog.text


def test_a_spacy_pipeline_gives_its_vectors(tmp_path):
    pipeline = pytest.importorskip("spacy").blank("xx")
    for word, vector in {"ran": [1, 2], "walked": [5, 6]}.items():
        pipeline.vocab.set_vector(word, np.array(vector, "float32"))
    pipeline.to_disk(tmp_path)
    found = Preprocessor.from_data(EXAMPLES, embeddings=tmp_path)
    assert vectors_of(found, "ran", "walked") == [[1, 2], [5, 6]]


@pytest.mark.parametrize(
    "content, message",
    [
        ("", " has a vector for none"),
        (GLOVE + "cut 1", ", line 8: a line must have a word and 2 numbers"),
        (GLOVE + "wide 1e-05 2 3", ", line 8: a line must have a word and 2 numbers"),
        ("ran 1 nan\n", ", line 1: .* finite number"),
        ("9 2\n" + GLOVE, " is cut off"),
        (b"3 2\nran \0\0\x80?", ", line 2: .*in a UTF-8 text file"),
        ("naïve 1 2\n".encode("cp1252"), ", line 1: this is not UTF-8"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named(write, content, message):
    with pytest.raises(DataError, match="v.txt" + message):
        Preprocessor.from_data(EXAMPLES, embeddings=write("v.txt", content))
