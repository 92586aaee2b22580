"""Learns from training examples which words there are and how answers spell them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.preprocessing import tokenizer


def learn_vocabulary(chunks: Iterable[Chunk]) -> dict[str, Any]:
    """Returns the arguments of a `Preprocessor`."""
    in_answers: Counter[str] = Counter()
    in_texts: Counter[str] = Counter()
    tight_before: Counter[str] = Counter()
    tight_after: Counter[str] = Counter()
    longest_answer = 1
    for chunk in chunks:
        words = chunk.words
        in_texts += _count(tf.concat([words.story.flat_values, words.question.values], 0))
        in_answers += _count(words.answer.values)
        answers = zip(chunk.columns["answer"].numpy(), words.answer.to_list(), strict=True)
        for answer, tokens in answers:
            longest_answer = max(longest_answer, len(tokens))
            _vote_on_spacing(answer, tokens, tight_before, tight_after)

    # A word's first spelling wins: the commonest in answers, or else the commonest in texts.
    typed = [*_commonest_first(in_answers), *_commonest_first(in_texts)]
    folded = tokenizer.fold(tf.constant(typed)).numpy()
    spellings: dict[bytes, str] = {}
    for key, spelling in zip(folded, typed, strict=True):
        spellings.setdefault(key, spelling)
    return {
        "vocabulary": list(spellings.values()),
        "answer_words": len(set(folded[: len(in_answers)])),
        "max_answer_words": longest_answer,
        "no_space_before": sorted(+tight_before),
        "no_space_after": sorted(+tight_after),
    }


def _count(tokens: tf.Tensor) -> Counter[str]:
    distinct, _, counts = tf.unique_with_counts(tokens)
    pairs = zip(distinct.numpy(), counts.numpy().tolist(), strict=True)
    return Counter({token.decode(errors="replace"): count for token, count in pairs})


def _commonest_first(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda token: (-counts[token], token))


def _vote_on_spacing(
    answer: bytes, tokens: list[bytes], tight_before: Counter[str], tight_after: Counter[str]
) -> None:
    """Counts up where a mark touches its neighbour, as in "milk,key", and down where not."""
    end = 0
    for previous, token in zip([b"", *tokens], tokens, strict=False):
        start = max(answer.find(token, end), end)
        if previous:
            vote = 1 if start == end else -1
            for side, counts in ((previous, tight_after), (token, tight_before)):
                if not (text := side.decode(errors="replace"))[0].isalnum():
                    counts[text] += vote
        end = start + len(token)
