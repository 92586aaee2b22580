"""Times answers about stories of 20 sentences, from Python and from the exported SavedModel."""

import argparse
import json
import tempfile

from common import median_seconds

from keras_dmn_cli import environment

environment.tune_process()

import tensorflow as tf  # noqa: E402  The environment has to come first.

import keras_dmn  # noqa: E402


def as_requests(examples):
    for example in examples.as_numpy_iterator():
        yield b"\n".join(example["story"]), example["question"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="babi-en", help="default: %(default)s")
    parser.add_argument(
        "--compare", metavar="DATA", help="count the export's answers that differ from Python's"
    )
    arguments = parser.parse_args()
    model = keras_dmn.load_model(arguments.model)
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder)
        served = tf.saved_model.load(folder)

    def serve(requests):
        story, question = map(tf.constant, zip(*requests, strict=True))
        outputs = served.signatures["serving_default"](story=story, question=question)
        return outputs["answer"].numpy()

    stories = keras_dmn.load("babi/en-10k_qa2", "train")
    requests = list(as_requests(stories.filter(lambda e: tf.size(e["story"]) == 20).take(64)))
    if len(requests) < 64:
        raise SystemExit("The data has too few stories of 20 sentences.")
    typed = [text.decode() for text in requests[0]]
    figures = {
        "python_ms": 1000 * median_seconds(lambda: model.answer(*typed), 300),
        "export_ms": 1000 * median_seconds(lambda: serve(requests[:1]), 300),
        "export_answers_per_second": 64 / median_seconds(lambda: serve(requests), 100),
    }
    if arguments.compare:
        test = keras_dmn.load(arguments.compare, "test")
        requests = list(as_requests(test))
        batches = (requests[start : start + 64] for start in range(0, len(requests), 64))
        answers = (answer.decode() for batch in batches for answer in serve(batch))
        pairs = zip(answers, model.answer_all(test), strict=True)
        figures |= {"compared": len(requests), "different": sum(a != b.text for a, b in pairs)}
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
