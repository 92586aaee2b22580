"""BM25, and the reader alone. Both use a ProseDMN's own splitting, tokens and adapted reader."""

import math
import re
from collections import Counter

import numpy as np

from keras_dmn.layers import PassageSelection

K1, B = 1.2, 0.75


def stems(text):
    """The memory's own stems, which serve BM25 better than whole words do."""
    return [word[:6] for word in re.findall(r"\w+", text.lower())]


def bm25(example):
    pairs = zip(example["sentence_headings"], example["story"], strict=True)
    sentences = [Counter(stems(f"{heading} {sentence}")) for heading, sentence in pairs]
    lengths = np.array([sentence.total() for sentence in sentences])
    scores = np.zeros(len(sentences))
    for word in set(stems(example["question"])):
        counts = np.array([sentence[word] for sentence in sentences])
        having = np.count_nonzero(counts)
        rarity = math.log(1 + (len(sentences) - having + 0.5) / (having + 0.5))
        scores += (
            rarity * counts * (K1 + 1) / (counts + K1 * (1 - B + B * lengths / lengths.mean()))
        )
    return scores


def split(encoder, examples):
    """Yields each example with the sentences and headings that the model would read."""
    rows = iter(examples)
    for chunk in encoder.read(examples):
        names = ("story", "sentence_headings", "sentence_paragraphs", "supporting")
        for story, headings, paragraphs, supporting in zip(
            *(chunk.columns[name].to_list() for name in names), strict=True
        ):
            yield next(rows) | {
                "story": [sentence.decode() for sentence in story],
                "sentence_headings": [heading.decode() for heading in headings],
                "sentence_paragraphs": paragraphs,
                "supporting": supporting,
            }


def token_counts(tokenizer, examples):
    """Returns, for each example, how many of the reader's tokens each sentence has."""
    distinct = list({sentence for example in examples for sentence in example["story"]})
    lengths = tokenizer(distinct, after_space=True).ids.row_lengths().numpy()
    counts = dict(zip(distinct, lengths, strict=True))
    return [np.array([counts[sentence] for sentence in e["story"]], "int32") for e in examples]


def within_budget(scores, lengths, budget):
    """Chooses sentences by the same rule as the model does."""
    select = PassageSelection(budget)
    return np.flatnonzero(select.call(scores[None], lengths[None], 0 * lengths[None])[0]).tolist()


def excerpt(example, places):
    names = ("story", "sentence_headings", "sentence_paragraphs")
    kept = {name: [example[name][place] for place in places] for name in names}
    return kept | {"question": example["question"]}
