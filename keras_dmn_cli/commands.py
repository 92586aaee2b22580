"""The commands. Each takes the parsed arguments and yields the lines of its result."""

import contextlib
import dataclasses
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

import keras_dmn
from keras_dmn.data import simulator
from keras_dmn.data.loading import is_tfds_name, load_joined
from keras_dmn.training import hardware, run
from keras_dmn.training.evaluation import score_by_task
from keras_dmn.training.run_folder import RunFolder
from keras_dmn.training.run_settings import RunSettings
from keras_dmn_cli import environment, progress
from keras_dmn_cli.arguments import MODEL_OPTIONS
from keras_dmn_cli.printing import json_line, note, printable, score_table, trial_table


def train(arguments: Namespace) -> Iterator[str]:
    if not hardware.is_chief(hardware.strategy()):
        with tempfile.TemporaryDirectory() as scratch:
            _train(arguments, RunFolder(Path(scratch)))
        return
    folder = RunFolder(Path(arguments.out).expanduser())
    with _saying_how_to_go_on(folder.model_path):
        _train(arguments, folder)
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


def _train(arguments: Namespace, folder: RunFolder) -> None:
    note(f"Reading {', '.join(arguments.data) or 'the built-in stories'}.")
    callbacks = [progress.Progress(folder)]
    run.train(_settings(arguments), folder, arguments.overwrite, callbacks, arguments.tensorboard)


def tune(arguments: Namespace) -> Iterator[str]:
    from keras_dmn.tuning.search import Search, is_worker
    from keras_dmn.tuning.search_folder import SearchFolder

    settings = _settings(arguments)
    precision = settings.precision or hardware.default_precision()
    if tf.config.get_visible_devices("GPU"):
        tf.config.set_visible_devices([], "GPU")  # The trials' own processes need its memory.
    folder = SearchFolder(Path(arguments.out).expanduser())
    search = Search(
        dataclasses.replace(settings, precision=precision),
        folder,
        arguments.method,
        arguments.max_trials,
        arguments.tensorboard,
        environment.tune_for_small_models,
        on_trial=lambda number, values: progress.show_trial(number, arguments.max_trials, values),
        on_epoch=progress.show_trial_epoch,
    )
    data = ", ".join(arguments.data)
    note("Asking the chief for trials." if is_worker() else f"Reading {data}.")
    with _saying_how_to_go_on(folder.model_path):
        search.run(arguments.overwrite)
    if not is_worker() and (best := folder.best_finished()):
        yield from trial_table(folder.trials())
        yield printable(
            f"Saved {folder.model_path} from trial {best.number}, "
            f"with a validation accuracy of {best.accuracy:.2%}."
        )


def _settings(arguments: Namespace) -> RunSettings:
    given = vars(arguments)
    names = {field.name for field in dataclasses.fields(RunSettings)} & given.keys()
    options = {name: given[name] for name in MODEL_OPTIONS if name in given}
    return RunSettings(**{name: given[name] for name in names}, model_options=options)


@contextlib.contextmanager
def _saying_how_to_go_on(model_path: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if model_path.is_file():
            note(f"{model_path} has the best model so far. Repeat the command to go on.")
        raise


def export(arguments: Namespace) -> Iterator[str]:
    from keras_dmn.serving.export import export_next_version

    model = keras_dmn.load_model(arguments.model)
    yield printable(str(export_next_version(model, Path(arguments.folder).expanduser())))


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
