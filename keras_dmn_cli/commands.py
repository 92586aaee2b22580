"""The commands. Each takes the parsed arguments and yields the lines of its result."""

import contextlib
import dataclasses
import functools
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

import keras_dmn
from keras_dmn.data import simulator
from keras_dmn.data.loading import load_joined
from keras_dmn.data.readers.packing import opened
from keras_dmn.data.readers.source import ReadOptions
from keras_dmn.data.readers.story_file import read_story
from keras_dmn.explain.figures import picture_path
from keras_dmn.explain.terminal import answer_lines, attention_lines
from keras_dmn.explain.text import printable
from keras_dmn.files import typed_path
from keras_dmn.models.loading import model_path
from keras_dmn.playground.server import Playground
from keras_dmn.runs import run
from keras_dmn.runs.error_report import error_writer
from keras_dmn.runs.evaluation import score_by_task
from keras_dmn.runs.run_folder import RunFolder
from keras_dmn.runs.run_settings import RunSettings
from keras_dmn.runs.work_folder import WorkFolder
from keras_dmn.text import graphs
from keras_dmn.training import hardware
from keras_dmn_cli import environment, progress
from keras_dmn_cli.arguments import MODEL_OPTIONS
from keras_dmn_cli.conversation import converse
from keras_dmn_cli.printing import json_line, note, score_table, terminal_style, trial_table
from keras_dmn_cli.workload import runs_reader

# Up to four answers about so much text in all take less time than tracing would.
_UNTRACED_CHARACTERS = 2000


def train(arguments: Namespace) -> Iterator[str]:
    if not hardware.is_chief(hardware.strategy()):
        with tempfile.TemporaryDirectory() as scratch:
            _train(arguments, RunFolder(Path(scratch)))
        return
    folder = RunFolder(typed_path(arguments.out))
    with _saying_how_to_go_on(folder, arguments.overwrite):
        _train(arguments, folder)
    best = folder.best_epoch
    yield printable(
        f"Saved {folder.model_path} from epoch {best['epoch']}, "
        f"with a validation accuracy of {best['val_accuracy']:.2%}."
    )
    if not arguments.data:
        model = keras_dmn.load_model(folder.model_path)
        answer = model.answer(simulator.DEMO_STORY, simulator.DEMO_QUESTION)
        yield from attention_lines(answer, *terminal_style())
        yield f"Question: {answer.question}"
        yield f"Answer: {answer}"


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
    folder = SearchFolder(typed_path(arguments.out))
    search = Search(
        dataclasses.replace(settings, precision=precision),
        folder,
        arguments.method,
        arguments.max_trials,
        arguments.tensorboard,
        functools.partial(environment.tune_process, runs_reader(arguments)),
        on_trial=lambda number, values: progress.show_trial(number, arguments.max_trials, values),
        on_epoch=progress.show_trial_epoch,
    )
    data = ", ".join(arguments.data)
    note("Asking the chief for trials." if is_worker() else f"Reading {data}.")
    with _saying_how_to_go_on(folder, arguments.overwrite):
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
def _saying_how_to_go_on(folder: WorkFolder, overwrite: bool) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if folder.model_path.is_file() and not folder.holds_earlier_work:
            repeat = "Repeat the command" + " without --overwrite" * overwrite
            note(f"{folder.model_path} has the best model so far. {repeat} to go on.")
        raise


def export(arguments: Namespace) -> Iterator[str]:
    from keras_dmn.serving.export import export_next_version

    answerer = _load_model(arguments).answerer()
    yield printable(str(export_next_version(answerer, typed_path(arguments.folder))))


def evaluate(arguments: Namespace) -> Iterator[str]:
    model = _load_model(arguments)
    examples = load_joined(arguments.data, arguments.split, _read_options(arguments, model))
    if arguments.errors:
        _refuse_to_replace(arguments.errors, [*arguments.data, model_path(arguments.model)])
        with error_writer(arguments.errors) as write:
            scores = score_by_task(model, examples, write)
    else:
        scores = score_by_task(model, examples)
    yield from [json_line(scores)] if arguments.json else score_table(scores)


def _refuse_to_replace(output: Path, inputs: list[str | Path]) -> None:
    if output.resolve() in [typed_path(path).resolve() for path in inputs]:
        raise keras_dmn.DataError(f"{output} is being read. Name another file for --errors.")


def ask(arguments: Namespace) -> Iterator[str]:
    plot, questions = arguments.plot and picture_path(arguments.plot), arguments.question
    text = _story_text(arguments)
    if questions and text is None:
        raise keras_dmn.DataError(
            "a question needs a story. Give one with --story or --story-file."
        )
    if plot and len(questions or ()) > 1:
        raise keras_dmn.DataError("--plot draws one answer. Give one --question with it.")
    model = _load_model(arguments)
    if questions or (text and model.make_encoder().question):
        answers = _answers(model, text or "", questions or [None])
    elif arguments.story_file == "-":
        raise keras_dmn.DataError("standard input holds the story, so give --question.")
    else:
        answers = converse(model, text)
    for number, answer in enumerate(answers):
        if arguments.json:
            yield json_line(answer.to_dict())
        else:
            yield from [""] * bool(number and questions)
            yield from answer_lines(answer, *terminal_style(), arguments.unfold)
        if plot:
            answer.plot(plot)


def _answers(
    model: keras_dmn.MemoryNetwork, text: str, questions: list[str | None]
) -> Iterator[keras_dmn.Answer]:
    is_little = len(questions) * max(len(text), _UNTRACED_CHARACTERS / 4) <= _UNTRACED_CHARACTERS
    with graphs.untraced() if is_little else contextlib.nullcontext():
        yield from map(model.read(text).answer, questions)


def _story_text(arguments: Namespace) -> str | None:
    if arguments.story_file is None:
        return arguments.story
    options = ReadOptions(encoding=arguments.encoding)
    if arguments.story_file == "-":
        return read_story(sys.stdin.buffer, "standard input", options)
    with opened(typed_path(arguments.story_file)) as file:
        return read_story(file, arguments.story_file, options)


def playground(arguments: Namespace) -> Iterator[str]:
    with Playground(_load_model(arguments), arguments.port, arguments.model) as server:
        note("Open this address in a browser. Ctrl-C ends.")
        yield server.url
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


def curves(arguments: Namespace) -> Iterator[str]:
    keras_dmn.plot_history(arguments.run, arguments.file)
    yield printable(str(arguments.file))


def predict(arguments: Namespace) -> Iterator[str]:
    model = _load_model(arguments)
    options = _read_options(arguments, model)
    examples = load_joined([arguments.data], arguments.split, options, require_answers=False)
    for answer in model.answer_all(examples):
        yield json_line(answer.to_dict())


def _load_model(arguments: Namespace) -> keras_dmn.MemoryNetwork:
    given = vars(arguments)
    model = keras_dmn.load_model(
        arguments.model, **{k: given[k] for k in given.keys() & {"reader", "max_sentences"}}
    )
    if given.get("parser"):
        model.parser = arguments.parser
    return model


def _read_options(arguments: Namespace, model: keras_dmn.MemoryNetwork) -> ReadOptions:
    """Reads files as the model's training data was read, unless told otherwise."""
    return ReadOptions(
        arguments.columns,
        arguments.question or model.make_encoder().question,
        arguments.encoding,
        arguments.classes or getattr(model.preprocessor, "classes", None),
        arguments.format,
    )
