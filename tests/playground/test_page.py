"""The page, in Chromium."""

import contextlib
import os
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver.support.ui import Select, WebDriverWait

import keras_dmn
from keras_dmn.playground import desk
from keras_dmn.playground.server import _Handler
from keras_dmn.pretrained import hub

QUIET = ["quic", "background-networking", "component-update", "sync", "gpu", "dev-shm-usage"]
STORED = Path(__file__).parents[1] / "models" / "stored"
STORY, QUESTION = "Mary went to the garden.\nJohn went to the office.", "Where is Mary?"


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def all(self, selector, value="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {value})"
        return self.run(script, selector)

    def wait_for(self, selector, text):
        def is_there(_):
            return any(text in found for found in self.all(selector))

        with contextlib.suppress(TimeoutException):
            WebDriverWait(self.browser, 60, 0.05).until(is_there)
        assert is_there(None), self.all("#outcome")

    def paste(self, **fields):
        script = """for (const [id, text] of Object.entries(arguments[0])) {
          document.getElementById(id).value = text;
          document.getElementById(id).dispatchEvent(new Event("input"));
        }"""
        self.run(script, fields)

    def typed(self):
        return self.all("#story, #question", "e.value")

    def pick(self, label):
        Select(self["#examples"]).select_by_visible_text(label)

    def resize(self, width):
        size = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


@pytest.fixture(scope="module")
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


@pytest.fixture
def blank(browser):
    page = Page(browser)
    page.resize(1100)
    yield page
    page.run("sessionStorage.clear()")
    browser.get("about:blank")


@pytest.fixture
def page(blank, server):
    blank.browser.get(server.url)
    blank.wait_for("strong", "attic")
    return blank


@contextlib.contextmanager
def holding(monkeypatch, method, path):
    """Leaves the requests for `path` unanswered until the end, as a suspended server does."""
    released, respond = threading.Event(), getattr(_Handler, method)

    def held(handler):
        if handler.path == path:
            released.wait(120)
        respond(handler)

    monkeypatch.setattr(_Handler, method, held)
    try:
        yield
    finally:
        released.set()


def test_the_answer_and_its_evidence_follow_what_is_typed(page, server):
    page["#story"].send_keys("\nZoë went to the shed.")
    page.wait_for(".quote", "Zoë went to the shed.")
    assert page.all("strong, mark") == ["shed", "shed"]
    assert page[".legend"].is_displayed()
    assert set(page.all("#result *", "getComputedStyle(e).textDecorationLine")) == {"none"}
    fetched = page.run("return performance.getEntriesByType('resource')")
    assert fetched and all(entry["name"].startswith(server.url) for entry in fetched)


def test_a_screen_reader_hears_the_answer_and_not_the_table(page):
    heard = "".join(page.all("[aria-live], [role=status], [role=alert]"))
    assert heard == "attic. Confidence 100%."


def test_a_text_lasts_through_a_reload_and_back(page, server):
    page.paste(story=STORY, question=QUESTION)
    page.browser.refresh()
    page.wait_for("strong", "garden")
    assert page.typed() == [STORY, QUESTION]
    page.browser.get(f"{server.url}style.css")
    page.browser.back()
    page.wait_for("strong", "garden")
    assert page.typed() == [STORY, QUESTION]


def test_no_example_takes_the_place_of_ones_own_text(page):
    page.paste(story="Mary went to the garden.", question=QUESTION)
    assert page.all("option:checked") == ["Yours: Mary went to the garden."]
    page.pick("Paths")
    page.wait_for("strong", "n,e")
    page["#question"].send_keys(" ")
    assert page.all("option:checked")[0].startswith("Yours: The attic")
    page.pick("Yours: Mary went to the garden.")
    page.wait_for("strong", "garden")
    assert page.typed() == ["Mary went to the garden.", QUESTION]


def test_a_text_that_the_browser_cannot_keep_says_so(page):
    page.run("Storage.prototype.setItem = () => { throw new Error(); }")
    page.paste(story=STORY, question=QUESTION)
    page.wait_for("strong", "garden")
    assert "a reload would lose" in page["#warning"].text


def test_a_long_story_has_its_evidence_and_its_notice_beside_the_answer(page):
    story = "John went to the office.\n" * 3_599 + "Mary went to the garden."
    page.paste(story=story, question=QUESTION)
    page.wait_for("mark", "garden")
    assert "3,350 sentences were dropped" in page[".notice"].text
    assert max(page.all(".notice, .evidence", "e.getBoundingClientRect().bottom")) < 740
    assert not page["table"].is_displayed()
    page[".passes summary"].click()
    page.paste(question="Where is John?")
    page.wait_for(".asked", "Where is John?")
    assert page["table"].is_displayed()


def test_an_old_answer_fades_while_the_server_is_silent(page, monkeypatch):
    with holding(monkeypatch, "do_POST", "/answer"):
        page.paste(story=STORY, question=QUESTION)
        page.wait_for("#message", "aiting")
        assert float(page["#result"].value_of_css_property("opacity")) < 0.5
    page.wait_for("strong", "garden")
    assert (page["#message"].text, page["#result"].value_of_css_property("opacity")) == ("", "1")


def test_what_is_typed_before_the_first_reply_is_kept(blank, server, monkeypatch):
    with holding(monkeypatch, "do_GET", "/start"):
        blank.browser.get(server.url)
        blank["#story"].send_keys(STORY)
        blank["#question"].send_keys(QUESTION)
    blank.wait_for("strong", "garden")
    assert blank.typed() == [STORY, QUESTION]


def test_a_message_names_the_field_at_fault(page):
    for story, question, message in [
        (STORY, " ", "Type a question."),
        ("", QUESTION, "Type a story."),
        ("", "", "Type a story and a question."),
        ("a " * 501, QUESTION, "has 501 words"),
    ]:
        page.paste(story=story, question=question)
        page.wait_for("#message", message)
        assert page.all("#result, #spoken") == ["", ""]


def test_text_is_shown_as_typed_at_any_width(page):
    odd = f"<b>$x^$</b>\t[red] {'long' * 30}"
    page.paste(story=f"Mary went to the garden.\n{odd}", question="איפה Mary?")
    page.wait_for("td.fact", odd)
    assert page.all("td.fact", "e.innerText")[-1] == odd
    assert page.all("#question, .asked", "getComputedStyle(e).direction") == ["rtl", "rtl"]
    page.resize(320)
    assert max(page.all("body *", "e.getBoundingClientRect().right")) <= 320
    assert not any(page.all("#result, .fact, .quote", "e.scrollWidth > e.clientWidth"))


def test_a_file_is_sent_and_read_once(page, write, reads):
    book = "John went to the office.\n" * 200 + "Mary went to the hallway.\n"
    page["#file"].send_keys(str(write("book.md", book.replace("\n", "\r\n").encode("utf-16"))))
    page.wait_for("#message", "Type a question.")
    page.run("const real = fetch; fetch = (to, how) => real(to, (window.sent = how));")
    for question in ("Where is John?", QUESTION):
        page.paste(question=question)
        page.wait_for(".asked", question)
    assert page.all("strong") == ["hallway"]
    assert reads == [book] and len(page.run("return sent.body")) < 200
    assert page.all("option:checked") == ["book.md"]

    for name, content, message in [
        ("a.docx", b"PK\x03\x04\x00", "a.docx is not UTF-8 text"),
        ("old.txt", "Zoë left.".encode("cp1252"), "old.txt is not UTF-8 text"),
        ("none.txt", b"", "none.txt is empty"),
        ("big.txt", b"a" * (desk.MAX_STORY_BYTES + 1), "big.txt has 5,000,001 bytes"),
    ]:
        page["#file"].send_keys(str(write(name, content)))
        page.wait_for("#warning", message)
        assert page.typed()[0] == book


def test_prose_en_names_its_extra_and_then_shows_its_download(page, babi_en, monkeypatch):
    with monkeypatch.context() as without_extra:
        without_extra.setitem(sys.modules, "safetensors", None)
        page["[value=prose-en]"].click()
        page.wait_for("#message", 'pip install ".[prose]"')
    assert page["#message"].text.startswith("A pretrained reader needs")
    assert page.all("option:checked") == ["A handbook"]
    finished = threading.Event()

    def download(name, file, revision, tqdm_class):
        with tqdm_class(total=326e6, name="any") as bar:
            bar.update(60e6)
            bar.update(40e6)
            finished.wait(120)
        return file

    size = SimpleNamespace(size=326e6)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda _: size)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(
        desk, "from_preset", lambda _: hub._fetch("a/b", hub.WEIGHTS, None) and babi_en
    )
    try:
        page["#retry"].click()
        page.wait_for("#amount", "100 of 326 MB")
        assert page["progress"].is_displayed()
        page.paste(story=STORY, question=QUESTION)
        page["[value=babi-en]"].click()  # The other models answer meanwhile.
        page.wait_for("strong", "garden")
        page["[value=prose-en]"].click()
        page.wait_for("#message", "Downloading")
    finally:
        finished.set()
    page.wait_for("strong", "garden")
    assert not page["progress"].is_displayed()


