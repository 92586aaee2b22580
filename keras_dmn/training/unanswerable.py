"""Makes questions that a story does not answer, from those that it does."""

import numpy as np

from keras_dmn.errors import DataError
from keras_dmn.preprocessing.batching import Batch, EncodedExamples
from keras_dmn.spans import NO_ANSWER

_SHARE = 0.15


class AskAboutStrangers:
    """Replaces the first name of some questions with one that their story lacks.

    Args:
        examples: Training examples.
        is_name: Whether each id is a name. The last id must be one that no example has.
    """

    def __init__(self, examples: EncodedExamples, is_name: np.ndarray) -> None:
        self._is_name = is_name
        if not is_name[examples.rows["question"].values].any():
            raise DataError(
                "--learn-to-decline asks about names that a story lacks, and no question has a "
                'name that its story has too. Add examples whose "answerable" is false instead.'
            )

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        question, count = batch["question"], len(batch["question"])
        story = batch["story"].reshape(count, 1, -1)
        is_told_name = self._is_name[question] & (question[..., None] == story).any(2)
        names = np.take_along_axis(question, is_told_name.argmax(1)[:, None], 1)
        has_name = is_told_name.any(1, keepdims=True)
        is_changed = has_name & (rng.random((count, 1)) < _SHARE)

        # Another example's name keeps "unknown" from being a sign of "absent".
        others = rng.permutation(count)
        is_free = has_name[others] & ~(names[others, None] == story).any(2)
        strangers = np.where(is_free, names[others], len(self._is_name) - 1)
        no_answer = NO_ANSWER * (np.arange(batch["answer"].shape[1]) == 0)
        return batch | {
            "question": np.where(is_changed & (question == names), strangers, question),
            "answer": np.where(is_changed, no_answer, batch["answer"]).astype("int32"),
            "supporting": batch["supporting"] * ~is_changed,
        }
