import functools
import hashlib
import http.server
import shutil
import tarfile
import threading
from pathlib import Path

import pytest
import tensorflow_datasets as tfds
from helpers import babi_archive, babi_text, plain
from tensorflow_datasets import testing

from tfds_babi import Babi, BabiError, archive


class TestWithTfdsOwnChecks(testing.DatasetBuilderTestCase):
    DATASET_CLASS = Babi
    EXAMPLE_DIR = Path(__file__).parents[2] / "tfds_babi" / "dummy_data"  # Not in the wheel.
    BUILDER_CONFIG_NAMES_TO_TEST = ["en_qa1"]
    SPLITS = {"train": 8, "validation": 2, "test": 1}


@pytest.fixture
def load(tmp_path):
    return lambda name, split: plain(tfds.load(name, split=split, data_dir=tmp_path / "tfds"))


@pytest.fixture
def local_archive(write, monkeypatch):
    path = write("babi.tar.gz", babi_archive())
    monkeypatch.setenv("BABI_PATH", str(path))
    return path


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path` on loopback, and points the builder at babi.tar.gz there."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, content = f"http://127.0.0.1:{server.server_port}/babi.tar.gz", babi_archive()
        checksum = tfds.download.checksums.UrlInfo(
            tfds.core.utils.Size(len(content)), hashlib.sha256(content).hexdigest(), "babi.tar.gz"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(archive, "URL", url)
        monkeypatch.setattr(Babi, "url_infos", {url: checksum})
        yield content
        server.shutdown()


def test_every_folder_has_every_task_and_all():
    assert len(Babi.builder_configs) == 6 * 21
    assert {"en_qa1", "hn-10k_qa20", "shuffled-10k_all"} <= set(Babi.builder_configs)


def test_the_download_has_a_checksum():
    assert Babi.url_infos[archive.URL].size == 11_745_123


def test_the_folder_and_task_asked_for_are_the_ones_read(local_archive, load):
    assert {e["answer"] for e in load("babi/en-10k_qa1", "train")} == {"en-10k-1-train"}
    assert {e["answer"] for e in load("babi/en_qa1", "test")} == {"en-1-test"}


def test_validation_is_the_last_tenth_in_whole_stories(local_archive, load):
    train, validation = load("babi/en-10k_qa2", "train"), load("babi/en-10k_qa2", "validation")
    assert len(train) == 36
    assert [e["story"][0].split()[0] for e in validation] == ["Ada18", "Ada18", "Ada19", "Ada19"]
    assert validation[-1] == {
        "story": ["Ada19 ran to the en-10k-2-train.", "Ada19 took the key."],
        "question": "Where is the key?",
        "answer": "en-10k-2-train",
        "supporting": [1, 0],
        "task": "qa2",
    }


def test_all_has_each_task_in_each_split(local_archive, load):
    tasks = [e["task"] for e in load("babi/en_all", "validation")]
    assert tasks == [f"qa{n}" for n in range(1, 21) for _ in range(2)]


@pytest.mark.parametrize("inside", [".", "tasks_1-20_v1-2", "tasks_1-20_v1-2/en"])
def test_babi_path_may_be_an_unpacked_folder(local_archive, tmp_path, monkeypatch, load, inside):
    with tarfile.open(local_archive) as packed:
        packed.extractall(tmp_path / "unpacked", filter="data")
    monkeypatch.setenv("BABI_PATH", str(tmp_path / "unpacked" / inside))
    assert len(load("babi/en_qa3", "test")) == 20


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-8] + bytes(8),
        lambda data: b"<html>",
    ],
    ids=["cut off", "wrong checksum", "another kind of file"],
)
def test_a_damaged_archive_is_named(local_archive, load, damage):
    local_archive.write_bytes(damage(local_archive.read_bytes()))
    with pytest.raises(BabiError, match="babi.tar.gz is damaged"):
        load("babi/en_qa1", "train")


def test_a_changed_babi_path_is_prepared_again_and_a_bad_one_loses_nothing(
    local_archive, tmp_path, monkeypatch, load
):
    def answers():
        return {example["answer"] for example in load("babi/en_qa1", "test")}

    assert answers() == {"en-1-test"}
    (folder := tmp_path / "own" / "en").mkdir(parents=True)
    for part in ("train", "test"):
        (folder / f"qa1_a_{part}.txt").write_text(babi_text(12, "barn"))
    monkeypatch.setenv("BABI_PATH", str(folder))
    assert answers() == {"barn"} and len(load("babi/en_qa1", "test")) == 24
    assert Babi(config="en_qa1", data_dir=tmp_path / "tfds").is_prepared()

    (folder / "qa1_a_test.txt").write_text("Not bAbI")
    with pytest.raises(BabiError, match="line 1"):
        answers()
    shutil.rmtree(folder)
    assert answers() == {"barn"}
    monkeypatch.setenv("BABI_PATH", "typo")
    with pytest.raises(BabiError, match="BABI_PATH names typo"):
        answers()


def test_tfds_gives_supervised_pairs_from_shuffled_files_also_of_older_data(tmp_path):
    stored = Path(__file__).parents[1] / "release" / "stored" / "tfds-1"
    options = {"split": "train", "data_dir": shutil.copytree(stored, tmp_path / "tfds")}
    pairs = tfds.load("babi/en_qa1", as_supervised=True, shuffle_files=True, **options)
    assert pairs.element_spec[0].keys() == {"story", "question"}
    expected = [example["answer"] for example in plain(tfds.load("babi/en_qa1", **options))]
    assert [answer.decode() for _, answer in pairs.as_numpy_iterator()] == expected


def test_a_missing_folder_is_named(local_archive, load):
    with pytest.raises(BabiError, match="has no file hn/qa1_"):
        load("babi/hn_qa1", "train")


def test_a_wrong_babi_path_is_named(monkeypatch, load):
    monkeypatch.setenv("BABI_PATH", "nowhere.tar.gz")
    with pytest.raises(BabiError, match="BABI_PATH names nowhere.tar.gz"):
        load("babi/en_qa1", "train")


def test_it_downloads_by_default(server, write, load):
    write("babi.tar.gz", server)
    assert len(load("babi/en_qa5", "train")) == 18


@pytest.mark.parametrize("served", [None, b"not the archive"], ids=["missing", "wrong checksum"])
def test_a_failed_download_says_how_to_fetch_by_hand(server, write, load, served):
    if served:
        write("babi.tar.gz", served)
    with pytest.raises(BabiError, match="Fetch http://127.0.0.1.* by hand.*BABI_PATH"):
        load("babi/en_qa5", "train")