def test_the_page_outlives_its_server_and_shows_ones_own_models(blank, serving):
    page, own = blank, keras_dmn.load_model(STORED / "linked-dmn-1.keras")
    with serving(own, "<b>run") as server:
        page.browser.get(server.url)
        page.wait_for("#spoken", "Confidence")
        assert page.all("#models b") == ["<b>run", "events-en", "prose-en", "babi-en"]
        assert page.all("[aria-pressed=true] b") == ["<b>run"]
    page.paste(story="Zoë ran home.", question="Where is Zoë?")
    page.wait_for("#message", "cannot be reached")
    assert page["#retry"].is_displayed() and page.all("#result") == [""]

    tagger = keras_dmn.load_model(STORED / "tagger-1.keras")
    with serving(tagger, "tagger", server.server_port):
        page.wait_for(".asked", "Where is Zoë?")  # With no edit and no click.
        page.paste(question="")
        page.wait_for(".asked", "Tags?")
    answer = tagger.read("Zoë ran home.").answer()
    tagged = [f"{word}\n{tag}" for word, tag in zip(answer.sentences, answer.tags, strict=True)]
    assert page.all(".tagged > span", "e.innerText") == tagged
    assert page.all("[aria-pressed=true] b") == ["tagger"] and not page.all(".evidence")
