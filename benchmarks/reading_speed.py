"""Times reading a long text and asking about it, and then the same for ten times the text.

A model that has a pretrained reader is compared with that reader going over the whole text.
"""

import argparse
import ctypes
import itertools
import json
import resource
import time
from pathlib import Path

from common import in_new_process, median_seconds

from keras_dmn_cli import environment

environment.tune_process()

QUESTION = "Where did the captain hide the money before he left the house?"


def text_of(folder, words):
    """Returns the first `words` words of a folder of books, which repeat if they have too few."""
    books = [path.read_text("utf-8-sig") for path in sorted(folder.rglob("*.txt"))]
    kept, count = [], 0
    for line in (
        line for book in itertools.cycle(books) for line in book.splitlines(keepends=True)
    ):
        kept.append(line)
        if (count := count + len(line.split())) >= words:
            return "".join(kept)
    raise SystemExit(f"{folder} has no books.")


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def measure(model, text):
    model.read("A short text.").answer(QUESTION)  # Tracing is not what is measured.
    ctypes.CDLL(None).malloc_trim(0)
    before = megabytes()
    story = model.read(text)
    grown_by = megabytes() - before  # Freed memory is kept, so this is the peak.
    return {
        "sentences": len(story.sentences),
        "megabytes": round(grown_by),
        "reading_seconds": median_seconds(lambda: model.read(text), 3),
        "question_seconds": median_seconds(lambda: story.answer(QUESTION), 5),
        "extending_seconds": median_seconds(lambda: story.extend("He left at dawn."), 5),
    }


def reader_alone_seconds(model, text):
    """The windows do not overlap, which is the quickest that the reader can go."""
    from keras_dmn.preprocessing.prose_encoder import SHORTLIST

    sentences, reads_all = model.read(text).sentences, model.grown(None, passage_tokens=10**6)
    reads_all.answer(sentences[:1], QUESTION)
    start = time.perf_counter()
    for first in range(0, len(sentences), SHORTLIST // 3):
        reads_all.answer(sentences[first : first + SHORTLIST // 3], QUESTION)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("books", type=Path, help="a folder of .txt files")
    parser.add_argument("--model", default="prose-en", help="default: %(default)s")
    parser.add_argument("--words", type=int, default=50_000, help="default: %(default)s")
    parser.add_argument("--times", type=int, help="measure only this multiple, in this process")
    arguments = parser.parse_args()
    if arguments.times is None:
        for times in (1, 10):
            flags = ["--model", arguments.model, "--words", arguments.words, "--times", times]
            figures = in_new_process(__file__, arguments.books, *flags)
            print(json.dumps({"words": times * arguments.words} | figures), flush=True)
        return
    import keras_dmn

    model = keras_dmn.load_model(arguments.model)
    text = text_of(arguments.books, arguments.times * arguments.words)
    figures = measure(model, text)
    if arguments.times == 1 and model.get_config().get("reader"):
        figures["reader_alone_seconds"] = reader_alone_seconds(model, text)
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
