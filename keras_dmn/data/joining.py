"""Lets datasets be joined although only some of them have an optional field."""

from typing import Any

import tensorflow as tf

from keras_dmn.data import optional_columns


def joinable(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Gives `dataset` a `concatenate` that fills in the optional fields which one side lacks."""

    def concatenate(other: tf.data.Dataset, name: str | None = None) -> tf.data.Dataset:
        sides = [dataset, other]
        if isinstance(other.element_spec, dict) and "story" in other.element_spec:
            names = {key for side in sides for key in side.element_spec}
            sides = [_with_fields(side, names & optional_columns.SPECS.keys()) for side in sides]
        return joinable(tf.data.Dataset.concatenate(*sides, name=name))

    dataset.concatenate = concatenate
    return dataset


def _with_fields(dataset: tf.data.Dataset, names: set[str]) -> tf.data.Dataset:
    def completed(example: dict[str, Any]) -> dict[str, Any]:
        blanks = optional_columns.example_defaults(example["story"])
        return {name: blanks[name] for name in names} | example

    return dataset.map(completed) if names - dataset.element_spec.keys() else dataset
