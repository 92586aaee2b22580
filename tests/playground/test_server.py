import http.client
import json
from pathlib import Path

import pytest

import keras_dmn
from keras_dmn.playground.desk import MAX_STORY_BYTES
from keras_dmn.playground.offers import offer_of, preset_offers
from keras_dmn.playground.server import MAX_REQUEST_BYTES

JSON = {"Content-Type": "application/json"}
ASKED = {"story": "Mary went to the garden.", "question": "Where is Mary?"}
PRESETS = Path(keras_dmn.__file__).with_name("presets")


def send(server, body, headers=JSON, path="/answer", method="POST"):
    connection = http.client.HTTPConnection(*server.server_address, timeout=60)
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_the_preset_answers_an_example_of_each_task(server):
    examples = send(server, None, path="/start", method="GET")[1]["examples"]
    answers = [send(server, example)[1]["answer"] for example in examples]
    assert len(answers) == 20 and answers == [example["answer"] for example in examples]


def test_a_request_as_released_gets_all_that_it_got(server, babi_en):
    listed = ASKED | {"story": [ASKED["story"], "John went to the office."]}
    status, reply = send(server, listed)
    assert status == 200 and ">garden</strong>" in reply["html"]
    assert babi_en.read(listed["story"]).answer(ASKED["question"]).to_dict().items() < reply.items()
    assert send(server, None, path="/start", method="GET")[1]["question"] is None


def test_it_limits_what_it_accepts(server):
    assert server.server_address[0] == "127.0.0.1"
    for body, headers, status, cause in [
        (ASKED, JSON | {"Host": "elsewhere.example"}, 403, "the playground is at"),
        (ASKED, JSON | {"Origin": "http://elsewhere.example"}, 403, "the playground is at"),
        (ASKED, JSON | {"Origin": "http://127.0.0.1:1"}, 403, "the playground is at"),
        (ASKED, {"Content-Type": "text/plain"}, 400, "send JSON"),
        (None, JSON | {"Content-Length": MAX_REQUEST_BYTES + 1}, 413, "up to 5,000,000 bytes"),
        (None, JSON | {"Content-Length": "-1"}, 411, "Content-Length"),
        (ASKED | {"story": "é" * (MAX_STORY_BYTES // 2 + 1)}, JSON, 400, "has 5000002 bytes"),
        ("[1]", JSON, 400, "send an object"),
        (b"\xff", JSON, 400, "send an object"),
        ({"story_id": [], "question": "Why?"}, JSON, 400, "send an object"),
        (ASKED | {"story": {}}, JSON, 400, "the story must be text"),
        (ASKED | {"story": "\ud800"}, JSON, 400, "not valid Unicode"),
        (ASKED | {"story": "."}, JSON, 400, "the story is empty"),
        (ASKED | {"model": "prose-en"}, JSON, 409, "prose-en is not loaded"),
    ]:
        found, reply = send(server, body, headers)
        assert found == status and cause in reply["error"]
    for path in ("/../server.py", "/presets.json"):
        assert send(server, None, path=path, method="GET")[0] == 404


@pytest.mark.parametrize("path", ["/load", "/answer"])
def test_a_request_cannot_name_a_file(server, path):
    for model in (str(PRESETS / "babi-en" / "model.keras"), "../presets/babi-en", ["babi-en"]):
        status, reply = send(server, ASKED | {"model": model}, path=path)
        assert status == 409 and "no such model" in reply["error"]


def test_a_storys_own_bytes_are_counted_and_not_its_json(server):
    story = "Mary went to the garden.\t\n" * 3_600 + "\n" * 50_000
    assert send(server, ASKED | {"story": story})[1]["answer"] == "garden"


def test_a_story_is_read_once_and_only_the_latest_are_kept(server, reads):
    stories = [f"Mary went to the garden. John is {n}." for n in range(5)]
    again = {"story_id": send(server, ASKED | {"story": stories[0]})[1]["story_id"]}
    again["question"] = ASKED["question"]
    assert send(server, again)[1]["answer"] == "garden"
    for story in stories:
        send(server, ASKED | {"story": story})
    assert reads == stories
    assert send(server, again)[0] == 409


def test_a_models_failure_is_not_blamed_on_the_request(server, monkeypatch):
    monkeypatch.setattr(server.first, "answer", lambda *_: {}["gone"])
    monkeypatch.setattr(server, "handle_error", lambda *_: None)
    assert send(server, ASKED) == (500, {"error": "the model failed: KeyError('gone')"})


def test_every_preset_is_offered():
    assert set(preset_offers()) == {path.parent.name for path in PRESETS.glob("*/model.keras")}


def test_ones_own_model_does_not_pass_for_a_preset_of_its_name(babi_en, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert offer_of(babi_en, "Babi-EN") == preset_offers()["babi-en"]
    (tmp_path / "babi-en").mkdir()
    (tmp_path / "babi-en" / "model.keras").touch()
    assert offer_of(babi_en, "babi-en")[:2] == ("./babi-en", "Your own LinkedDMN.")
