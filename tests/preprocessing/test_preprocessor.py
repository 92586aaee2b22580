import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_dmn import DataError, Preprocessor, load

STORY = ["Ada took the key.", "ADA left"]
TRAIN = [{"story": STORY, "question": "Who left?", "answer": "Ada"}]


def only_batch(preprocessor, examples, **options):
    (batch,) = preprocessor.batches(examples, **options).as_numpy_iterator()
    return batch


def test_answer_words_come_first_and_case_is_folded():
    preprocessor = Preprocessor.from_data(TRAIN)
    assert preprocessor.vocabulary == ("Ada", "left", "Who", "key", "the", "took")
    batch = only_batch(preprocessor, TRAIN)
    assert batch["story"].tolist() == [[[1, 6, 5, 4], [1, 2, 0, 0]]]
    assert (batch["question"].tolist(), batch["answer"].tolist()) == ([[3, 2]], [[1]])
    assert {array.dtype for array in batch.values()} == {np.dtype("int32")}


def test_other_data_adds_no_word_and_its_unknown_words_match_within_an_example():
    preprocessor = Preprocessor.from_data(TRAIN)
    other = {"story": "Zoë took the kettle", "question": "ZOË?", "answer": "Kettle"}
    batch = only_batch(preprocessor, [other])
    assert preprocessor.vocabulary_size == 7
    assert batch["story"].tolist() == [[[7, 6, 5, 8]]]
    assert (batch["question"].tolist(), batch["answer"].tolist()) == ([[7]], [[8]])


def test_a_long_story_is_read_from_its_end():
    batch = only_batch(Preprocessor.from_data(TRAIN), TRAIN, max_sentences=1)
    assert batch["story"].tolist() == [[[1, 2]]]


def test_the_last_smaller_batch_is_kept(preprocessor, examples):
    assert [len(batch["story"]) for batch in preprocessor.batches(examples, 64)] == [64, 64, 64, 8]


@pytest.mark.parametrize(
    "answer", ["key,lamp", "New York", "Oui, c'est ça !", "花园", "3.5", "C++"]
)
def test_an_answer_is_spelled_as_in_training(answer):
    examples = [TRAIN[0] | {"answer": answer}]
    preprocessor = Preprocessor.from_data(examples)
    ids = np.pad(only_batch(preprocessor, examples)["answer"], [(0, 0), (0, 2)])
    assert preprocessor.decode(ids).numpy()[0].decode() == answer


@pytest.mark.parametrize(
    "examples",
    [
        TRAIN[0],
        {key: [value] for key, value in TRAIN[0].items()},
        tf.data.Dataset.from_tensors(TRAIN[0] | {"id": 7}),
        tf.data.Dataset.from_tensors(TRAIN[0]).ragged_batch(4),
        tf.data.Dataset.from_tensors(TRAIN[0] | {"story": " ".join(STORY)}),
    ],
    ids=["one dict", "columns", "dataset", "batched dataset", "dataset of texts"],
)
def test_every_form_of_examples_reads_alike(examples):
    assert (
        Preprocessor.from_data(examples).get_config() == Preprocessor.from_data(TRAIN).get_config()
    )


@pytest.mark.parametrize(
    "examples, message",
    [
        ([], "no examples"),
        ("mine.jsonl", "keras_dmn.load"),
        ([*TRAIN, {"story": "A.", "question": "B?"}], "example 2: the example has no answer"),
        (tf.data.Dataset.range(3), "must yield dicts"),
    ],
)
def test_bad_examples(examples, message):
    with pytest.raises(DataError, match=message):
        Preprocessor.from_data(examples)


def test_config_round_trip(preprocessor):
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(preprocessor))
    assert copy.get_config() == preprocessor.get_config()


def test_the_number_of_sentiment_classes_comes_from_how_the_file_was_read(write):
    path = write("a.txt", "(4 (4 gem))\n(0 (0 dud))\n")  # Neither is neutral.
    found = [Preprocessor.from_data(load(path, classes=n).shuffle(2)).classes for n in (2, 5, None)]
    assert found == [2, 5, 5]
    assert Preprocessor.from_data([TRAIN[0] | {"answer": "neutral"}]).classes is None
