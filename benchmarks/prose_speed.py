"""Times reading a long text and asking about it, against the same reader going over all of it."""

import argparse
import ctypes
import json
import resource
import time
from pathlib import Path

from common import in_new_process, median_seconds

from keras_dmn_cli import environment

environment.tune_for_small_models()

WORDS = 50_000
QUESTION = "Where did the captain hide the money before he left the house?"


def text_of(folder, words):
    """Returns the first `words` words of a folder of books, with their own lines and paragraphs."""
    books = (path.read_text("utf-8-sig") for path in sorted(folder.rglob("*.txt")))
    kept, count = [], 0
    for line in (line for book in books for line in book.splitlines(keepends=True)):
        kept.append(line)
        if (count := count + len(line.split())) >= words:
            return "".join(kept)
    raise SystemExit(f"{folder} has only {count} words.")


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
        "reading_seconds": median_seconds(lambda: model.read(text), 5),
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
    parser.add_argument("books", type=Path, help="a folder of .txt files with 500,000 words")
    parser.add_argument("--model", default="prose-en", help="default: %(default)s")
    parser.add_argument("--words", type=int, help="measure only this length, in this process")
    arguments = parser.parse_args()
    if arguments.words is None:
        for words in (WORDS, 10 * WORDS):
            flags = [arguments.books, "--model", arguments.model, "--words", words]
            print(json.dumps({"words": words} | in_new_process(__file__, *flags)), flush=True)
        return
    import keras_dmn

    model, text = keras_dmn.load_model(arguments.model), text_of(arguments.books, arguments.words)
    figures = measure(model, text)
    if arguments.words == WORDS:
        figures["reader_alone_seconds"] = reader_alone_seconds(model, text)
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
