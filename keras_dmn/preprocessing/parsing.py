"""Gives a dependency tree, over our words, to each sentence that has none."""

import bisect
import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.errors import ModelError
from keras_dmn.preprocessing.spacy_pipelines import load_pipeline
from keras_dmn.text import ragged
from keras_dmn.text.annotations import NO_HEAD
from keras_dmn.text.words import Words

Sentence = tuple[str, tuple[str, ...]]  # As typed, and as words.

_MOST_REMEMBERED = 100_000
_NOT_NEEDED = ("ner", "lemmatizer", "tagger", "attribute_ruler", "senter")
_remembered: dict[str, dict[Sentence, list[int]]] = collections.defaultdict(dict)


def with_heads(words: Words, parser: str, max_sentences: int | None) -> Words:
    """Parses the sentences that are read and that lack heads, each distinct one once."""
    sentences, heads = words.story.values, words.heads.values
    starts, values = heads.row_starts().numpy(), heads.values.numpy().copy()
    numbers = words.sentences.with_values(tf.range(len(starts)))
    rows = ragged.last(numbers, max_sentences).values.numpy()
    rows = rows[values[starts[rows]] == NO_HEAD]
    if not len(rows):
        return words

    keys = tf.strings.reduce_join(sentences, 1, separator="\0") + "\0" + words.sentences.values
    _, firsts, kinds = np.unique(tf.unique(tf.gather(keys, rows))[1], True, True)
    texts = tf.gather(words.sentences.values, rows[firsts]).numpy()
    distinct = [
        (text.decode(errors="replace"), tuple(word.decode(errors="replace") for word in split))
        for text, split in zip(texts, tf.gather(sentences, rows[firsts]).to_list(), strict=True)
    ]
    found = _heads_of(distinct, parser)
    for start, kind in zip(starts[rows], kinds, strict=True):
        values[start : start + len(found[kind])] = found[kind]
    return words._replace(heads=words.heads.with_flat_values(values))


def _heads_of(sentences: list[Sentence], parser: str) -> list[list[int]]:
    known = _remembered[parser]
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    if new := [sentence for sentence in sentences if sentence not in known]:
        known.update(zip(new, _parse(new, parser), strict=True))
    return [known[sentence] for sentence in sentences]


def _parse(sentences: list[Sentence], parser: str) -> list[list[int]]:
    pipeline = load_pipeline(parser)
    texts, spans = zip(*(_locate(*sentence) for sentence in sentences), strict=True)
    docs = [pipeline.make_doc(text) for text in texts]
    for token in (token for doc in docs for token in doc[1:]):
        token.is_sent_start = False  # Otherwise the parser may make several trees of it.
    docs = list(pipeline.pipe(docs, disable=_NOT_NEEDED))
    if not all(doc.has_annotation("DEP") for doc in docs):
        raise ModelError(f"the spaCy pipeline {parser} has no parser. Name another with --parser.")
    return [_align(*pair) for pair in zip(docs, spans, strict=True)]


def _locate(text: str, words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """Returns the text to parse, and where each word starts and ends in it."""
    spans, end = [], 0
    for word in words:
        if (start := text.find(word, end)) < 0:
            return _locate(" ".join(words), words)
        spans.append((start, end := start + len(word)))
    return text, spans


def _align(doc: Any, spans: list[tuple[int, int]]) -> list[int]:
    """Moves the tree from spaCy's tokens to our words, of which either may span several.

    A word stands for the highest token that it overlaps. Its head is the first word to overlap
    that token or, failing one but itself, an ancestor. Heads thus never lead down, or in a circle.
    """
    starts = [token.idx for token in doc]
    chains = [[token.i, *(above.i for above in token.ancestors)] for token in doc]
    first_word: dict[int, int] = {}
    own_chains = []
    for number, (start, end) in enumerate(spans, 1):
        tokens = range(max(bisect.bisect(starts, start) - 1, 0), bisect.bisect_left(starts, end))
        for token in tokens:
            first_word.setdefault(token, number)
        own_chains.append(min((chains[token] for token in tokens), key=len))
    heads = [
        next((first_word[t] for t in chain if first_word.get(t, number) != number), 0)
        for number, chain in enumerate(own_chains, 1)
    ]
    root = heads.index(0) + 1  # There are several if spaCy's root is punctuation.
    return [head or (0 if number == root else root) for number, head in enumerate(heads, 1)]
