"""What the decoders that can copy a word of the story share."""

from typing import Any

import keras
from keras import ops

from keras_dmn.layers.decoder import Decoder, State
from keras_dmn.layers.word_matching import Matches, take_rows


class PointingDecoder(Decoder):
    """A decoder whose classes are the vocabulary's ids, and then the example's word numbers."""

    copies = True

    def __init__(
        self, vocabulary_size: int, max_words: int = 1, *, declines: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, max_words, **kwargs)
        self.declines = declines

    def _story_state(self, matches: Matches) -> State:
        story_ids = take_rows(matches["ids"], matches["story"])
        own = self.vocabulary_size + matches["story"]
        classes = ops.where(story_ids < self.vocabulary_size, story_ids, own)
        return {"ids": matches["ids"], "story_ids": story_ids, "story_classes": classes}

    def _state_spec(self, shapes: dict[str, Any], matches: Matches) -> State:
        """Describes a state that has vectors of these `shapes`, and `_story_state`."""
        state = {name: keras.KerasTensor(s, self.compute_dtype) for name, s in shapes.items()}
        like = {"ids": "ids", "story_ids": "story", "story_classes": "story"}
        return state | {
            name: keras.KerasTensor(matches[key].shape, "int32") for name, key in like.items()
        }

    def _to_classes(self, state: State, ids: Any) -> Any:
        is_same = ops.equal(ops.expand_dims(ids, 2), in_one_row(state["story_ids"]))
        copied = ops.max(ops.where(is_same, in_one_row(state["story_classes"]), -1), 2)
        return ops.where(ids < self.vocabulary_size, ids, copied)

    def _to_ids(self, state: State, classes: Any) -> Any:
        copied = take_rows(state["ids"], ops.maximum(classes - self.vocabulary_size, 0))
        return ops.where(classes < self.vocabulary_size, classes, copied)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"declines": self.declines}


def fact_state(facts: Any, attention: Any) -> State:
    """Describes each fact by its vector, and by how much and in what order the passes read it."""
    gates = ops.swapaxes(attention, 1, 2)
    keys = [facts / 8, 0.3 * ops.log(gates + 0.001), ops.cumsum(gates, 1)]
    return {
        "fact_keys": ops.concatenate(keys, -1),
        "fact_prior": ops.log(2 * ops.sum(attention, 1, keepdims=True) + 0.01),
    }


def fact_state_shapes(facts_shape: Any, attention_shape: Any) -> dict[str, Any]:
    batch, sentences, units = facts_shape
    return {
        "fact_keys": (batch, sentences, units + 2 * attention_shape[1]),
        "fact_prior": (batch, 1, sentences),
    }


def in_one_row(story: Any) -> Any:
    """Reshapes `(batch, sentences, words)` to `(batch, 1, places)`."""
    return ops.reshape(story, (ops.shape(story)[0], 1, -1))
