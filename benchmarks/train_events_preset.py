"""Trains the preset events-en on bAbI and on simulated everyday stories and logs.

Repeat the command to go on after a stop. The preset is written to OUT/model.keras.
"""

import argparse
import json
import pickle
import random
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

from keras_dmn_cli import environment

environment.tune_process()

import event_world  # noqa: E402  The environment has to come first.
import keras  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from events import is_right, written_stories  # noqa: E402
from events_data import among_lookalikes, babi, books, task_number, with_asides  # noqa: E402
from events_words import make_preprocessor, word_counts  # noqa: E402
from scipy import special  # noqa: E402
from sklearn.linear_model import LogisticRegression  # noqa: E402

import keras_dmn  # noqa: E402


class Stage(NamedTuple):
    until: int  # The last epoch. Each has 45,000 examples.
    decay_ends: int  # The epoch by which the rate has fallen to 0.
    repeats: dict[int, int]
    buried: int  # How many of bAbI's stories are also shown among novels' sentences.
    simulated_tasks: int | None
    short_logs: int = 4000
    crowded_logs: int = 0


SETTINGS = {
    "units": 80,
    "passes": 4,
    "max_sentences": None,
    "shortlist": 96,
    "pronouns": True,
    "supervise_gates": True,
}
RARE = 2000  # The vocabulary's words from here on.
# Each stage has fresh examples. A task is drawn by the root of its size and by its error, so bAbI's
# slow tasks are repeated. The second stage gives bAbI more room, by joining the simulator's tasks.
# The third has more logs, and long ones in which many names share a word.
STAGES = [
    Stage(11, 31, repeats={14: 3, 17: 12, 18: 2, 19: 12}, buried=20_000, simulated_tasks=None),
    Stage(31, 31, repeats={7: 2, 8: 2, 14: 6, 17: 3, 19: 3}, buried=36_000, simulated_tasks=3),
    Stage(61, 61, {}, buried=24_000, simulated_tasks=3, short_logs=20_000, crowded_logs=40),
]


class Trainee(keras_dmn.LinkedDMN):
    def variations(self, pools):
        """The simulator's names are varied already, so half of the batches are left as they are."""
        (disguise,) = super().variations(pools)
        size = self.preprocessor.vocabulary_size

        def vary(batch, rng):
            if rng.random() < 0.5:
                return batch
            # A real story's odd words mostly have vectors, so some unknown words get a rare one's.
            batch, count = disguise(batch, rng), len(batch["story"])
            shift, is_chosen = rng.integers(size, size=(count, 1)), rng.random((count, 1)) < 0.5
            for name in ("story", "question", "answer"):
                ids = batch[name].reshape(count, -1)
                rare = RARE + (ids + shift) * 7919 % (size - RARE)
                ids = np.where(is_chosen & (ids >= size), rare, ids)
                batch[name] = ids.astype("int32").reshape(batch[name].shape)
            return batch

        return [vary]


def logs(model, sizes, seed, held_out=False):
    """Returns questions about logs, each with only the sentences that the model would choose."""
    answerer, examples = model.answerer(), []

    @tf.function(reduce_retracing=True, autograph=False)
    def shortlist(page, question):
        words = page.asked(question, answerer.encoder.reading)
        return answerer.encoder.encode(words, page.keys).places.values

    for number, (events, things, count) in enumerate(sizes):
        story, questions = event_world.log(events, things, count, seed + number, held_out)
        page = answerer.read(story, None) if events > SETTINGS["shortlist"] else None
        for example in questions:
            places = list(range(len(story)))
            if page:
                places = shortlist(page, tf.constant([example["question"]])).numpy().tolist()
            if set(example["supporting"]) <= set(places):
                supporting = [places.index(place) for place in example["supporting"]]
                task = "long-logs" if page else "logs"
                own = {"story": [story[n] for n in places], "supporting": supporting, "task": task}
                examples.append(example | own)
    return examples


