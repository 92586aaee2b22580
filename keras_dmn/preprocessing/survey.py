"""Learns from training examples which words there are, and what the examples are like."""

import itertools
from collections import Counter
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.preprocessing.word_rules import WordRules
from keras_dmn.text import tokenizer

# Past this many distinct words, the rarest are forgotten, so that a huge file needs no more memory.
_MOST_COUNTED = 500_000
# A corpus of sentences always has a few entries such as "Thanks. See you later."
_SHARE_OF_SINGLE_SENTENCES = 0.9
# A translation may happen to repeat its sentence, as "Tom Jackson." does.
_SHARE_OF_PHRASES = 0.02


class Survey:
    """Counts over chunks that still have their punctuation."""

    def __init__(self, max_vocabulary: int) -> None:
        self._max_vocabulary = max_vocabulary
        self._in_answers: Counter[str] = Counter()
        self._in_texts: Counter[str] = Counter()
        self._opening: Counter[str] = Counter()  # The first words of answers that are sentences.
        self._tight_before: Counter[str] = Counter()
        self._tight_after: Counter[str] = Counter()
        self._word_rules = WordRules()
        self._questions: set[bytes] = set()
        self._examples = self._tagged = self._single = self._classes = 0
        self._phrases = self._unanswerable = 0
        self._most = {"answer": 1, "supporting": 0}

    def add(self, chunk: Chunk) -> None:
        words, story = chunk.numbered, chunk.story_words
        counts = np.bincount(story.numbers, minlength=len(story.spellings))
        self._in_texts.update(_as_dict(story.spellings.numpy()[counts > 0], counts[counts > 0]))
        self._in_texts.update(_count(words.question.values))
        self._in_answers.update(_count(words.answer.values))
        for counter in (self._in_texts, self._in_answers, self._opening):
            _forget_rarest(counter, max(_MOST_COUNTED, 4 * self._max_vocabulary))
        if chunk.is_tagged.all():
            given = chunk.columns["words"].values.to_list()
            self._word_rules.add([word.decode(errors="replace") for word in row] for row in given)
        self._examples += len(chunk)
        self._unanswerable += int(np.sum(~chunk.columns["answerable"]))
        self._tagged += int(chunk.is_tagged.sum())
        self._single += int(np.sum(np.diff(words.sentences.row_splits) == 1))
        self._classes = max(self._classes, int(np.max(chunk.columns["sentiment_classes"])))
        if len(self._questions) < 2:
            self._questions.update(chunk.columns["question"].numpy())
        for name, own in {
            "answer": words.answer,
            "supporting": chunk.columns["supporting"],
        }.items():
            self._most[name] = max(self._most[name], int(np.diff(own.row_splits).max()))

        rows = np.flatnonzero((np.diff(words.answer.row_splits) > 1) & ~chunk.is_tagged)
        if not len(rows):
            return
        texts, answers = (tf.gather(x, rows) for x in (chunk.columns["answer"], words.answer))
        stories = tf.strings.reduce_join(tf.gather(chunk.columns["story"], rows), 1, separator="\n")
        for text, tokens, story in zip(
            texts.numpy(), answers.to_list(), stories.numpy(), strict=True
        ):
            self._phrases += text.lower() in story.lower()
            if b" " in text or not tokens[-1].decode(errors="replace").isalnum():
                self._opening[tokens[0].decode(errors="replace")] += 1
            self._vote_on_spacing(text, tokens)

    def _vote_on_spacing(self, answer: bytes, tokens: list[bytes]) -> None:
        """Counts up where a mark touches its neighbour, as in "milk,key", and down where not."""
        end = len(tokens[0])
        for previous, token in itertools.pairwise(tokens):
            start = max(answer.find(token, end), end)
            for side, counts in ((previous, self._tight_after), (token, self._tight_before)):
                if not (text := side.decode(errors="replace"))[0].isalnum():
                    counts[text] += 1 if start == end else -1
            end = start + len(token)

    def result(self, keep_punctuation: bool | None) -> tuple[dict[str, Any], np.ndarray, int]:
        """Returns a `Preprocessor`'s arguments, each of its words' counts, and that of all."""
        keep_punctuation = self._tagged > 0 if keep_punctuation is None else keep_punctuation
        in_texts = self._in_texts
        if not keep_punctuation:
            is_mark = tokenizer.is_punctuation(tf.constant(list(in_texts))).numpy()
            in_texts = Counter(dict(itertools.compress(in_texts.items(), ~is_mark)))

        # Where answers are sentences, a capital at the start says nothing about the word.
        capitals = Counter({word: n for word, n in self._opening.items() if word[0].isupper()})
        capitalize = capitals.total() > 0.9 * self._opening.total()
        capitalize &= any(word.islower() for word in self._in_answers)
        in_answers = self._in_answers - capitals if capitalize else self._in_answers

        # A word's first spelling wins: the commonest in answers, or else the commonest in texts.
        said = [*_commonest_first(in_answers), *_commonest_first(self._in_answers)]
        typed = [*said, *_commonest_first(in_texts)]
        keys = dict(zip(typed, tokenizer.fold(tf.constant(typed)).numpy(), strict=True))
        spellings: dict[bytes, str] = {}
        for spelling, key in keys.items():
            spellings.setdefault(key, spelling)
        answer_counts, counts = (
            _by_key(typed_counts, keys) for typed_counts in (self._in_answers, in_texts)
        )
        counts += answer_counts

        # Rare labels must not lose their place to the stories' words.
        ranked = [*answer_counts.most_common(-(-self._max_vocabulary // 2)), *counts.most_common()]
        kept = set(itertools.islice(dict(ranked), self._max_vocabulary))
        vocabulary = {key: spelling for key, spelling in spellings.items() if key in kept}
        config = {
            "vocabulary": list(vocabulary.values()),
            "answer_words": len(kept & answer_counts.keys()),
            "max_answer_words": self._most["answer"],
            "no_space_before": sorted(+self._tight_before),
            "no_space_after": sorted(+self._tight_after),
            "capitalize": capitalize,
            "keep_punctuation": keep_punctuation,
            "spelling": self._tagged > 0,
            "tagging": self._tagged == self._examples,
            "single_sentences": self._single >= _SHARE_OF_SINGLE_SENTENCES * self._examples,
            "max_supporting": self._most["supporting"],
            "question": self._only_question(),
            "classes": self._classes or None,
            "has_phrases": self._phrases > _SHARE_OF_PHRASES * self._examples,
            "has_unanswerable": self._unanswerable > 0,
        }
        if config["tagging"] and keep_punctuation:  # Other tasks have been counted in our tokens.
            config |= self._word_rules.result()
        return config, np.array([counts[key] for key in vocabulary]), counts.total()

    def _only_question(self) -> str | None:
        question, *others = self._questions
        return None if others else question.decode(errors="replace")


def _count(tokens: tf.Tensor) -> dict[str, int]:
    distinct, _, counts = tf.unique_with_counts(tokens)
    return _as_dict(distinct.numpy(), counts.numpy())


def _as_dict(tokens: np.ndarray, counts: np.ndarray) -> dict[str, int]:
    pairs = zip(tokens, counts.tolist(), strict=True)
    return {token.decode(errors="replace"): count for token, count in pairs}


def _forget_rarest(counts: Counter[str], most: int) -> None:
    if len(counts) > most:
        kept = counts.most_common(most // 2)
        counts.clear()
        counts.update(dict(kept))


def _by_key(counts: Counter[str], keys: dict[str, bytes]) -> Counter[bytes]:
    result: Counter[bytes] = Counter()
    for word in _commonest_first(counts):
        result[keys[word]] += counts[word]
    return result


def _commonest_first(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda token: (-counts[token], token))
