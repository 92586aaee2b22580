"""Tries the ways in which open implementations of DMN+ differ from ours, on validation data only.

A trial trains with the paper's recipe for a fixed number of epochs, and adds a line to
benchmarks/records/differences.jsonl. TRIAL is "none", or names of differences joined with "+".
"""

import argparse
import json
import time
from pathlib import Path
from unittest import mock

from keras_dmn_cli import environment

environment.tune_process()

import keras  # noqa: E402  The environment has to come first.
import numpy as np  # noqa: E402
from keras import ops  # noqa: E402

import keras_dmn  # noqa: E402
from keras_dmn import layers  # noqa: E402
from keras_dmn.preprocessing.id_examples import IdExamples  # noqa: E402

UNITS, PASSES, DROPOUT = 80, 3, 0.1
DIFFERENCES = {
    "positions": "position weights with a mean of 1, which are twice the paper's",
    "dropout": "dropout after the fusion and not before it, and none on the question",
    "gates": "Xavier weights for each gate by itself, and gate biases of 1",
    "untied": "each pass has its own weights for the attention",
    "shuffled": "batches that mix stories of all lengths",
}


class UntiedMemory(layers.EpisodicMemory):
    def build(self, facts_shape, question_shape):
        super().build(facts_shape, question_shape)
        self.from_question.trainable = self.from_memory.trainable = self.score.trainable = False
        self.scorers = [
            keras.Sequential(
                [
                    keras.Input((4 * UNITS,)),
                    keras.layers.Dense(UNITS, "tanh", kernel_regularizer=self.kernel_regularizer),
                    keras.layers.Dense(1, kernel_regularizer=self.kernel_regularizer),
                ]
            )
            for _ in range(self.passes)
        ]

    def call(self, facts, question, mask=None):
        memory, attention, read = question, [], self._reader(facts)
        for number, scorer in enumerate(self.scorers):
            features = ops.concatenate([self._compare(facts, v) for v in (question, memory)], -1)
            scores = ops.reshape(scorer(ops.reshape(features, (-1, 4 * UNITS))), ops.shape(mask))
            attention.append(ops.softmax(ops.where(mask, scores, -1e4)))
            memory = self._remember(number, memory, read(attention[-1][..., None]), question)
        return memory, ops.stack(attention, 1)


class Variant(keras_dmn.MemoryNetwork):
    def __init__(self, preprocessor, differences, l2):
        penalty, drop = keras.regularizers.L2(l2), keras.layers.Dropout(DROPOUT)
        embed = layers.WordEmbedding(preprocessor.vocabulary_size, UNITS, penalty)
        fuse = layers.InputFusion(UNITS, penalty)
        kind = UntiedMemory if "untied" in differences else layers.EpisodicMemory
        remember = kind(UNITS, PASSES, kernel_regularizer=penalty)
        decode = layers.AnswerDecoder(preprocessor.answer_words + 1, 1, penalty, name="decoder")

        inputs = keras_dmn.batch_inputs()
        is_fact = ops.any(inputs["story"] > 0, axis=-1)
        distinct, places = layers.DistinctSentences()(inputs["story"])
        sentences = ops.squeeze(layers.PositionalEncoding()(embed(distinct), mask=distinct > 0), 0)
        sentences = ops.take(sentences * (1 + ("positions" in differences)), places, axis=0)
        asked = inputs["question"]
        question = last_question = layers.WordGRU(UNITS, penalty)(embed(asked), mask=asked > 0)
        if "dropout" in differences:
            facts = drop(fuse(sentences, mask=is_fact))
        else:
            facts, last_question = fuse(drop(sentences), mask=is_fact), drop(question)
        memory, attention = remember(facts, question, mask=is_fact)
        super().__init__(
            inputs=inputs,
            attention=attention,
            state=decode(drop(memory), last_question),
            preprocessor=preprocessor,
            max_sentences=70,
        )
        if "gates" in differences:
            draw_gates_apart(self.weights)


def draw_gates_apart(weights):
    """A GRU's weights hold its gates side by side, and its candidate last."""
    for weight in weights:
        if (parts := weight.shape[-1] // UNITS) < 2:
            continue
        if weight.name == "bias":
            # Our update gate is the share that changes, where theirs is the share that is kept.
            weight.assign(np.repeat([1, -1][: parts - 1] + [0], UNITS))
        else:
            weight.assign(weight * ((1 + parts) / 2) ** 0.5)


def shuffled_groups(examples, rows, batch_size, rng=None):
    rows = rng.permutation(rows) if rng else rows
    return np.split(rows, range(batch_size, len(rows), batch_size))


def run_trial(task, differences, l2, seed, epochs):
    train, validation = (
        keras_dmn.load(f"babi/en-10k_qa{task}", split) for split in ("train", "validation")
    )
    keras.utils.set_random_seed(seed)
    model, start = (
        Variant(keras_dmn.Preprocessor.from_data(train), differences, l2),
        time.process_time(),
    )
    group = shuffled_groups if "shuffled" in differences else IdExamples.group
    with mock.patch.object(IdExamples, "group", group):
        logs = model.fit(train, validation_data=validation, epochs=epochs, verbose=0).history
    errors = np.round(100 - 100 * np.array(logs["val_accuracy"]), 1)
    by_loss = int(np.argmin(np.subtract(logs["val_loss"], logs["penalty"])))
    return {
        "error_by_loss": float(errors[by_loss]),
        "epoch_by_loss": by_loss + 1,
        "error_by_accuracy": float(errors.min()),
        "epoch_by_accuracy": int(errors.argmin()) + 1,
        "last_errors": round(float(errors[-5:].mean()), 1),
        "training_error": round(100 - 100 * logs["accuracy"][-1], 1),
        "cpu_seconds": round(time.process_time() - start),
    }


def main():
    epilog = "; ".join(f"{name}: {meaning}" for name, meaning in DIFFERENCES.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog)
    add = parser.add_argument
    add("task", type=int)
    add("trials", metavar="TRIAL", nargs="+")
    add("--l2", type=float, default=1e-5)
    add("--seed", type=int, default=0)
    add("--epochs", type=int, default=40)
    add("--records", type=Path, default=Path(__file__).parent / "records", help="their folder")
    arguments = parser.parse_args()
    settings = {name: getattr(arguments, name) for name in ("task", "l2", "seed", "epochs")}
    for trial in arguments.trials:
        if unknown := set(trial.split("+")) - {*DIFFERENCES, "none"}:
            parser.error(f"there is no difference called {unknown.pop()}")
        record = settings | {"trial": trial} | run_trial(differences=trial.split("+"), **settings)
        with (arguments.records / "differences.jsonl").open("a") as file:
            print(json.dumps(record), file=file)
        print(record, flush=True)


if __name__ == "__main__":
    main()
