import json

import keras
import pytest
import tensorflow as tf
from helpers import run_python
from numpy.testing import assert_allclose
from release_record import check_signature
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

import keras_dmn
from keras_dmn.serving import export

STORY, QUESTION = "Ada took the key. Ada ran to the barn.", "Where is the key?"
AWKWARD = [
    (STORY, QUESTION),
    ("\ufeffZOË took the key\r\nzoe\u0308 ran to the Großmarkt!", "where is the KEY"),
    ("小明拿了钥匙。小明去了花园。", "钥匙在哪里？"),
    ("It costs 3.5\u00a0euros… <b>\x1b[2J</b> 🙂", "How much?"),
    ("Ada", "Ada"),
    (" ".join(f"Ada ran to place{n}." for n in range(40)), QUESTION),
    ("Ada ran to the " + "".join(f"a{n} " for n in range(400)) + "old barn.", QUESTION),
]

CALL_ALONE = """
import json, sys
sys.modules["keras_dmn"] = None  # Makes importing it fail.
import tensorflow as tf

model = tf.saved_model.load(sys.argv[1])
story, question = map(tf.constant, zip(*json.loads(sys.argv[2])))
outputs = model.signatures["serving_default"](story=story, question=question)
print(json.dumps({k: v.numpy().tolist() for k, v in outputs.items()}, default=bytes.decode))
"""


def test_the_export_agrees_with_python(trained, exported, call):
    check_signature("tree" if trained.parser else "plain", exported)
    sentences = ["Ada took the key", "Ada ran to the barn"]
    example = {"story": sentences, "question": QUESTION, "heads": [[2, 0, 4, 2], [2, 0, 2, 5, 3]]}
    text = "\n".join(sentences)
    texts = {"story": text, "words": text, "heads": "2 0 4 2\n2 0 2 5 3", "question": QUESTION}
    outputs = call(**{name: [texts[name]] for name in trained.make_encoder().request_inputs})
    (answer,) = trained.answer_all([example])
    assert outputs["answer"].tolist() == [answer.text.encode()]
    assert_allclose(outputs["attention"][0], answer.attention, atol=1e-5)


@pytest.mark.slow
def test_the_export_answers_without_this_package(serve, exported):
    outputs = json.loads(run_python(CALL_ALONE, exported, json.dumps(AWKWARD)))
    assert_allclose(outputs["confidence"], serve(*AWKWARD)["confidence"], atol=1e-5)


def test_the_export_answers_awkward_text_as_python_does(trained, serve):
    lists = {key: rows.tolist() for key, rows in serve(*AWKWARD).items()}
    outputs = json.loads(json.dumps(lists, default=bytes.decode))
    for row, example in enumerate(AWKWARD):
        expected = trained.answer(*example).to_dict()
        found = {key: values[row] for key, values in outputs.items()}
        count = found.pop("sentence_count")
        assert found.pop("status") == ""
        attention = [weights[:count] for weights in found.pop("attention")]
        assert_allclose(attention, expected.pop("attention"), atol=1e-5)
        assert found.pop("confidence") == pytest.approx(expected.pop("confidence"), abs=1e-5)
        found |= {key: found[key][:count] for key in ("sentences", "places")}
        found["evidence"] = [place for place in found["evidence"] if place >= 0]
        assert found | {"span": found["span"] if found["span"][0] >= 0 else None} == expected


def test_a_refused_example_gets_a_status_and_does_not_disturb_its_batch(trained, serve):
    limit = trained.make_encoder().reading.limits.sentences
    refused = {
        ("", QUESTION): "the story is empty",
        (STORY, "?"): "the question is empty",
        (b"Ada \xff ran.", QUESTION): "the story is not UTF-8",
        (STORY, "a " * 501): "the question has 501 words",
        ("a\n" * (limit + 1), QUESTION): f"the story has {limit + 1} sentences",
        (STORY, "a" * 1_000_001): "the question has 1000001 bytes",
    }
    # A story of a million sentences would take too long to split here.
    refused = {texts: status for texts, status in refused.items() if len(texts[0]) < 10**6}
    alone, together = serve(AWKWARD[0]), serve(*refused, AWKWARD[0])
    for status, start in zip(together["status"], refused.values(), strict=False):
        assert status.decode().startswith(start)
    assert together["answer"].tolist() == [b""] * len(refused) + alone["answer"].tolist()
    assert_allclose(together["confidence"], [0] * len(refused) + [alone["confidence"][0]], 1e-5)
    assert not together["attention"][:-1].any() and not together["sentence_count"][:-1].any()
    assert (together["evidence"][:-1] == -1).all() and not together["answerable"][:-1].any()
    assert serve(("", ""))["status"][0].startswith(b"the story is empty")


