"""Takes the README's picture of the playground, as it opens, in headless Chromium.

It also asks each of the preset's examples, and takes no picture if the first is answered wrongly.
It needs chromium and chromedriver on PATH, and selenium from the extra `test`.
"""

import argparse
import base64
import sys
from pathlib import Path

from playground_speed import open_page

PICTURE = Path(__file__).parents[1] / "docs" / "playground.png"
SCREEN = {"width": 1120, "height": 900, "deviceScaleFactor": 1.5, "mobile": False}


def wrong_examples(desk):
    for example in desk.offer.examples:
        answer, _ = desk.answer(example["question"], example["story"], None)
        if answer.text != example["answer"]:
            print(f"{example['task']}: expected {example['answer']!r}, and got {answer.text!r}")
            yield example


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", default=PICTURE)
    parser.add_argument("--preset", default="events-en")
    arguments = parser.parse_args()
    with open_page(arguments.preset) as (browser, server):
        if server.first.offer.examples[0] in list(wrong_examples(server.first)):
            sys.exit("The page opens on a wrong answer, so no picture was taken.")
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", SCREEN)
        height = browser.execute_script("return document.body.offsetHeight")
        clip = {"x": 0, "y": 0, "width": SCREEN["width"], "height": height, "scale": 1}
        picture = browser.execute_cdp_cmd("Page.captureScreenshot", {"clip": clip})
    arguments.picture.write_bytes(base64.b64decode(picture["data"]))
    print(arguments.picture)


if __name__ == "__main__":
    main()
