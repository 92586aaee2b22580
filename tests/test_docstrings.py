"""Every public name has a docstring as on keras.io, and every example in one runs by itself."""

import dataclasses
import inspect
import re
import textwrap

import pytest

import keras_dmn

# Keras calls these, also on a class that is none of its own.
SAVING_HOOKS = {"get_config", "from_config"}

NAMES = {
    name: getattr(module, name)
    for module in (keras_dmn, keras_dmn.layers)
    for name in module.__all__
}
LAYERS = keras_dmn.layers.__all__


def is_ours(owner):
    return owner.__module__.startswith("keras_dmn.")


def is_error(value):
    return inspect.isclass(value) and issubclass(value, Exception)


def public_methods():
    """Yields each public method that we wrote, and whether it overrides a base class's."""
    for public in filter(inspect.isclass, NAMES.values()):
        for owner in filter(is_ours, public.__mro__):
            foreign = [
                c for c in owner.__mro__[1:] if not is_ours(c) or c is keras_dmn.MemoryNetwork
            ]
            for name in vars(owner):
                if not name.startswith("_") and inspect.isroutine(method := getattr(owner, name)):
                    overrides = name in SAVING_HOOKS or any(hasattr(c, name) for c in foreign)
                    yield f"{owner.__name__}.{name}", method, overrides


def docstring(value):
    # `inspect.getdoc` would fall back on a base class's.
    return inspect.cleandoc(value.__doc__ or "")


def section(value, title):
    """Returns the indented lines under a heading such as "Args:", or "" if it is missing."""
    found = re.search(rf"^{title}:\n((?: +.*\n?|\n)+)", docstring(value), re.MULTILINE)
    return found[1].rstrip() if found else ""


def examples(value):
    blocks = re.findall(r"```python\n(.*?)^ *```", docstring(value), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in blocks]


def arguments(function):
    """Returns the names of the parameters, without those that are only handed on."""
    return [
        p.name
        for p in inspect.signature(function).parameters.values()
        if p.name != "self" and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def own_arguments(value):
    if not inspect.isclass(value):
        return arguments(value)
    return arguments(value.__init__) if is_ours(value.__init__) else []


METHODS = list(public_methods())
CALLABLES = {name: v for name, v in NAMES.items() if callable(v) and not is_error(v)}
DESCRIBED = CALLABLES | {name: method for name, method, overrides in METHODS if not overrides}
EXAMPLES = {
    f"{name}-{number}": code
    for name, value in (NAMES | {name: method for name, method, _ in METHODS}).items()
    for number, code in enumerate(examples(value), 1)
}


@pytest.mark.parametrize("name", NAMES | DESCRIBED)
def test_a_docstring_has_its_parts(name):
    value = (NAMES | DESCRIBED)[name]
    assert docstring(value), "There is no docstring."
    if name not in DESCRIBED:
        return
    if own_arguments(value):
        title = "(?:Args|Attributes)" if dataclasses.is_dataclass(value) else "Args"
        assert section(value, title), "It takes arguments, and has no Args."
    if not inspect.isclass(value):
        returns = inspect.signature(value).return_annotation not in (None, "None")
        assert not returns or section(value, "(?:Returns|Yields)"), "It has no Returns or Yields."
    if name in CALLABLES:
        assert examples(value), "It has no fenced example."


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_describes_each_argument_and_its_result(name):
    layer = NAMES[name]
    for title, names in [("Args", own_arguments(layer)), ("Call arguments", arguments(layer.call))]:
        assert re.findall(r"^    (\w+): ", section(layer, title), re.MULTILINE) == names
    assert section(layer, "Returns")


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_by_itself(name, tmp_path, monkeypatch, eager):
    monkeypatch.chdir(tmp_path)
    exec(compile(EXAMPLES[name], f"<example {name}>", "exec"), {"__name__": "__main__"})
