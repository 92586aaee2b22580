"""The TFDS builder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from tfds_babi import archive, origin, text_format
from tfds_babi.errors import BabiError

FOLDERS = ("en", "en-10k", "hn", "hn-10k", "shuffled", "shuffled-10k")
TASKS = tuple(f"qa{number}" for number in range(1, 21))
_VALIDATION_SHARE = 0.1


@dataclass(eq=False)
class BabiConfig(tfds.core.BuilderConfig):
    """Some tasks from one folder of the archive."""

    folder: str = "en"
    tasks: tuple[str, ...] = TASKS


class Babi(tfds.core.GeneratorBasedBuilder):
    """The 20 bAbI question-answering tasks, version 1.2."""

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES = {"1.0.0": "First version."}
    BUILDER_CONFIGS = [
        BabiConfig(
            name=f"{folder}_{name}",
            description=f"{'All tasks' if name == 'all' else 'Task ' + name} in folder {folder}.",
            folder=folder,
            tasks=TASKS if name == "all" else (name,),
        )
        for folder in FOLDERS
        for name in (*TASKS, "all")
    ]

    def _info(self) -> tfds.core.DatasetInfo:
        return self.dataset_info_from_configs(
            features=tfds.features.FeaturesDict(
                {
                    "story": tfds.features.Sequence(tfds.features.Text()),
                    "question": tfds.features.Text(),
                    "answer": tfds.features.Text(),
                    "supporting": tfds.features.Sequence(np.int32),
                    "task": tfds.features.Text(),
                }
            ),
            supervised_keys=({"story": "story", "question": "question"}, "answer"),
            homepage="https://github.com/facebookarchive/bAbI-tasks",
            license="CC BY 3.0",
            disable_shuffling=True,
        )

    def is_prepared(self) -> bool:
        return super().is_prepared() and not self._is_stale()

    def download_and_prepare(self, *, download_config: Any = None, **kwargs: Any) -> None:
        """Prepares the data as TFDS does, and again if `BABI_PATH` now has other text."""
        download_config = download_config or tfds.download.DownloadConfig()
        may_reuse = download_config.download_mode == tfds.GenerateMode.REUSE_DATASET_IF_EXISTS
        if may_reuse and super().is_prepared() and self._is_stale():
            self._check_source()  # TFDS deletes the old data first.
            download_config = replace(
                download_config,
                download_mode=tfds.GenerateMode.REUSE_CACHE_IF_EXISTS,
                try_download_gcs=False,
            )
        super().download_and_prepare(download_config=download_config, **kwargs)

    def as_dataset(self, *args: Any, read_config: Any = None, **kwargs: Any) -> Any:
        """Reads the data as TFDS does, which would refuse to shuffle an ordered dataset's files."""
        if kwargs.get("shuffle_files"):
            read_config = replace(read_config or tfds.ReadConfig(), enable_ordering_guard=False)
        return super().as_dataset(*args, read_config=read_config, **kwargs)

    def _is_stale(self) -> bool:
        config = self.builder_config
        return origin.has_changed(self.data_path, config.folder, config.tasks)

    def _check_source(self) -> None:
        config, source = self.builder_config, archive.named_source()
        assert source is not None
        parts = archive.read_both(source, config.folder, config.tasks)
        for split, files in zip(("train", "test"), parts, strict=True):
            for file in files:
                _questions(file, split)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        source, config = archive.locate(dl_manager), self.builder_config
        train, test = archive.read_both(source, config.folder, config.tasks)
        origin.record(self.data_path, train + test)
        return {
            "train": self._generate_examples(train, "train"),
            "validation": self._generate_examples(train, "validation"),
            "test": self._generate_examples(test, "test"),
        }

    def _generate_examples(
        self, files: list[archive.TaskFile], split: str
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        questions = ((file, question) for file in files for question in _questions(file, split))
        for key, (file, question) in enumerate(questions):
            yield (
                key,
                {
                    "story": question.story,
                    "question": question.question,
                    "answer": question.answer,
                    "supporting": question.supporting,
                    "task": file.task,
                },
            )


def _questions(file: archive.TaskFile, split: str) -> list[text_format.Question]:
    questions = list(text_format.parse(file.lines, file.name))
    if not questions:
        raise BabiError(f"{file.name} has no questions.")
    if split == "test":
        return questions
    # The story in which the last tenth begins goes to validation whole.
    first_held_out = questions[int(len(questions) * (1 - _VALIDATION_SHARE))].story_number
    if first_held_out == questions[0].story_number:
        raise BabiError(f"{file.name} has too few stories to keep some for validation.")
    return [q for q in questions if (q.story_number >= first_held_out) == (split == "validation")]
