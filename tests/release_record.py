"""Describes the public interface, and finds what it has lost since a release.

Each `release/release-N.json` is the description of a release. Never regenerate one: an addition
needs no entry, and anything else that differs from it breaks somebody's code.
"""

import argparse
import contextlib
import inspect
import json
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import keras_dmn
import keras_dmn_cli
import tfds_babi
from keras_dmn_cli.main import main

RELEASES = {
    path.stem: json.loads(path.read_text())
    for path in sorted((Path(__file__).parent / "release").glob("release-*.json"))
}

_MODEL_METHODS = ["fit", "evaluate", "predict", "answer", "answer_all", "compile", "save", "export"]
_MODEL_METHODS += ["read", "grown", "rebuilt", "batches"]
_MODELS = ["MemoryNetwork", "DMN", "DMNPlus", "TreeDMN", "LinkedDMN", "ProseDMN"]
_METHODS = {
    **dict.fromkeys(_MODELS, _MODEL_METHODS),
    **dict.fromkeys(["AnswerDecoder", "CopyDecoder", "TagDecoder"], ["score", "generate"]),
    "Preprocessor": ["from_data", "batches", "decode"],
    "Answer": ["to_dict", "plot"],
    "Story": ["answer", "extend"],
    "EpisodicMemory": ["episode_cell"],
}


def describe_names():
    """Returns the parameters of each public name and documented method, or an error's kind."""
    found = {}
    for module in (keras_dmn, keras_dmn.layers, keras_dmn_cli, tfds_babi):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.ismodule(value):
                found[path] = []
            elif inspect.isclass(value) and issubclass(value, Exception):
                found[path] = next(c.__name__ for c in value.__mro__ if c.__module__ == "builtins")
            else:
                found[path] = describe_parameters(value)
            for method in _METHODS.get(name, []):
                if hasattr(value, method):
                    found[f"{path}.{method}"] = describe_parameters(getattr(value, method))
    return found


def describe_parameters(function):
    """Returns `[name, kind, default]` for each parameter in order, with None for no default."""
    # A Keras layer's `__new__` takes anything, and would hide its `__init__`.
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    return [
        [p.name, p.kind.name.lower(), None if p.default is p.empty else repr(p.default)]
        for p in signature.parameters.values()
        if p.name != "self"
    ]


def broken_parameters(old, new):
    """Yields each reason why a call that suited `old` may not mean the same to `new`."""
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("var_"):
            if kind not in [kind for _, kind, _ in new]:
                yield f"{name} is gone"
        elif name not in now:
            yield f"{name} is gone"
        else:
            new_place, new_kind, new_default = now[name]
            if new_kind not in (kind, "positional_or_keyword"):
                yield f"{name} is now {new_kind}"
            elif kind != "keyword_only" and new_place != place:
                yield f"{name} has moved"
            if default not in (None, new_default):
                yield f"{name} defaults to {new_default}, not {default}"
    for name, kind, default in new:
        if default is None and not kind.startswith("var_") and name not in [p[0] for p in old]:
            yield f"{name} is new and required"


def describe_answer():
    answer = keras_dmn.Answer("NOUN", 1.0, ["barn"], np.ones((1, 1)), 0, 0, tags=["NOUN"])
    fields = [name for name in dir(answer) if not name.startswith("_")]
    return {"attributes": fields, "keys": sorted(answer.to_dict())}


def describe_commands():
    """Returns the arguments of `keras-dmn` and of each of its commands."""
    stop = mock.patch.object(
        argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit
    )
    with stop as parse_args, contextlib.suppress(SystemExit):
        main()
    parser = parse_args.call_args.args[0]
    (commands,) = (a.choices for a in parser._actions if a.nargs == argparse.PARSER)
    return {name: describe_arguments(p) for name, p in {"keras-dmn": parser, **commands}.items()}


def describe_arguments(parser):
    """Describes each flag under its spelling, and each positional argument under its place."""
    positional = [action for action in parser._actions if not action.option_strings]
    named = {f"argument {place}": action for place, action in enumerate(positional, 1)}
    named |= {flag: action for action in parser._actions for flag in action.option_strings}
    return {
        name: {
            "values": action.nargs,
            "required": action.required,
            "repeats": isinstance(action, argparse._AppendAction),
            "choices": action.choices and list(action.choices),
            # These all mean that nothing was given.
            "default": None if action.default in (argparse.SUPPRESS, []) else action.default,
        }
        for name, action in named.items()
    }


def broken_arguments(old, new):
    """Yields each reason why a command line that suited `old` may not mean the same to `new`."""
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield f"{name} is gone"
            continue
        if now["values"] != was["values"]:
            yield f"{name} takes another number of values"
        if now["default"] != was["default"]:
            yield f"{name} defaults to {now['default']}, not {was['default']}"
        if was["repeats"] and not now["repeats"]:
            yield f"{name} cannot be repeated"
        if now["choices"] and not (was["choices"] and set(was["choices"]) <= set(now["choices"])):
            yield f"{name} has fewer choices"
    for name, now in new.items():
        if now["required"] and not old.get(name, {}).get("required"):
            yield f"{name} is now required"


def describe_signature(path):
    """Returns the dtype and the rank of each input and output of the SavedModel at `path`."""
    # Reading the description is much quicker than loading the graph.
    saved = SavedModel.FromString(Path(path, "saved_model.pb").read_bytes())
    signature = saved.meta_graphs[0].signature_def["serving_default"]
    return {
        side: {
            name: [tf.as_dtype(tensor.dtype).name, tf.TensorShape(tensor.tensor_shape).rank]
            for name, tensor in sorted(getattr(signature, side).items())
        }
        for side in ("inputs", "outputs")
    }


def check_signature(kind, path):
    """Asserts that a SavedModel suits the released clients of a "plain", "tagger" or "tree" one."""
    new = describe_signature(path)
    for old in (release["signatures"][kind] for release in RELEASES.values()):
        # A client has to send every input, so only outputs may be added.
        inputs = new["inputs"]
        assert inputs == old["inputs"], f"The inputs are {inputs}, not {old['inputs']}."
        for name, was in old["outputs"].items():
            now = new["outputs"].get(name)
            assert now == was, f"The output {name} is {now}, not {was}."
