"""What BERT's tokenizer does with each character. TensorFlow has no op that strips accents."""

import functools
import string
import sys
import unicodedata

import numpy as np

LETTER, SPACE, ALONE, DROPPED = range(4)

_CHINESE = [
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
]
_LAST_REWRITTEN = 0x2FA1F  # No later character has a case or decomposes.


@functools.cache
def kinds(strip_accents: bool, split_chinese: bool) -> tuple[np.ndarray, np.ndarray]:
    """Returns the code points where the kind of character changes, and the kind from each on."""
    by_category = {
        **dict.fromkeys(["Zs", "Zl", "Zp"], SPACE),
        **dict.fromkeys(["Pc", "Pd", "Pe", "Pf", "Pi", "Po", "Ps"], ALONE),
        **dict.fromkeys(["Cc", "Cf", "Co"], DROPPED),
        "Mn": DROPPED if strip_accents else LETTER,
    }
    categories = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    kind = np.array([by_category.get(category, LETTER) for category in categories], np.int32)
    kind[list(string.punctuation.encode())] = ALONE
    kind[list(b"\t\n\r")] = SPACE
    kind[0xFFFD] = DROPPED
    for first, last in _CHINESE if split_chinese else []:
        kind[first : last + 1] = ALONE
    changes = np.flatnonzero(np.diff(kind, prepend=-1))
    return changes.astype(np.int32), kind[changes]


@functools.cache
def rewrites(lower_case: bool, strip_accents: bool) -> dict[int, str]:
    """Returns what each code point becomes, if it changes. Accents come apart, to be dropped."""
    changed = {}
    for point in range(_LAST_REWRITTEN + 1):
        text = unicodedata.normalize("NFD", chr(point)) if strip_accents else chr(point)
        text = text.lower() if lower_case else text
        if text != chr(point):
            changed[point] = text
    return changed
