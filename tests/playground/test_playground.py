import http.client
import json
import os
import shutil
import threading

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

import keras_dmn
from keras_dmn.playground.server import MAX_REQUEST_BYTES, Playground

JSON = {"Content-Type": "application/json"}
QUIET = ["quic", "background-networking", "component-update", "sync", "gpu", "dev-shm-usage"]


@pytest.fixture(scope="module")
def server():
    with Playground(keras_dmn.from_preset("babi-en"), port=0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ["headless", *(f"disable-{name}" for name in QUIET), *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def post(server, body, headers=JSON):
    connection = http.client.HTTPConnection(*server.server_address, timeout=60)
    connection.request("POST", "/answer", body, headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_the_preset_answers_an_example_of_each_task(server):
    examples = server.start["examples"]
    answers = [post(server, json.dumps(example))[1]["answer"] for example in examples]
    assert len(answers) == 20 and answers == [example["answer"] for example in examples]


def test_it_limits_what_it_accepts(server):
    assert server.server_address[0] == "127.0.0.1"
    asked = json.dumps(server.start["examples"][0])
    for body, headers, status, cause in [
        (asked, JSON | {"Host": "elsewhere.example"}, 403, "the playground is at"),
        (asked, {"Content-Type": "text/plain"}, 400, "send JSON"),
        (None, JSON | {"Content-Length": MAX_REQUEST_BYTES + 1}, 413, "up to 100,000 bytes"),
        ("[1]", JSON, 400, "send an object"),
        (b"\xff", JSON, 400, "send an object"),
        ('{"story": {}, "question": "Why?"}', JSON, 400, "the story must be text"),
        ('{"story": ".", "question": "Why?"}', JSON, 400, "the story is empty"),
    ]:
        found, reply = post(server, body, headers)
        assert found == status and cause in reply["error"]


def test_the_page_follows_what_is_typed(server, browser):
    def wait_for(selector, text):
        script = "return document.querySelector(arguments[0])?.textContent"
        WebDriverWait(browser, 60, 0.05).until(lambda b: b.execute_script(script, selector) == text)

    browser.get(server.url)
    wait_for("strong", "attic")
    story = browser.find_element("id", "story")
    story.send_keys("\nZoë went to the shed.")
    wait_for("strong", "shed")
    story.send_keys("\n<b>$x^$</b> [red]")
    wait_for("tr:last-child td:last-child", "<b>$x^$</b> [red]")
    assert len(browser.find_elements("css selector", "tr:last-child td")) == 4 + 1

    Select(browser.find_element("id", "examples")).select_by_visible_text("Paths")
    wait_for("strong", "n,e")
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    fetched = browser.execute_script("return performance.getEntriesByType('resource')")
    assert fetched and all(entry["name"].startswith(server.url) for entry in fetched)
