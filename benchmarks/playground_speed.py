"""Times the playground in headless Chromium, from an edit of the story to the page's new answer.

It needs chromium and chromedriver on PATH, and selenium from the extra `test`.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import threading

from selenium import webdriver

from keras_dmn_cli import environment

environment.tune_process()

import keras_dmn  # noqa: E402  The environment has to come first.
from keras_dmn.playground.server import Playground  # noqa: E402

EDITS, PLACES = 20, ["garden", "kitchen"]
QUIET = ["quic", "background-networking", "component-update", "sync", "gpu", "dev-shm-usage"]
TIME_AN_EDIT = """
const [text, answer, done] = arguments, story = document.getElementById("story");
const start = performance.now();
new MutationObserver((_, observer) => {
  if (document.querySelector("strong")?.textContent !== answer) return;
  observer.disconnect();
  requestAnimationFrame(() => done(performance.now() - start));
}).observe(document.body, {childList: true, subtree: true});
document.getElementById("question").value = "Where is Mary?";
story.value = text;
story.dispatchEvent(new Event("input", {bubbles: true}));
"""


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", *(f"disable-{name}" for name in QUIET)]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@contextlib.contextmanager
def open_page(preset):
    """Gives a browser once it shows the answer to the preset's first example, and the server."""
    model = keras_dmn.from_preset(preset)
    with Playground(model, 0, preset) as server, open_browser() as browser:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser.get(server.url)
        browser.implicitly_wait(120)
        browser.find_element("tag name", "strong")
        yield browser, server
        server.shutdown()


def time_edits(browser, sentences):
    """Each edit changes the answer, so that the page cannot be right before it is updated."""
    before = "John went to the office.\n" * (sentences - 1)
    times = [
        browser.execute_async_script(TIME_AN_EDIT, f"{before}Mary went to the {place}.", place)
        for place in PLACES * (EDITS // len(PLACES))
    ]
    return {"median_ms": round(statistics.median(times)), "slowest_ms": round(max(times))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=int, nargs="*", default=[5, 20, 250])
    parser.add_argument("--preset", default="babi-en")
    arguments = parser.parse_args()
    with open_page(arguments.preset) as (browser, _):
        print(json.dumps({size: time_edits(browser, size) for size in arguments.sentences}))


if __name__ == "__main__":
    main()
