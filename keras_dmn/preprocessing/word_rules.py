"""Learns from a corpus's own words how it splits text, so that a tagger splits typed text alike."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from keras_dmn.text.tokenizer import form_of

_MOST_WORDS, _MOST_COUNTED = 500, 200_000
_HYPHENATED = re.compile(r"\w+(-\w+)+")
_ONE_TOKEN = re.compile(r"\w+|\d+([.,]\d+)+|.")


class WordRules:
    """Counts the words that have marks inside, such as "n't", "U.S." and "12:30"."""

    def __init__(self) -> None:
        self._whole: Counter[str] = Counter()
        self._apart: Counter[str] = Counter()  # What two or three words in a row would spell.
        self._hyphenated = self._hyphens = 0

    def add(self, sentences: Iterable[Sequence[str]]) -> None:
        for words in sentences:
            forms = list(map(form_of, words))
            self._whole.update(form for form in forms if not _ONE_TOKEN.fullmatch(form))
            self._hyphenated += sum(bool(_HYPHENATED.fullmatch(word)) for word in words)
            self._hyphens += words[1:-1].count("-")
            runs = (
                "".join(forms[n : n + size])
                for size in (2, 3)
                for n in range(len(forms) - size + 1)
            )
            if len(self._apart) < _MOST_COUNTED:
                self._apart.update(run for run in runs if not run.isalnum() and len(run) <= 12)

    def result(self) -> dict[str, object]:
        """Returns a `Preprocessor`'s `whole_words` and `splits_hyphens`."""
        commonest = self._whole.most_common()
        whole = [form for form, count in commonest if count > max(self._apart[form], 1)]
        return {
            "whole_words": sorted(whole[:_MOST_WORDS]),
            "splits_hyphens": self._hyphens > self._hyphenated,
        }
