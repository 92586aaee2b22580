"""The commands. Each takes the parsed arguments and yields the lines of its result."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import keras_dmn
from keras_dmn.data import simulator
from keras_dmn.data.loading import is_tfds_name, load_joined
from keras_dmn.training import run
from keras_dmn.training.evaluation import score_by_task
from keras_dmn.training.run_folder import RunFolder
from keras_dmn_cli.printing import json_line, note, printable, score_table
from keras_dmn_cli.progress import Progress

_MODEL_OPTIONS = ("units", "passes", "max_sentences")


def train(arguments: Namespace) -> Iterator[str]:
    settings = run.RunSettings(
        model=arguments.model,
        data=arguments.data,
        validation=arguments.validation,
        seed=arguments.seed,
        epochs=arguments.epochs,
        patience=arguments.patience,
        batch_size=arguments.batch_size,
        learning_rate=arguments.learning_rate,
        model_options={k: v for k, v in vars(arguments).items() if k in _MODEL_OPTIONS},
    )
    folder = RunFolder(Path(arguments.out).expanduser())
    note(f"Reading {', '.join(arguments.data) or 'the built-in stories'}.")
    try:
        run.train(settings, folder, arguments.overwrite, [Progress(folder)])
    except KeyboardInterrupt:
        if folder.epochs:
            note(f"{folder.model_path} has the best model so far. Repeat the command to go on.")
        raise
    best = folder.best_epoch
    yield printable(
        f"Saved {folder.model_path} from epoch {best['epoch']}, "
        f"with a validation accuracy of {best['val_accuracy']:.2%}."
    )
    if not arguments.data:
        model = keras_dmn.load_model(folder.model_path)
        yield f"Story: {simulator.DEMO_STORY}"
        yield f"Question: {simulator.DEMO_QUESTION}"
        yield f"Answer: {model.answer(simulator.DEMO_STORY, simulator.DEMO_QUESTION)}"


def evaluate(arguments: Namespace) -> Iterator[str]:
    model = keras_dmn.load_model(arguments.model)
    scores = score_by_task(model, load_joined(arguments.data, arguments.split))
    yield from [json_line(scores)] if arguments.json else score_table(scores)


def ask(arguments: Namespace) -> Iterator[str]:
    answer = keras_dmn.load_model(arguments.model).answer(arguments.story, arguments.question)
    if arguments.json:
        yield json_line(answer.to_dict())
        return
    if answer.dropped_sentences:
        note(
            f"The model read only the last {len(answer.sentences)} of the story's "
            f"{len(answer.sentences) + answer.dropped_sentences} sentences."
        )
    if answer.unknown_words:
        note(f"Words that the model has not been trained on: {answer.unknown_words}.")
    yield printable(answer.text)


def predict(arguments: Namespace) -> Iterator[str]:
    model = keras_dmn.load_model(arguments.model)
    split = arguments.split if is_tfds_name(arguments.data) else None
    for answer in model.answer_all(keras_dmn.load(arguments.data, split)):
        yield json_line(answer.to_dict())
