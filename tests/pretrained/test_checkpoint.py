import json
import logging
import shutil
import sys
from types import SimpleNamespace

import huggingface_hub.constants
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tiny_reader import write_tiny_reader

from keras_dmn.errors import ModelError
from keras_dmn.pretrained import find_reader

COMMIT = "ab" * 20


@pytest.fixture
def folder(tmp_path):
    return write_tiny_reader(tmp_path / "reader")


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path, folder):
    """Stands in for the hub, which offers `folder` under any name, and records the requests."""
    (folder / "tokenizer_config.json").write_text("{}")
    state = SimpleNamespace(requests=[], online=True)
    snapshot = tmp_path / "cache" / "models--some--reader" / "snapshots" / COMMIT

    def request(file):
        assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
        state.requests.append(file)
        if not state.online:
            raise ConnectionError("no route")
        if not (folder / file).exists():
            error = OSError("not found")
            error.response = SimpleNamespace(status_code=404)
            raise error
        return SimpleNamespace(size=326e6)

    def download(name, file, revision):
        request(file)
        snapshot.mkdir(parents=True, exist_ok=True)
        return shutil.copy(folder / file, snapshot)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(
        huggingface_hub, "get_hf_file_metadata", lambda url: request(url.split("/")[-1])
    )
    return state


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def rewrite(folder, change):
    path = folder / "model.safetensors"
    save_file(change(load_file(path)), path)


def drop(folder, part):
    rewrite(folder, lambda weights: {k: v for k, v in weights.items() if part not in k})


def truncate(path):
    path.write_bytes(path.read_bytes()[:-9])


def test_a_download_is_announced_and_a_cached_commit_needs_no_request(hub, caplog):
    with caplog.at_level(logging.INFO, "keras_dmn"):
        first = find_reader("some/reader")
        hub.requests.clear()
        find_reader("some/reader", first.revision)
    assert (first.name, first.revision, hub.requests) == ("some/reader", COMMIT, [])
    assert caplog.text.count("some/reader (326 MB)") == 1


def test_the_fingerprint_follows_the_weights_and_not_their_place(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    local = find_reader("reader")
    assert (local.name, local.revision) == (str(folder.resolve()), None)
    assert local.fingerprint == find_reader("some/reader").fingerprint
    assert local.fingerprint != find_reader(write_tiny_reader("other", seed=1)).fingerprint


def test_offline_the_error_says_how_to_name_a_folder(hub):
    hub.online = False
    with pytest.raises(ModelError, match="--reader FOLDER.*reader=FOLDER.*no route"):
        find_reader("some/reader")


def test_a_wrong_model_is_refused_before_its_weights_are_fetched(hub, folder):
    configure(folder, architectures=["RobertaForMaskedLM"])
    with pytest.raises(ModelError, match="no question-answering head"):
        find_reader("some/reader")
    assert hub.requests == ["config.json"]


@pytest.mark.parametrize(
    "name", ["./gone", "/gone/reader", "~/gone", "a/b/c", "gone/", r"C:\r", ""]
)
def test_a_missing_folder_is_not_looked_up(hub, name):
    with pytest.raises(ModelError, match="does not exist"):
        find_reader(name)
    assert not hub.requests


@pytest.mark.parametrize("from_hub", [False, True])
@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda f: (f / "model.safetensors").unlink(), "has no model.safetensors"),
        (lambda f: (f / "config.json").unlink(), "has no config.json|offers no such model"),
        (lambda f: (f / "tokenizer.json").unlink(), "has no tokenizer"),
        (lambda f: truncate(f / "model.safetensors"), "model.safetensors is damaged"),
        (lambda f: truncate(f / "config.json"), "config.json is damaged"),
        (lambda f: truncate(f / "tokenizer.json"), "tokenizer.json is damaged"),
        (lambda f: configure(f, model_type="t5"), "model type 't5'"),
        (lambda f: configure(f, hidden_size="wide"), "config.json is damaged"),
        (lambda f: configure(f, intermediate_size=7), "dense.weight has the shape"),
        (lambda f: configure(f, vocab_size=7), "more subwords than"),
        (lambda f: drop(f, "qa_outputs"), "no question-answering head"),
        (lambda f: drop(f, "layer.1."), "it lacks 'roberta.encoder.layer.1"),
    ],
)
def test_an_unusable_reader_is_explained(folder, spoil, message, from_hub):
    spoil(folder)
    with pytest.raises(ModelError, match=message):
        checkpoint = find_reader("some/reader" if from_hub else folder)
        checkpoint.tokenizer()
        checkpoint.layer()


@pytest.mark.parametrize("package", ["safetensors", "huggingface_hub"])
def test_a_missing_package_names_the_extra(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModelError, match=rf"{package}.*\[prose\]"):
        find_reader("some/reader")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_and_early_names_are_read(folder, dtype):
    expected = find_reader(folder).layer(0).get_weights()

    def early(key):
        return key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    rewrite(folder, lambda weights: {early(k): v.astype(dtype) for k, v in weights.items()})
    for found, wanted in zip(find_reader(folder).layer(0).get_weights(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.02)


@pytest.mark.parametrize("kind", ["roberta", "bert"])
def test_the_older_tokenizer_files_give_the_same_ids(kind, tmp_path):
    folder, texts = write_tiny_reader(tmp_path / kind, kind), ["Anna went to the café."]
    expected = find_reader(folder).tokenizer()(texts).ids.to_list()
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    (folder / "tokenizer.json").unlink()
    if kind == "roberta":
        (folder / "vocab.json").write_text(json.dumps(model["vocab"]))
        (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *model["merges"]]), "utf-8")
    else:
        (folder / "vocab.txt").write_text("\n".join(model["vocab"]) + "\n", "utf-8")
    assert find_reader(folder).tokenizer()(texts).ids.to_list() == expected


def test_the_settings_win_over_the_description(tmp_path):
    folder = write_tiny_reader(tmp_path / "bert", "bert")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    upper, lower = find_reader(folder).tokenizer()(["A", "a"]).ids.to_list()
    assert upper != lower
