"""Splits text as people have it: with paragraphs, Markdown, and lines wrapped in mid-sentence.

This module reads the markup, line by line. `wrapping` then says which lines belong together, and
`sentence_ends` splits what they make. All three use only stock TensorFlow ops, on one flat vector
of all the texts' lines, so they go into a SavedModel and take time in proportion to the text.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn.text import sentence_ends, wrapping
from keras_dmn.text.sentence_ends import ANY

_LINE_BREAK = r"\r\n|[\r\v\f\x{85}\x{2028}\x{2029}]"
# Once every line break is "\n", no text holds these two, so they can serve as markers.
_CODE_START, _CODE_END = "\v", "\f"
_FENCED = "(?m)" + "|".join(
    rf"^[ \t>]*{opening}\n(?:\C*?^[ \t>]*{closing}[ \t]*$|\C*)"
    for opening, closing in [
        (r"````+[\w +#.-]*", "````+"),
        (r"```[^`\n]*", "```+"),
        (r"~~~[\w +#.-]*", "~~~+"),
    ]
)
_QUOTE_MARKS = r"^(?:[ \t]*>+(?:[ \t]|$))+"
_BULLET = r"(?:[-*+•][ \t]+)+"
_NUMBER = r"(?:\d{1,3}(?:\.\d{1,3})*[.)]|\(?[a-z]\)|\(\d{1,2}\))[ \t]"
_RULE = r"(?:[-*_=][ \t]*){3,}|~{4,}|#{1,6}|[-*+•]"
_TABLE_RULE = r"[-=:|+ \t]*(?:--[ :]*[|+]|[|+][ :]*-)[-=:|+ \t]*"
# A bold line with a full stop is a warning, and not a heading.
_BOLD = r"\*\*[^*]*[^*.!\s]\*\*:?"
_BOLD_LEVEL = 7
# Each sentence carries a copy of its headings, so a longer line is read as ordinary text.
_LONGEST_HEADING = 200

_matches = tf.strings.regex_full_match


class Outline(NamedTuple):
    """The sentences of some texts, and where they stand.

    Attributes:
        sentences: Strings of shape `(texts, sentences)`.
        headings: For each sentence, the headings that it stands under, outermost first and joined
            by ": ". It is empty where there are none.
        opens_paragraph: For each sentence, whether it is the first of a paragraph.
        open_headings: For each text, Markdown for the headings in force at its end. Put in front
            of more text, it places that text under the same headings.
    """

    sentences: tf.RaggedTensor
    headings: tf.RaggedTensor
    opens_paragraph: tf.RaggedTensor
    open_headings: tf.Tensor

    def paragraph_numbers(self) -> tf.RaggedTensor:
        """Counts the paragraphs that have been opened up to each sentence, over all the texts."""
        return self.sentences.with_values(tf.cumsum(tf.cast(self.opens_paragraph.values, tf.int32)))


class _Lines(NamedTuple):
    """Vectors with an entry for each line. A line that is only markup has an empty `text`."""

    text: tf.Tensor
    width: tf.Tensor
    heading: tf.Tensor  # As Markdown on one line, or empty.
    is_gap: tf.Tensor  # A blank line, a rule or a heading.
    is_whole: tf.Tensor  # A line of code or a table's row.
    is_item: tf.Tensor
    is_under_item: tf.Tensor
    opens_quote: tf.Tensor


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def outline(texts: tf.Tensor) -> Outline:
    """Splits each text into its sentences, as typed, and finds their headings and paragraphs."""
    texts = tf.strings.regex_replace(texts, r"^\x{FEFF}", "", replace_global=False)
    # With a blank line at each end of each text, no line has another text's words beside it.
    texts = "\n" + tf.strings.regex_replace(texts, _LINE_BREAK, "\n") + "\n"
    texts = tf.strings.regex_replace(texts, _FENCED, rf"{_CODE_START}\0{_CODE_END}")
    typed, owners = sentence_ends.cut_at_line_breaks(texts)
    opens_text = sentence_ends.changes(owners)
    lines = _read_markup(typed, opens_text)

    is_prose = (lines.text != "") & ~lines.is_whole
    follows_prose = is_prose & _above(is_prose) & ~lines.opens_quote
    continues = lines.is_under_item | wrapping.continues(
        lines.text, lines.width, follows_prose & ~lines.is_item, _running_count(~follows_prose) - 1
    )
    runs, first_lines = sentence_ends.join(lines.text, continues, " ")
    sentences, run_places = sentence_ends.split(runs, tf.gather(lines.is_whole, first_lines))
    places = tf.gather(first_lines, run_places)

    paragraphs = tf.gather(_number_paragraphs(lines, continues, opens_text), places)
    headings, open_headings = _headings_in_force(lines.heading, owners)
    text_places = tf.range(tf.size(texts, tf.int64) + 1)
    splits = tf.searchsorted(tf.gather(owners, places), text_places, out_type=tf.int64)
    rows = tf.RaggedTensor.from_row_splits(sentences, splits, validate=False)
    return Outline(
        rows,
        rows.with_values(tf.gather(headings, places)),
        rows.with_values(sentence_ends.changes(paragraphs)),
        open_headings,
    )


def _read_markup(typed: tf.Tensor, opens_text: tf.Tensor) -> _Lines:
    """Finds what kind of line each is, and takes its markup off."""
    opens_code, closes_code = _starts(typed, _CODE_START), _matches(typed, ANY + _CODE_END)
    is_code = _running_count(opens_code) > _running_count(closes_code)
    unquoted = tf.where(is_code, typed, _without(typed, _QUOTE_MARKS))
    is_quoted = unquoted != typed
    text = tf.where(opens_code | closes_code, "", sentence_ends.trim(unquoted))
    is_blank = (text == "") & ~opens_code & ~(closes_code & (typed != _CODE_END))

    is_rule = _matches(text, _RULE) & ~is_code
    is_table_rule = _matches(text, _TABLE_RULE) & ~is_code
    # A table without outer bars is known by the rule under its first row.
    has_bar = _matches(text, rf"{ANY}\|{ANY}")
    is_in_table = _below(is_table_rule) | _latest(is_table_rule, ~has_bar | is_table_rule)
    is_row = _starts(text, r"\|") | (has_bar & is_in_table)
    is_plain = (text != "") & ~(is_code | is_rule | is_table_rule | is_row)

    is_bulleted = is_plain & _starts(text, _BULLET)
    is_numbered = is_plain & _starts(text, _NUMBER)
    width = tf.strings.length(typed, "UTF8_CHAR")
    has_stop = _matches(sentence_ends.last_bytes(text), rf"{ANY}(?:{wrapping.STOP}|:)")
    is_unfinished = is_plain & ~has_stop & ~_starts(text, "#")
    # Wrapping can put "12. Then" at a line's start. A list starts at 1, or has other items.
    is_stray = (
        _above(is_unfinished & (width >= wrapping.NARROWEST))
        & ~_starts(text, r"\(?[1a][.)]")
        & ~_above(_latest(is_bulleted | is_numbered, is_bulleted | is_numbered | ~is_plain))
        & ~_below(is_numbered)
    )
    is_item = is_bulleted | (is_numbered & ~is_stray)

    heading = _find_headings(text, is_plain & ~is_bulleted, is_unfinished, is_item, opens_text)
    is_heading = heading != ""
    is_indented = is_plain & ~is_item & ~is_heading & _starts(unquoted, r"(?:  |\t)")
    text = tf.where(is_bulleted, _without(text, "^" + _BULLET), text)
    return _Lines(
        text=tf.where(is_heading | is_rule | is_table_rule, "", text),
        width=width,
        heading=heading,
        is_gap=is_blank | is_rule | is_heading,
        is_whole=is_code | is_row,
        is_item=is_item,
        is_under_item=is_indented & _latest(is_item & ~is_heading, ~is_indented),
        opens_quote=is_quoted & ~_above(is_quoted),
    )


def _find_headings(
    text: tf.Tensor,
    is_plain: tf.Tensor,
    is_unfinished: tf.Tensor,
    is_item: tf.Tensor,
    opens_text: tf.Tensor,
) -> tf.Tensor:
    """Returns each heading in the "# Title" style, and "" for the other lines."""
    has_hashes = _starts(text, rf"#{{1,{_BOLD_LEVEL}}}[ \t]")
    # Dashes also make a rule, so they do not underline a sentence or the end of a longer passage.
    is_title = ~_above(is_unfinished) & ~_matches(text, rf"{ANY}\.") & ~(is_item & _above(is_item))
    hashes = tf.where(_below(_matches(text, "-{3,}")) & is_title, "## ", "")
    hashes = tf.where(_below(_matches(text, "={3,}")), "# ", hashes)
    is_mid_sentence = _above(is_unfinished) & _below(_starts(text, r"\p{Ll}"))
    is_bold = _matches(text, _BOLD) & ~is_mid_sentence
    # A bold line with no text under it, such as a total, is itself what the document says.
    is_body = (text != "") & ~is_bold & ~has_hashes
    is_bold &= _below(_latest(is_body[::-1], ((text != "") | opens_text)[::-1])[::-1])
    hashes = tf.where(is_bold & (hashes == ""), "#" * _BOLD_LEVEL + " ", hashes)
    heading = tf.where(has_hashes, text, hashes + text)
    is_short = tf.strings.length(heading, "UTF8_CHAR") <= _LONGEST_HEADING
    return tf.where(is_plain & is_short & (has_hashes | (hashes != "")), heading, "")


def _number_paragraphs(lines: _Lines, continues: tf.Tensor, opens_text: tf.Tensor) -> tf.Tensor:
    """Gives the lines of each paragraph the same number."""
    has_text = lines.text != ""
    is_listed = _latest(lines.is_item, ~continues)
    leads_to_item = is_listed | _matches(sentence_ends.last_bytes(lines.text), rf"{ANY}:[*_]*")
    is_solid = has_text | (lines.heading != "") | opens_text
    stays_with_list = lines.is_item & _above(_latest(leads_to_item & has_text, is_solid))
    follows_gap = _above(_latest(lines.is_gap, has_text | lines.is_gap))
    follows_long = _above((lines.width > wrapping.PARAGRAPH_WIDTH) & ~lines.is_whole)
    opens = (follows_gap & ~stays_with_list) | (follows_long & ~continues & ~lines.is_item)
    return _running_count(opens & has_text)


def _headings_in_force(markdown: tf.Tensor, owners: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the titles that each line stands under, and the Markdown open at each text's end."""
    # A text's start counts as a heading of level 0, which closes all the others.
    is_change = (markdown != "") | sentence_ends.changes(owners)
    places = tf.where(is_change)[:, 0]
    markdown = tf.gather(markdown, places)
    levels = tf.strings.length(_without(markdown, rf"[^#]{ANY}"))

    # For each level, find the latest heading at it or further out. It counts only if it is at it.
    each_level = tf.range(1, _BOLD_LEVEL + 1)[:, None]
    is_as_far_out = levels <= each_level
    ranks = _running_count(tf.reshape(is_as_far_out, [-1])) - 1
    latest = tf.reshape(tf.gather(tf.where(is_as_far_out)[:, 1], ranks), tf.shape(is_as_far_out))
    is_in_force = tf.gather(levels, latest) == each_level

    def chain(parts: tf.Tensor) -> tf.Tensor:
        return tf.strings.reduce_join(tf.where(is_in_force, tf.gather(parts, latest), ""), 0)

    titles = tf.strings.regex_replace(markdown, r"^#+[ \t]+|[ \t]+#+$", "")
    titles = _without(tf.strings.regex_replace(titles, r"^\*\*([^*]+)\*\*:?$", r"\1"), ":$")
    paths = _without(chain(titles + ": "), ": $")
    states = _running_count(is_change) - 1
    return tf.gather(paths, states), tf.gather(
        chain(markdown + "\n\n"), tf.math.segment_max(states, owners)
    )


def _starts(lines: tf.Tensor, pattern: str) -> tf.Tensor:
    return _matches(lines, pattern + ANY)


def _without(lines: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_replace(lines, pattern, "", replace_global=False)


def _above(values: tf.Tensor) -> tf.Tensor:
    return tf.roll(values, 1, 0)


def _below(values: tf.Tensor) -> tf.Tensor:
    return tf.roll(values, -1, 0)


def _running_count(marks: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(tf.cast(marks, tf.int64))


def _latest(marks: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """Gives each line the mark of the nearest line at or above it for which `counts` is true."""
    counted = tf.pad(tf.gather(marks, tf.where(counts)[:, 0]), [[1, 0]])
    return tf.gather(counted, _running_count(counts))
