"""Measures a tagger on a CoNLL-U file's raw text, as `ask` and the export get it, and on its words.

From raw text, a word is right only if the model has split off exactly that word, and tagged it.
"""

import argparse
import itertools
import json
import re
from pathlib import Path

from keras_dmn_cli import environment

environment.tune_process()

import keras_dmn  # noqa: E402  The environment has to come first.


def sentences(path):
    """Yields each sentence's text, words and tags."""
    for block in path.read_text("utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines() if re.match(r"\d+\t", line)]
        text = re.search(r"^# text = (.*)", block, re.MULTILINE)[1]
        yield text, [row[1] for row in rows], [row[3] for row in rows]


def placed(words, tags):
    """Knows each word by where it starts and ends among the characters that are not spaces."""
    ends = list(itertools.accumulate(len("".join(word.split())) for word in words))
    return set(zip([0, *ends], ends, tags, strict=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    model, gold = keras_dmn.load_model(arguments.model), list(sentences(arguments.file))
    inputs = {
        "given_words": keras_dmn.load(arguments.file),
        "raw_text": [{"story": text} for text, _, _ in gold],
    }
    total, figures = sum(len(words) for _, words, _ in gold), {}
    for name, examples in inputs.items():
        pairs = list(zip(model.answer_all(examples), gold, strict=True))
        right = sum(len(placed(a.sentences, a.tags) & placed(w, tags)) for a, (_, w, tags) in pairs)
        differ = sum(answer.sentences != words for answer, (_, words, _) in pairs)
        figures[name] = {"right": round(100 * right / total, 2), "split_differently": differ}
    print(json.dumps({"sentences": len(gold)} | figures))


if __name__ == "__main__":
    main()