def examples_of(model, split, sentences, stage, scale, seed):
    held_out, rng = split == "validation", random.Random(seed)
    tasks = babi(split)
    preprocessor = model.preprocessor
    odds = word_counts(preprocessor.vocabulary, sentences) @ preprocessor.event_odds
    lookalikes = [sentences[n] for n in np.argsort(-odds)[: len(sentences) // 5]]
    buried = [e for e in tasks if task_number(e) <= 5 and len(e["story"]) <= 40]
    buried = rng.sample(buried, int(stage.buried * scale) + 300)
    short_logs = int(stage.short_logs * scale)
    sizes = [(rng.randint(6, 40), rng.randint(2, 12), 4) for _ in range(short_logs)]
    sizes += [(rng.choice([400, 4000]), 40, 30) for _ in range(int(100 * scale) + 2)]
    repeated = [e for e in tasks for _ in range(stage.repeats.get(task_number(e), 1))]
    simulated = event_world.stories(int(360_000 * scale), seed, held_out)
    if count := stage.simulated_tasks:
        simulated = [e | {"task": f"simulated-{n % count}"} for n, e in enumerate(simulated)]
    crowded = min(stage.crowded_logs, 2) if held_out else stage.crowded_logs
    examples = [
        *(rng.sample(tasks, 3000) if held_out else repeated),
        *simulated,
        *with_asides(event_world.stories(int(15_000 * scale), seed + 1, held_out), sentences, seed),
        *among_lookalikes(buried, sentences, lookalikes, seed),
        *logs(model, sizes, 100_000 * seed, held_out),
        *crowded_logs(model, 100 * seed, crowded, held_out),
    ]
    rng.shuffle(examples)
    return examples


def crowded_logs(model, seed, count, held_out=False):
    """In a log of 1,000 things, many names share a word. Each shortlist is thinned in four ways."""
    rng, examples = random.Random(seed), []
    for example in logs(model, [(12_000, 1000, 100)] * count, seed, held_out):
        for share in (0.1, 0.2, 0.4, 1):
            places = range(len(example["story"]))
            places = [n for n in places if n in example["supporting"] or rng.random() < share]
            places = places or [0]
            story = [example["story"][n] for n in places]
            supporting = [places.index(n) for n in example["supporting"]]
            task = "crowded-logs" if share > 0.3 else "thinned-logs"
            examples.append(example | {"story": story, "supporting": supporting, "task": task})
    return examples


def kept(path, make):
    """Makes something slow only once. The file is the script's own."""
    if not path.exists():
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def new_model(out, noise):
    def words():
        rng = random.Random(0)
        sample = event_world.stories(30_000, 0) + rng.sample(babi("train"), 20_000)
        for seed in range(100):
            story, questions = event_world.log(200, 20, 1, seed)
            sample.append(questions[0] | {"story": story, "supporting": range(len(story))})
        preprocessor = make_preprocessor(sample, noise)
        return preprocessor.get_config(), preprocessor.vectors

    config, vectors = kept(out / "words.pickle", words)
    preprocessor = keras_dmn.Preprocessor.from_config(config)
    preprocessor.vectors = vectors
    return Trainee(preprocessor, freeze_embeddings=True, **SETTINGS)


def calibration_of(model):
    """Fits the confidence on the written validation stories, and on as many simulated ones."""
    examples = written_stories("validation")
    examples += event_world.stories(len(examples), seed=6, held_out=True)
    answers = list(model.answer_all(examples))
    odds = special.logit(np.clip([[answer.confidence] for answer in answers], 1e-6, 1 - 1e-6))
    regression = LogisticRegression().fit(odds, list(map(is_right, answers, examples)))
    return [round(regression.coef_.item(), 3), round(regression.intercept_.item(), 3)]


def write_preset(trained, path):
    """Folds the word vectors' projection into their table, and rounds it so that it packs well."""
    preprocessor = keras_dmn.Preprocessor.from_config(trained.preprocessor.get_config())
    model = keras_dmn.LinkedDMN(preprocessor, **SETTINGS)
    for before, after in zip(trained.layers, model.layers, strict=True):
        weights = before.get_weights()
        if before.name == "embedding":
            table = np.asarray(before.project(before.embeddings))
            step = 2 ** np.floor(np.log2(table.std() / 8))
            weights = [np.round(table / step) * step + 0.0]
        after.set_weights(weights)
    calibrated = model.rebuilt(calibration=calibration_of(model))
    calibrated.set_weights(model.get_weights())
    calibrated.save(path)
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("novels", type=Path, help="a folder whose train/ has books as .txt files")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    out, seed = arguments.out, arguments.seed
    out.mkdir(exist_ok=True)
    history, weights = out / "history.jsonl", out / "last.weights.h5"

    *others, held_out = books(arguments.novels, "train")
    noise = [sentence for book in others for sentence in book]
    keras.utils.set_random_seed(seed)
    model = new_model(out, noise)
    model.optimizer.build(model.trainable_variables)
    history.touch()
    if history.read_text():
        model.load_weights(weights)

    def save(epoch, figures):
        model.save_weights(out / "next.weights.h5")
        (out / "next.weights.h5").replace(weights)
        with history.open("a") as file:
            print(json.dumps({"cpu_seconds": time.process_time()} | figures), file=file)
        model.stop_training = epoch + 1 in [stage.until for stage in STAGES]

    for number, stage in enumerate(STAGES):
        if (done := len(history.read_text().splitlines())) < stage.until:
            own_seed = 10 * number + seed + 1
            model.fit(
                examples_of(model, "train", noise, stage, 1, own_seed),
                validation_data=examples_of(model, "validation", held_out, stage, 0.008, own_seed),
                epochs=stage.decay_ends,
                initial_epoch=done,
                callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=save)],
                keep_best=False,
                verbose=2,
            )
    write_preset(model, out / "model.keras")


if __name__ == "__main__":
    main()
