"""The one tokenizer. It is made of TensorFlow ops, so training and serving cannot disagree.

Every function takes a vector of strings.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_dmn.text import ragged

# Chinese and Japanese have no spaces, so each of their characters is a token.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ"
_MARK = r"[\p{M}\x{200C}\x{200D}ﾞﾟ]"
_LETTER = rf"(?:[^{UNSPACED}\p{{P}}\p{{S}}\p{{Z}}\p{{C}}]|{_MARK})"
_RUN = rf"(?:\p{{N}}+(?:[.,]\p{{N}}+)+|{_LETTER})+"
_TOKEN = rf"{_RUN}(?:[-_]{_RUN})*|\S{_MARK}*"
_SPACE = r"[\p{Z}\p{Cc}\x{200B}]"
_INVISIBLE = r"[\x{AD}\x{61C}\x{200E}\x{200F}\x{202A}-\x{202E}\x{2060}-\x{2069}\x{FEFF}]"
_ADDRESS = r"[a-z]+://[^ ]*\w|\w[\w.%+-]*@\w(?:[\w.-]*\w)?|\w[\w-]+(?:\.[\w-]+)*\.[a-z]{3}"
_ANY_ADDRESS = "name@example.com"
_ALIKE = {"0": r"\pN+", "'": "['’]"}

_CLOSERS = r"""["'\p{Pe}\p{Pf}]*"""
_SENTENCE_ENDS = {
    r"[\r\v\f\x{85}\x{2028}\x{2029}]": "\n",
    rf"[?!。｡？！؟۔।॥][?!？！]*{_CLOSERS}": "\\0\n",
    # A full stop needs more evidence, because it also stands in "3.5" and "example.com".
    rf"([.．…]{_CLOSERS})({_SPACE}|[{UNSPACED}])": "\\1\n\\2",
    r"(\p{Ll}\p{M}*\.)(\p{Lu})": "\\1\n\\2",
}


def once_for_each_distinct(function: Callable[[tf.Tensor], Any]) -> Callable[[tf.Tensor], Any]:
    """Stories repeat their sentences and words, and a hash is far cheaper than a regex."""

    @functools.wraps(function)
    def wrapper(texts: tf.Tensor) -> Any:
        distinct, places = tf.unique(texts)
        return tf.gather(function(distinct), places)

    return wrapper


def sentences(texts: tf.Tensor) -> tf.RaggedTensor:
    """Splits each text into its sentences, as typed."""
    for pattern, rewrite in _SENTENCE_ENDS.items():
        texts = tf.strings.regex_replace(texts, pattern, rewrite)
    pieces = ragged.split(texts, "\n")
    pieces = tf.strings.regex_replace(pieces, rf"^{_SPACE}+|{_SPACE}+$", "")
    return ragged.keep(pieces, tf.strings.length(pieces.values) > 0)


class Convention(NamedTuple):
    """Where a corpus's words differ from our tokens."""

    whole_words: tuple[str, ...] = ()  # As `form_of` gives them.
    splits_hyphens: bool = False


def tokens(texts: tf.Tensor, convention: Convention = Convention()) -> tf.RaggedTensor:  # noqa: B008
    """Splits each text into words and punctuation marks, as typed."""
    texts = tf.strings.regex_replace(texts, _INVISIBLE, "")
    texts = tf.strings.regex_replace(texts, _SPACE, " ")
    token = _TOKEN.replace("[-_]", "_") if convention.splits_hyphens else _TOKEN
    if convention.whole_words:
        longest_first = sorted(convention.whole_words, key=len, reverse=True)
        whole = f"(?i:{'|'.join(map(_as_whole_word, longest_first))})"
        # This goes first, because such a word may start inside a run of letters, as "n't" does.
        texts, token = tf.strings.regex_replace(texts, whole, r" \0 "), f"{whole}|{token}"
    return ragged.split(tf.strings.regex_replace(texts, token, r" \0 "))


def form_of(word: str) -> str:
    """Lets a word stand for its like: any number for another, and any address for another."""
    if re.fullmatch(_ADDRESS, word.removesuffix("/"), re.IGNORECASE):
        return _ANY_ADDRESS
    return re.sub(r"(\W|_)\1+", r"\1\1", re.sub(r"\d+", "0", word.lower()))


def _as_whole_word(form: str) -> str:
    if form == _ANY_ADDRESS:
        return rf"\b(?:{_ADDRESS})(?:/|\b)"
    runs = ((mark, len(list(run))) for mark, run in itertools.groupby(form))
    pattern = "".join(
        _ALIKE.get(mark, re.escape(mark)) * count + "+" * (count > 1 and not mark.isalnum())
        for mark, count in runs
    )
    first, last = (end.isascii() and end.isalnum() for end in (form[0], form[-1]))
    # Only a short ending may be cut off a word, or "no." would be found in "casino.".
    is_ending = last and form[0].isalpha() and form[1:2] in "'’"
    before = (
        r"\b" * (not is_ending) if first else r"\B" * (form[1:2] == "0")
    )  # ".5" is not in "4.5".
    return before + pattern + (r"\b" if last else r"\B" * first)


@once_for_each_distinct
def words(texts: tf.Tensor) -> tf.RaggedTensor:
    """Splits each text into its tokens, as typed, leaving out punctuation."""
    found = tokens(texts)
    return ragged.keep(found, ~is_punctuation(found.values))


def is_blank(characters: tf.Tensor) -> tf.Tensor:
    """Marks the characters that are part of no token."""
    return tf.strings.regex_full_match(characters, f"{_SPACE}|{_INVISIBLE}")


def is_punctuation(typed: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(typed, r"(\p{P}\p{M}*)+")


def fold(typed: tf.Tensor) -> tf.Tensor:
    """Gives the same string to tokens that differ only in case, width or accent encoding."""
    others = tf.where(~tf.strings.regex_full_match(typed, "[[:ascii:]]*"))
    fold_others = _traced_fold if tf.executing_eagerly() else _fold_any_script
    folded = fold_others(tf.gather_nd(typed, others))
    return tf.tensor_scatter_nd_update(tf.strings.lower(typed), others, folded)


@once_for_each_distinct
def _fold_any_script(typed: tf.Tensor) -> tf.Tensor:
    # TensorFlow has no op for case folding or normalization, so each character is looked up.
    code_points, replacements = (tf.constant(column) for column in _folding_table())
    characters = tf.strings.unicode_decode(typed, "UTF-8")
    found = characters.values
    singly = tf.RaggedTensor.from_row_splits(found, tf.range(tf.size(found) + 1), validate=False)
    rows = tf.minimum(tf.searchsorted(code_points, found), tf.size(code_points) - 1)
    folded = tf.where(
        tf.gather(code_points, rows) == found,
        tf.gather(replacements, rows),
        tf.strings.unicode_encode(singly, "UTF-8"),
    )
    return tf.strings.unsorted_segment_join(folded, ragged.owners(characters), tf.size(typed))


_traced_fold = tf.function(
    _fold_any_script, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
)


@functools.cache
def _folding_table() -> tuple[np.ndarray, list[str]]:
    changed = {}
    for code_point in range(0x20000):
        character = chr(code_point)
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        if folded != character:
            changed[code_point] = folded
    return np.array(list(changed), "int32"), list(changed.values())
