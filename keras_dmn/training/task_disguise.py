"""Teaches a model that translates or tags to copy a name that it does not know."""

import numpy as np

from keras_dmn.preprocessing.batching import Batch
from keras_dmn.preprocessing.id_examples import IdExamples
from keras_dmn.training.disguise import Disguise
from keras_dmn.training.names import Example, names_of, samples


class TaskDisguise(Disguise):
    """A `Disguise` that renames a word only in the tasks where it acts as a name.

    "Kitchen" is a name in a story about where people are, but a translator has to know it. No word
    is added to a sentence, because its tags or its translation would have to change too.
    """

    def __init__(self, examples: IdExamples, id_count: int) -> None:
        super().__init__(examples, id_count)
        keys = [task * self._size + n for task, part in samples(examples) for n in _names(part)]
        self._keys = np.array(keys, "int64")

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        return self.rename(batch, self._shares(len(batch["story"]), rng), rng)

    def _are_names(self, ids: np.ndarray, batch: Batch) -> np.ndarray:
        return np.isin(batch["task"][:, None].astype("int64") * self._size + ids, self._keys)


def _names(sample: list[Example]) -> set[int]:
    """Adds the words that an answer has only if its story does, wherever they stand."""
    said = {word for example in sample for word in example.answer}
    return names_of(sample) | (names_of(sample, loosely=True) & said)
