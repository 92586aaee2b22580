"""bAbI's tasks 1 to 5, buried in novels as BABILong does it (Kuratov et al. 2024).

A story's sentences go, in order, to random places between the sentences of a stretch of books, so
that the whole has the wanted number of GPT-2's tokens. Each length adds a line to a file.
"""

import argparse
import itertools
import json
import random
from pathlib import Path

from keras_dmn_cli import environment

environment.tune_process()

import numpy as np  # noqa: E402  The environment has to come first.
from events_data import babi, books, scattered, task_number  # noqa: E402
from tokenizers import Tokenizer  # noqa: E402

import keras_dmn  # noqa: E402

TASKS = range(1, 6)
# Beyond this many tokens, the books are read once, in stretches, and the stories go between those.
READ_AFRESH_UP_TO, STRETCHES = 200_000, 500


class Noise:
    """The sentences of some books, which repeat if more are wanted than they have."""

    def __init__(self, sentences):
        self._tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
        self.sentences, self._sizes = sentences, self.sizes(sentences)

    def sizes(self, sentences):
        found = self._tokenizer.encode_batch([f" {sentence}" for sentence in sentences])
        return np.array([len(encoding) for encoding in found])

    def stretch(self, tokens, rng):
        """Returns sentences that follow each other from a random start, up to so many tokens."""
        start = rng.randrange(len(self.sentences))
        sizes = np.tile(np.roll(self._sizes, -start), tokens // self._sizes.sum() + 1)
        count = np.searchsorted(np.cumsum(sizes), tokens, "right")
        return list(itertools.islice(itertools.cycle(self.sentences), start, start + count))


def read_afresh(model, noise, tokens, rng):
    def answer(example):
        stretch = noise.stretch(max(tokens - noise.sizes(example["story"]).sum(), 0), rng)
        text = " ".join(scattered(example, stretch, rng)["story"])
        return model.answer(text, example["question"])

    return answer


def read_once(model, noise, tokens, rng):
    """No sentence's index depends on another's, so this gives what reading the whole would."""
    answerer, stretch = model.answerer(), np.array(noise.stretch(tokens, rng), object)
    parts = [answerer.read(" ".join(part), None) for part in np.array_split(stretch, STRETCHES)]

    def answer(example):
        facts = [answerer.read(sentence, None) for sentence in example["story"]]
        start = rng.randrange(STRETCHES)
        first, *rest = scattered(example | {"story": facts}, parts[start:] + parts[:start], rng)[
            "story"
        ]
        return answerer.answer_page(first.followed_by(rest), example["question"])

    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("novels", type=Path, help="a folder with train/ and test/ of .txt books")
    parser.add_argument("tokens", type=int, nargs="+", help="such as 128000 1000000")
    parser.add_argument("--questions", type=int, default=100, help="for each task")
    parser.add_argument("--model", default="events-en", help="default: %(default)s")
    parser.add_argument("--part", default="test", choices=["validation", "test"])
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "records/events.jsonl")
    arguments = parser.parse_args()
    model, examples = keras_dmn.load_model(arguments.model), babi(arguments.part)
    # The preset is not trained on the last of the training books.
    is_test = arguments.part == "test"
    chosen = books(arguments.novels, "test") if is_test else books(arguments.novels, "train")[-1:]
    noise = Noise(list(itertools.chain(*chosen)))

    for tokens in arguments.tokens:
        rng, accuracies = random.Random(tokens), {}
        answer = (read_afresh if tokens <= READ_AFRESH_UP_TO else read_once)(
            model, noise, tokens, rng
        )
        for task in TASKS:
            asked = rng.sample([e for e in examples if task_number(e) == task], arguments.questions)
            right = [answer(e).text.lower() == e["answer"].lower() for e in asked]
            accuracies[f"qa{task}"] = round(100 * np.mean(right), 1)
        figures = {"tokens": tokens, "questions": arguments.questions} | accuracies
        figures["mean"] = round(np.mean(list(accuracies.values())), 1)
        with arguments.out.open("a") as file:
            print(
                line := json.dumps({"row": "babilong", "part": arguments.part} | figures), file=file
            )
        print(line, flush=True)


if __name__ == "__main__":
    main()