def test_a_batch_that_is_read_in_slices_gives_the_same_answers(serve):
    alone, together = serve(*AWKWARD), serve(*AWKWARD * 5)
    assert together["answer"].tolist() == alone["answer"].tolist() * 5
    assert_allclose(together["attention"][-len(AWKWARD) :], alone["attention"], atol=1e-5)
    assert serve()["answer"].shape == (0,)


def test_one_story_serves_several_questions_and_other_sizes_are_refused(trained, call):
    text = "Ada took the key\nAda ran to the barn"
    texts = {"story": text, "words": text, "heads": "2 0 4 2\n2 0 2 5 3"}
    *names, _ = trained.make_encoder().request_inputs

    def ask(stories, questions):
        return call(**{name: [texts[name]] * stories for name in names}, question=questions)

    questions = [QUESTION, "?", "Where is Ada?", "What did Ada take?"]
    together = ask(1, questions)
    for row, question in enumerate(questions):
        alone = ask(1, [question])
        assert all(together[key][row] == alone[key][0] for key in ("answer", "status"))
        assert together["confidence"][row] == pytest.approx(alone["confidence"][0], abs=1e-5)
    assert ask(1, [])["answer"].shape == (0,)

    for stories, count in [(2, 3), (2, 1), (0, 1), (2, 0)]:
        outputs = ask(stories, questions[:count])
        assert outputs["answer"].tolist() == [b""] * max(stories, count)
        assert all(
            f'has {stories}, "question" has {count}.' in s.decode() for s in outputs["status"]
        )


def test_the_stock_server_can_run_every_function(exported):
    saved = saved_model_pb2.SavedModel.FromString((exported / "saved_model.pb").read_bytes())
    graph = saved.meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    assert len(nodes) > 100
    assert not [n.op for n in nodes if n.op.startswith("Xla") or "PyFunc" in n.op]
    assert not [part for part in [*nodes, *graph.library.function] if _is_compiled(part)]


def _is_compiled(part):
    return "_XlaMustCompile" in part.attr and part.attr["_XlaMustCompile"].b


def test_the_warm_up_requests_are_answered(exported, call):
    records = list(tf.data.TFRecordDataset(exported / "assets.extra/tf_serving_warmup_requests"))
    assert len(records) == 2
    for record in records:
        inputs = prediction_log_pb2.PredictionLog.FromString(
            record.numpy()
        ).predict_log.request.inputs
        outputs = call(**{name: tf.make_ndarray(texts) for name, texts in inputs.items()})
        assert all(outputs["confidence"]) and not any(outputs["status"])


def test_versions_count_up_and_a_failed_export_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_write", lambda model, path: path.mkdir())
    for name in ("9", "10", "notes"):
        (tmp_path / name).mkdir()
    assert export.export_next_version(None, tmp_path) == tmp_path / "11"
    with pytest.raises(keras_dmn.ModelError, match="not a SavedModel"):
        export.export(None, tmp_path)

    def fill_the_disk(model, path):
        path.mkdir()
        raise OSError("No space left on device")

    monkeypatch.setattr(export, "_write", fill_the_disk)
    with pytest.raises(OSError):
        export.export_next_version(None, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"9", "10", "11", "notes"}


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_mixed_precision_model_exports_in_float32(preprocessor, tmp_path):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        model = keras_dmn.DMNPlus(preprocessor, units=8, passes=1)
    finally:
        keras.config.set_dtype_policy("float32")
    model.export(tmp_path)
    model.save(tmp_path / "model.keras")
    served = tf.saved_model.load(tmp_path)
    outputs = served.signatures["serving_default"](
        story=tf.constant([STORY]), question=tf.constant([QUESTION])
    )
    loaded = keras_dmn.load_model(tmp_path / "model.keras")
    assert loaded.compute_dtype == "float32"
    assert_allclose(outputs["confidence"], [loaded.answer(STORY, QUESTION).confidence], 1e-6)


def test_a_model_of_ids_is_served_with_what_predict_gives(tmp_path):
    model = keras_dmn.DMNPlus(vocabulary_size=6, units=4, passes=1)
    batch = {"story": tf.constant([[[1, 2], [3, 0]]]), "question": tf.constant([[4, 1]])}
    model.export(tmp_path / "1")
    served = tf.saved_model.load(tmp_path / "1").signatures["serving_default"](**batch)
    expected = model.predict(batch, verbose=0)
    assert served.keys() == expected.keys()
    for name, values in expected.items():
        assert served[name].numpy() == pytest.approx(values, abs=1e-5)
