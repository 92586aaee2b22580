"""Trains the preset prose-en: its memory alone, then its reader on yes and no, then on all.

Repeat the command to go on after a stop. The preset is written to OUT/model.keras.
"""

import argparse
import json
from pathlib import Path

from keras_dmn_cli import environment

environment.tune_process(for_reader=True)

import keras  # noqa: E402
from everyday import everyday_examples  # noqa: E402  The environment has to come first.
from prose_data import (  # noqa: E402
    answerable,
    in_documents,
    read,
    sample,
    without_headings,
    without_paragraphs,
)

import keras_dmn  # noqa: E402
from keras_dmn.runs.run import train  # noqa: E402
from keras_dmn.runs.run_folder import RunFolder  # noqa: E402
from keras_dmn.runs.run_settings import RunSettings  # noqa: E402

READER, REVISION = "deepset/tinyroberta-squad2", "12b287c9df677e28b07f0a023850dba68c997dbf"
ADAPTERS_SHARE = 0.75


def memory_examples(data):
    """The same questions with less and less layout, so that nothing depends on it."""
    hotpot = read(data, "hotpotqa", "train")
    training = [
        *hotpot,
        *map(without_headings, hotpot[::2]),
        *map(without_paragraphs, hotpot[1::6]),
        *read(data, "2wiki", "train"),
        *answerable(in_documents(read(data, "squad2", "train"), reach=6)),
        *answerable(everyday_examples(1500, seed=0)),
    ]
    hotpot = read(data, "hotpotqa", "validation")
    squad = answerable(in_documents(read(data, "squad2", "validation"), reach=12))
    return training, [*hotpot, *map(without_headings, hotpot), *squad]


def reader_examples(data):
    def mixed(part, hotpot, squad, boolq, everyday):
        two_steps = sample(read(data, "hotpotqa", part), hotpot)
        paragraphs = read(data, "squad2", part)
        # The same seed draws the same questions, so the first list's are left out of the second.
        in_document = sample(in_documents(paragraphs, reach=3), squad)[: squad // 5]
        return [
            *(without_headings(e) if n % 4 == 0 else e for n, e in enumerate(two_steps)),
            *in_document,
            *sample(paragraphs, squad)[squad // 5 :],
            *sample(read(data, "boolq", part), boolq),
            *everyday_examples(everyday, seed=1, held_out=part == "validation"),
        ]

    training = mixed("train", hotpot=2085, squad=1300, boolq=400, everyday=1700)
    training += sample(read(data, "2wiki", "train"), 200) + yes_or_no(500, seed=4)
    return training, mixed("validation", hotpot=150, squad=400, boolq=50, everyday=200)


def yes_or_no(count, seed, held_out=False):
    stories = everyday_examples(20 * count, seed, held_out)
    return [e | {"task": "yes-no"} for e in stories if e["answer"] in ("yes", "no")][:count]


def yes_no_examples():
    """The reader is new to questions of yes or no, and a few among the rest do not teach it."""
    training = yes_or_no(3200, seed=3) + everyday_examples(800, seed=5)
    return training, yes_or_no(200, seed=3, held_out=True)


def run(folder, examples, **settings):
    if not (run_folder := RunFolder(folder)).is_finished():
        paths = [folder.with_suffix(f".{part}.jsonl") for part in ("train", "validation")]
        for path, part in zip(paths, examples(), strict=True):
            path.write_text("".join(json.dumps(example) + "\n" for example in part))
        data, validation = ([str(path)] for path in paths)
        show = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: print(run_folder.steps[-1], flush=True),
            on_train_batch_end=lambda step, logs: step % 50 or print(step, logs, flush=True),
        )
        settings = RunSettings("prose-dmn", data, validation, **settings)
        train(settings, run_folder, callbacks=[show])
    return str(folder)


def temper(model, validation):
    """Goes part of the way back to the original reader, which knows better when to decline."""
    for weight in model.weights:
        if weight.name == "lora_kernel_b":
            weight.assign(ADAPTERS_SHARE * weight)
    calibrate = model.answer_kind.callbacks()
    model.evaluate(keras_dmn.load(validation), callbacks=calibrate, verbose=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with hotpotqa/, squad2/ and the others")
    parser.add_argument("out", type=Path)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--memory-only", action="store_true", help="stop after the first stage")
    arguments = parser.parse_args()
    data, out = arguments.data, arguments.out
    out.mkdir(exist_ok=True)

    memory = run(
        out / f"memory-{arguments.passes}",
        lambda: memory_examples(data),
        epochs=5,
        batch_size=16,
        learning_rate=0.004,
        model_options={"reader": None, "passes": arguments.passes},
    )
    if arguments.memory_only:
        return
    yes_no = run(
        out / "yes-no",
        yes_no_examples,
        epochs=1,
        learning_rate=0.0015,
        start_from=memory,
        model_options={"reader": READER, "reader_revision": REVISION, "freeze_memory": True},
    )
    whole = run(
        out / "reader",
        lambda: reader_examples(data),
        epochs=1,
        learning_rate=0.0015,
        start_from=yes_no,
    )
    # A preset needs no optimizer's state, and its memory may be trained further.
    preset = keras_dmn.load_model(whole).grown(None, freeze_memory=False)
    temper(preset, out / "reader.validation.jsonl")
    preset.save(out / "model.keras")


if __name__ == "__main__":
    main()
