"""Trains on ordinary examples and one that is at a stated limit, under a cap on memory.

Each model runs in a process of its own. A cell has that process's peak memory up to its row, and
the CPU time of a warm epoch.
"""

import argparse
import json
import random
import resource
import time

from common import in_new_process, print_table

from keras_dmn_cli import environment

environment.tune_process()

from keras_dmn import limits  # noqa: E402  The environment has to come first.

WORDS, ROWS, CAP_BYTES = 20_000, 64, 6 * 2**30
MODELS = {
    "LinkedDMN": ("LinkedDMN", {"whole_names": False}),
    "LinkedDMN, whole names": ("LinkedDMN", {"whole_names": True, "pronouns": True}),
    "DMN+": ("DMNPlus", {}),
    "DMN, word facts": ("DMN", {"facts": "words"}),
}


def text(words):
    return " ".join(f"w{random.randrange(WORDS)}" for _ in range(words))


def ordinary():
    return {"story": [text(8) for _ in range(5)], "question": text(5), "answer": text(10)}


OUTLIERS = {
    "None": lambda: {},
    "An answer of 200 tokens": lambda: {"answer": text(limits.MAX_ANSWER_TOKENS)},
    "A question of 500 words": lambda: {"question": text(limits.MAX_SENTENCE_WORDS)},
    "A sentence of 500 words": lambda: {"story": [text(limits.MAX_SENTENCE_WORDS), text(8)]},
    "A story of 400 words": lambda: {"story": [text(8) for _ in range(50)]},
    "A story of 4,000 words": lambda: {"story": [text(8) for _ in range(500)]},
    "10,000 sentences": lambda: {"story": [text(4) for _ in range(limits.MAX_STORY_SENTENCES)]},
}


def measure(name):
    import keras_dmn

    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    random.seed(0)
    vocabulary = [f"w{number}" for number in range(WORDS)]
    preprocessor = keras_dmn.Preprocessor(vocabulary, max_answer_words=limits.MAX_ANSWER_TOKENS)
    model_class, options = MODELS[name]
    model = getattr(keras_dmn, model_class)(preprocessor, max_sentences=None, **options)
    rows = [ordinary() for _ in range(ROWS - 1)]
    model.fit(rows, batch_size=ROWS, verbose=0)
    figures = []
    for outlier in OUTLIERS.values():
        examples, start = [*rows, ordinary() | outlier()], time.process_time()
        model.fit(examples, batch_size=ROWS, verbose=0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        figures.append(f"{peak:.1f} GB, {time.process_time() - start:.1f} s")
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, help="measure only this, in this process")
    if name := parser.parse_args().model:
        print(json.dumps(measure(name)))
        return
    columns = [in_new_process(__file__, "--model", name) for name in MODELS]
    print_table(["The outlier", *MODELS], zip(OUTLIERS, *columns, strict=True))


if __name__ == "__main__":
    main()
