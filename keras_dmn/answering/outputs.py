"""Turns a network's outputs into tensors of text, and those into `Answer`s."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from keras_dmn.answers.kind import AnswerKind
from keras_dmn.data.records import error_at
from keras_dmn.explain.answer import Answer
from keras_dmn.preprocessing.encoder import Encoded
from keras_dmn.text import ragged

Outputs = dict[str, tf.Tensor]


def describe(found: dict[str, Any], encoded: Encoded, kind: AnswerKind) -> Outputs:
    """Returns everything about a batch's answers, as padded tensors."""
    facts, places = encoded.facts, tf.cast(encoded.places, tf.int32)
    count, sentences = facts.nrows(), ragged.padded(facts)
    found = found | {"sentences": sentences, "places": ragged.padded(places, -1)}
    unknown_owners = encoded.unknown_owners
    outputs = {
        "answerable": tf.fill([count], True),
        "confidence": tf.convert_to_tensor(found["confidence"]),
        "evidence": _evidence(found["places"], kind.evidence(found)),
        "span": tf.fill([count, 3], -1),
        "sentences": sentences,
        "places": found["places"],
        "attention": tf.convert_to_tensor(found["attention"])[..., : tf.shape(sentences)[1]],
        "dropped_sentences": tf.cast(encoded.dropped, tf.int32),
        "unknown_words": tf.math.unsorted_segment_sum(
            tf.ones_like(unknown_owners, tf.int32), unknown_owners, count
        ),
        "unknown_spellings": encoded.unknown_spellings,
        "unknown_owners": unknown_owners,
        "status": encoded.status,
    } | kind.text(found, encoded)

    if (shown := kind.shown(found)) is not None:
        is_fact = found["places"] >= 0

        def of_facts(values: Any) -> tf.Tensor:
            return tf.boolean_mask(tf.convert_to_tensor(values), is_fact)

        weights = facts.with_values(of_facts(tf.transpose(outputs["attention"], [0, 2, 1])))
        facts, places, weights = (ragged.keep(x, of_facts(shown)) for x in (facts, places, weights))
        outputs["sentences"], outputs["places"] = ragged.padded(facts), ragged.padded(places, -1)
        outputs["attention"] = tf.transpose(ragged.padded(weights), [0, 2, 1])
    return outputs | {"sentence_count": tf.cast(facts.row_lengths(), tf.int32)}


def _evidence(places: tf.Tensor, is_marked: Any) -> tf.Tensor:
    """Lists the marked places in order, and each once, since facts that are words may share one."""
    marked = tf.where(tf.convert_to_tensor(is_marked)[:, : tf.shape(places)[1]], places, -1)
    latest_first = tf.math.top_k(marked, tf.shape(marked)[1]).values
    is_new = latest_first > tf.pad(latest_first, [[0, 0], [0, 1]], constant_values=-1)[:, 1:]
    negated = tf.where(is_new, -latest_first, tf.int32.min)
    ordered = tf.math.top_k(negated, tf.shape(marked)[1]).values
    return tf.where(ordered > tf.int32.min, -ordered, -1)


def to_answers(
    tensors: Outputs, questions: Sequence[bytes], places: Sequence[str] = ("",)
) -> list[Answer]:
    """Raises a `DataError`, which starts with the example's place, if one has been refused."""
    outputs = {key: value.numpy() for key, value in tensors.items()}
    for status, place in zip(outputs["status"], places, strict=True):
        if status:
            raise error_at(place, status.decode())
    return [_answer(outputs, row, question) for row, question in enumerate(questions)]


def _answer(outputs: dict[str, Any], row: int, question: bytes) -> Answer:
    count, evidence, span = (outputs[key][row] for key in ("sentence_count", "evidence", "span"))
    unknown = outputs["unknown_spellings"][outputs["unknown_owners"] == row]
    return Answer(
        text=_text(outputs["answer"][row]),
        confidence=float(outputs["confidence"][row]),
        sentences=list(map(_text, outputs["sentences"][row, :count])),
        attention=outputs["attention"][row, :, :count].copy(),
        dropped_sentences=int(outputs["dropped_sentences"][row]),
        unknown_words=int(outputs["unknown_words"][row]),
        tags=list(map(_text, outputs["tags"][row, :count])) if "tags" in outputs else None,
        question=_text(question),
        unknown_spellings=tuple(map(_text, unknown)),
        answerable=bool(outputs["answerable"][row]),
        evidence=evidence[evidence >= 0].tolist(),
        span=tuple(span.tolist()) if span[0] >= 0 else None,
        places=outputs["places"][row, :count].tolist(),
    )


def _text(value: bytes) -> str:
    return value.decode(errors="replace")
