"""Brings a `tf.data.Dataset` of raw examples, in any of Keras's forms, to a dict for each."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from keras_dmn.data.records import FIELDS, stand_in_for_story
from keras_dmn.errors import DataError


def single_examples(dataset: tf.data.Dataset, question: str | None) -> tf.data.Dataset:
    """Returns a dataset without batches, whose dicts have only our fields."""
    dataset = _as_dicts(dataset)
    if _is_batched(dataset.element_spec):
        dataset = dataset.unbatch()
    spec = dataset.element_spec
    if "question" not in spec and question is not None:
        dataset = dataset.map(lambda example: example | {"question": question})
    if not {"story", "words"} & {*spec} and (key := stand_in_for_story(spec, {})):
        dataset = dataset.map(lambda example: example | {"story": example[key]})
    spec = dataset.element_spec
    if "question" not in spec or not {"story", "words"} & {*spec}:
        raise DataError(f'a dataset must yield dicts with "story" and "question". Received: {spec}')
    if set(spec) - set(FIELDS):
        dataset = dataset.map(lambda example: {k: v for k, v in example.items() if k in FIELDS})
    return dataset


def own_batch_size(examples: Any) -> int | None:
    """Returns the size of a dataset's first batch, if it has batches."""
    if not isinstance(examples, tf.data.Dataset):
        return None
    dataset = _as_dicts(examples)
    for batch in dataset.take(1) if _is_batched(dataset.element_spec) else ():
        return int(batch[_scalar_field(batch)].shape[0])
    return None


def is_endless(examples: Any) -> bool:
    is_dataset = isinstance(examples, tf.data.Dataset)
    return is_dataset and bool(examples.cardinality() == tf.data.INFINITE_CARDINALITY)


def _scalar_field(example: Mapping[str, Any]) -> str | None:
    """Names a field that has an axis only in a batch."""
    return next((name for name in ("question", "answer") if name in example), None)


def _is_batched(spec: Mapping[str, Any]) -> bool:
    return (name := _scalar_field(spec)) is not None and spec[name].shape.rank == 1


def _as_dicts(dataset: tf.data.Dataset) -> tf.data.Dataset:
    spec = dataset.element_spec
    if isinstance(spec, Mapping):
        return dataset
    inputs, *rest = spec if isinstance(spec, tuple) else (spec,)
    is_story = getattr(inputs, "dtype", None) == tf.string
    is_pair = isinstance(inputs, tuple) and len(inputs) == 2
    # A vector of texts alone could be a story's sentences, or a batch of stories.
    is_unclear = is_story and not rest and inputs.shape.rank != 0
    if len(rest) > 2 or is_unclear or not (is_story or is_pair or isinstance(inputs, Mapping)):
        raise DataError(
            'a dataset must yield dicts with "story" and "question", or tuples of such a dict, '
            f"the answer and perhaps a weight. Received: {spec}"
        )

    def as_dict(inputs: Any, *rest: Any) -> dict[str, Any]:
        if not isinstance(inputs, Mapping):
            inputs = {"story": inputs[0], "question": inputs[1]} if is_pair else {"story": inputs}
        return {**inputs, **dict(zip(("answer", "sample_weight"), rest, strict=False))}

    return dataset.map(tf.autograph.experimental.do_not_convert(as_dict))
