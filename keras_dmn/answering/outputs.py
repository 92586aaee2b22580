"""Turns a network's outputs into tensors of text, and those into `Answer`s."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from keras_dmn.answers.kind import AnswerKind
from keras_dmn.data.records import error_at
from keras_dmn.explain.answer import Answer
from keras_dmn.preprocessing.encoder import Encoded
from keras_dmn.text import index, ragged

Outputs = dict[str, tf.Tensor]


def describe(found: dict[str, Any], encoded: Encoded, kind: AnswerKind) -> Outputs:
    """Returns everything about a batch's answers, as padded tensors."""
    facts, places = encoded.facts, tf.cast(encoded.places, tf.int32)
    count, sentences = facts.nrows(), ragged.padded(facts)
    found = found | {"sentences": sentences, "places": _padded_places(places)}
    owners = ragged.owners(facts)
    cells = tf.stack(
        [owners, tf.range(tf.size(owners, tf.int64)) - tf.gather(facts.row_starts(), owners)], 1
    )

    def of_facts(values: Any) -> tf.Tensor:
        return tf.gather_nd(tf.convert_to_tensor(values), cells)

    evidence = ragged.keep(places, of_facts(kind.evidence(found)))
    # Facts that are words lead to the same sentence.
    evidence = ragged.keep(
        evidence, index.changes(evidence.values) | index.changes(ragged.owners(evidence))
    )
    unknown_owners = encoded.unknown_owners
    outputs = {
        "answerable": tf.fill([count], True),
        "confidence": tf.convert_to_tensor(found["confidence"]),
        "evidence": _padded_places(evidence),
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
        weights = facts.with_values(of_facts(tf.transpose(outputs["attention"], [0, 2, 1])))
        facts, places, weights = (ragged.keep(x, of_facts(shown)) for x in (facts, places, weights))
        outputs["sentences"], outputs["places"] = ragged.padded(facts), _padded_places(places)
        outputs["attention"] = tf.transpose(ragged.padded(weights), [0, 2, 1])
    return outputs | {"sentence_count": tf.cast(facts.row_lengths(), tf.int32)}


def _padded_places(places: tf.RaggedTensor) -> tf.Tensor:
    return ragged.padded(places.with_values(places.values + 1)) - 1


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
