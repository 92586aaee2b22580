"""The TFDS builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from tfds_babi import archive, text_format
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
            homepage="https://github.com/facebookarchive/bAbI-tasks",
            license="CC BY 3.0",
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        source, config = archive.locate(dl_manager), self.builder_config
        train, test = (
            archive.read(source, config.folder, config.tasks, part) for part in ("train", "test")
        )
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
