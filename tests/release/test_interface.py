"""Each release's names, flags and signature may be added to, and nothing else."""

import argparse
import copy
from pathlib import Path

import pytest
import release.user_models  # noqa: F401  Registers the stored model's class.
import release_record as record

import keras_dmn


@pytest.fixture(params=record.RELEASES)
def released(request):
    return record.RELEASES[request.param]


def test_every_name_takes_the_calls_that_it_took(released):
    now, faults = record.describe_names(), []
    for name, was in released["names"].items():
        if name not in now:
            faults.append(f"{name} is gone")
        elif isinstance(was, str):
            faults += [f"{name} is no longer a {was}"] * (now[name] != was)
        else:
            faults += [f"{name}: {fault}" for fault in record.broken_parameters(was, now[name])]
    assert not faults


@pytest.mark.parametrize("part", ["attributes", "keys"])
def test_an_answer_has_all_that_it_had(released, part):
    assert set(released["answer"][part]) <= set(record.describe_answer()[part])


def test_every_command_takes_the_arguments_that_it_took(released):
    old, new = copy.deepcopy(released["commands"]), record.describe_commands()
    # The playground may open with a better preset.
    old["playground"]["argument 1"]["default"] = new["playground"]["argument 1"]["default"]
    assert not [
        f"{command}: {fault}"
        for command in old
        for fault in record.broken_arguments(old[command], new.get(command, {}))
    ]


def test_an_export_has_its_released_signature_and_no_other_kinds(tmp_path):
    stored = Path(__file__).parent / "stored" / "user-model-1.keras"
    keras_dmn.load_model(stored).export(tmp_path / "1")
    record.check_signature("plain", tmp_path / "1")
    with pytest.raises(AssertionError, match="The output tags is None"):
        record.check_signature("tagger", tmp_path / "1")
    with pytest.raises(AssertionError, match="The inputs are"):
        record.check_signature("tree", tmp_path / "1")


@pytest.mark.parametrize(
    "function, faults",
    [
        (lambda a, b=1, d=0, *, e=0, c=2, **options: 0, []),
        (lambda a=0, b=1, c=2, **kwargs: 0, []),
        (lambda a, b=1, **kwargs: 0, ["c is gone"]),
        (lambda a, b=1, *, c=2: 0, ["kwargs is gone"]),
        (lambda a, d=0, b=1, *, c=2, **kwargs: 0, ["b has moved"]),
        (lambda a, *, b=1, c=2, **kwargs: 0, ["b is now keyword_only"]),
        (lambda a, b=3, *, c=2, **kwargs: 0, ["b defaults to 3, not 1"]),
        (lambda a, b=1, *, c=2, d, **kwargs: 0, ["d is new and required"]),
    ],
)
def test_only_additions_to_parameters_pass(function, faults):
    old = record.describe_parameters(lambda a, b=1, *, c=2, **kwargs: 0)
    assert list(record.broken_parameters(old, record.describe_parameters(function))) == faults


@pytest.mark.parametrize(
    "flag, changes, faults",
    [
        ("--size", {"choices": [1, 2, 3], "action": "append"}, []),
        ("--other", {}, ["--size is gone"]),
        ("--size", {"choices": [1]}, ["--size has fewer choices"]),
        ("--size", {"default": 2}, ["--size defaults to 2, not None"]),
        ("--size", {"nargs": 2}, ["--size takes another number of values"]),
        ("--size", {"required": True}, ["--size is now required"]),
    ],
)
def test_only_additions_to_flags_pass(flag, changes, faults):
    def described(flag, **options):
        parser = argparse.ArgumentParser()
        parser.add_argument(flag, **{"choices": [1, 2]} | options)
        return record.describe_arguments(parser)

    assert list(record.broken_arguments(described("--size"), described(flag, **changes))) == faults
