"""How far an answer or its evidence agrees with what is right, as SQuAD and HotpotQA measure it."""

import re
import string
from collections import Counter
from collections.abc import Collection, Sequence

# Only ASCII's marks are removed, as in the official scripts, so that figures can be compared.
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])


def exact_match(said: str, right: Sequence[str]) -> float:
    """Returns 1 if `said` is one of the `right` answers, and otherwise 0.

    Letter case, punctuation and the articles do not count. An empty `right` means that the question
    has no answer, and then only an empty `said` is right.
    """
    if not right:
        return float(not said.strip())
    return float(_words(said) in _right_words(right))


def f1(said: str, right: Sequence[str]) -> float:
    """Returns the best F1 between the words of `said` and those of one of the `right` answers.

    Words are compared as in `exact_match`. "yes" and "no" get no partial credit.
    """
    if not right:
        return exact_match(said, right)
    words = _words(said)
    return max(_word_f1(words, wanted) for wanted in _right_words(right))


def set_f1(found: Collection[int], wanted: Collection[int]) -> float:
    """Returns the F1 between two sets of sentence numbers. Two empty sets agree fully."""
    found, wanted = set(found), set(wanted)
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 1.0


def _words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _right_words(right: Sequence[str]) -> list[list[str]]:
    """A stray "." among the right answers must not make it right to say nothing."""
    return [words for words in map(_words, right) if words] or [[]]


def _word_f1(said: list[str], wanted: list[str]) -> float:
    if said == wanted:
        return 1.0
    if said in _ALL_OR_NOTHING or wanted in _ALL_OR_NOTHING:
        return 0.0
    return 2 * (Counter(said) & Counter(wanted)).total() / (len(said) + len(wanted))
