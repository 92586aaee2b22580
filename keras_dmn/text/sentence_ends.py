"""Finds where sentences end in running English text.

The text is first cut at every mark that could end a sentence. Each cut is then judged by the
words on its two sides, and the wrong ones are mended. That stands in for the look-ahead and
look-behind which TensorFlow's regular expressions lack.
"""

import tensorflow as tf

from keras_dmn.text import ragged, tokenizer

MOST_WORDS = 350
# A piece may pass MOST_WORDS by one chunk, and a chunk has at most one word a character.
_CHUNK = r"\S{1,50}\s*"

# Unlike ".*", this also passes over bytes that are not UTF-8.
ANY = r"\C*"
SPACE = r"[\p{Z}\p{Cc}\x{200B}]"
CLOSER = r"""["'*_\p{Pe}\p{Pf}]"""
_OPENER = r"""["'*_\p{Ps}\p{Pi}]"""
_FOOTNOTE = r"\[\d{1,3}\]"
_POSSIBLE_ENDS = {
    rf"[.．…?!](?:{CLOSER}|{_FOOTNOTE})*{SPACE}+"
    rf"""|[。｡？！؟۔।॥][?!？！]*["'\p{{Pe}}\p{{Pf}}]*{SPACE}*""": "\\0\n",
    # These two have no space after the mark: "行った.次に", and the slip "went home.Ben left".
    rf"([.．…?!]{CLOSER}*)([{tokenizer.UNSPACED}])": "\\1\n\\2",
    r"( [a-z]{2,20}\.)([A-Z][a-z]{1,20} )": "\\1\n\\2",
}

# These lead up to something, so they never end a sentence.
LEADING = (
    r"(?i:mr|mrs|mx|dr|drs|prof|messrs|mme|mlle|e\.g|i\.e|cf|viz|vs)"
    r"|Ms|Rev|Hon|Capt|Lt|Col|Gen|Sgt|Maj|Adm|Gov|Sen|Rep|Pres|Fr|Mt"
)
_BEFORE_NUMBER = (
    r"(?i:nos?|nr|figs?|eqs?|vols?|pp|ch|chap|sec|art|para|ref|ext|tel|op|apt|rm|est|max|min"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thur?s?|fri|sat|sun)"
)
# These end a sentence only if the next word is one that begins sentences.
_AMBIGUOUS = (
    r"(?:\pL\.)*\pL|(?i:inc|ltd|co|corp|bros|jr|sr|st|ms|ft|ave|blvd|rd|dept|univ|govt|assn"
    r"|et al|approx|ca|incl|excl|esp|resp|spp?|subsp|lit|ph\.d|[bm]\.sc)"
)
# These end a sentence before any capital, unless it goes on to give the day or the time zone.
_TRAILING = r"(?i:etc|[ap]\.m|oz|lbs?|hrs?|mins|sq|yrs?|feb|aug|sept|oct|nov|dec)"
_DAY_OR_ZONE = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[A-Z]{1,3}T|UTC|Eastern|Pacific)"
# A letter after one of these is a label, and not somebody's initial.
_LABELLED = (
    r"(?i:depot|room|gate|plan|vitamin|type|group|class|grade|block|building|wing|hall|zone|bay"
    r"|dock|lot|platform|terminal|section|appendix|annex|option|part|team|site|area|level|floor"
    r"|row|aisle|shelf|box|bin|line|point|phase|model|series|exhibit|figure|table|unit|ward"
    r"|warehouse|station|category|schedule|tier|size|hepatitis|war)"
)
ABBREVIATION = rf"(?:{LEADING}|{_BEFORE_NUMBER}|{_AMBIGUOUS}|{_TRAILING})"
FIRST_WORD = (
    r"(?:The|An?|This|That|These|Those|There|Then|He|She|It|They|We|You|I|His|Her|Its|Their|Our"
    r"|Your|My|In|On|At|By|For|From|With|As|After|Before|During|Since|Until|If|When|While|Where"
    r"|What|Who|Why|How|Although|Because|But|And|However|Also|Later|Now|Today|Please|Each|Every"
    r"|All|Both|Some|Many|Most|One|Other|Such|Thus|Despite|According|Mrs?\.|Ms\.|Dr\.)[ ,'’]"
)
_SPEECH_TAG = r"(?:\p{Lu}[\pL.]* ){1,2}(?:said|asked|cried|shouted|replied|whispered)[.,]"


def split(texts: tf.Tensor, is_whole: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the sentences of all the texts, and the place of the text that each is from.

    The texts hold no line breaks. One that `is_whole` marks is cut only if it is too long.
    """
    marked = texts
    for pattern, rewrite in _POSSIBLE_ENDS.items():
        marked = tf.strings.regex_replace(marked, pattern, rewrite)
    pieces, owners = cut_at_line_breaks(tf.where(is_whole, texts, marked))
    goes_on = _goes_on(pieces, tf.roll(pieces, -1, 0))
    sentences, firsts = join(pieces, tf.roll(goes_on, 1, 0) & ~changes(owners))
    owners = tf.gather(owners, firsts)

    may_be_long = tf.strings.length(sentences, "UTF8_CHAR") > MOST_WORDS
    sentences = tf.cond(
        tf.reduce_any(may_be_long), lambda: _break_long(sentences, may_be_long), lambda: sentences
    )
    sentences, origins = cut_at_line_breaks(sentences)
    sentences = trim(sentences)
    kept = tf.where(sentences != "")[:, 0]
    return tf.gather(sentences, kept), tf.gather(owners, tf.gather(origins, kept))


def cut_at_line_breaks(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the lines of all the texts, and the place of the text that each is from."""
    found = tf.raw_ops.StringSplitV2(input=texts, sep="\n")
    return found.values, found.indices[:, 0]


def join(pieces: tf.Tensor, continues: tf.Tensor, glue: str = "") -> tuple[tf.Tensor, tf.Tensor]:
    """Appends each piece that `continues` marks to the one before, and says where each began."""
    firsts = tf.where(~continues)[:, 0]
    groups = tf.cumsum(tf.cast(~continues, tf.int32)) - 1
    return tf.strings.unsorted_segment_join(pieces, groups, tf.size(firsts), glue), firsts


def trim(texts: tf.Tensor) -> tf.Tensor:
    """Removes the spaces of any script from both ends."""
    # Apart, each pattern is anchored and looks only at its own end of the text.
    texts = tf.strings.regex_replace(texts, rf"^{SPACE}+", "", replace_global=False)
    return tf.strings.regex_replace(texts, rf"{SPACE}+$", "", replace_global=False)


def last_bytes(texts: tf.Tensor) -> tf.Tensor:
    """Returns the end of each text. A short text gets spaces in front, so a word starts there."""
    return tf.strings.substr(" " * 40 + texts, -40, 40)


def changes(places: tf.Tensor) -> tf.Tensor:
    """Marks the first entry, and each that differs from the one before."""
    return places != tf.pad(places, [[1, 0]], constant_values=-1)[:-1]


def _goes_on(pieces: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
    """Says whether each piece's sentence goes on in the following piece."""
    # A few bytes on each side decide, and they are much quicker to match than whole pieces.
    tails = last_bytes(pieces)
    heads = tf.strings.substr(following, 0, 48)

    def ends_in(word: str) -> tf.Tensor:
        return tf.strings.regex_full_match(tails, rf"{ANY}[^\pL\pN.'’°/&](?:{word})\.{SPACE}*")

    def next_is(start: str) -> tf.Tensor:
        return tf.strings.regex_full_match(heads, rf"(?:{start}){ANY}")

    is_label = ends_in(rf"{_LABELLED} \pL") & ~next_is(r"\pL\.")
    next_begins = next_is(rf"{_OPENER}*{FIRST_WORD}|(?:he|she|they|we) ")
    next_is_name = next_is(rf"{_OPENER}*\p{{Lu}}") & ~next_is(rf"{_DAY_OR_ZONE}\b")
    is_abbreviated = (
        ends_in(LEADING)
        | (ends_in(_BEFORE_NUMBER) & next_is(r"[#$£€(]?\d|[A-Z]-?\d|[IVX]{2,}\b"))
        | (ends_in(_AMBIGUOUS) & ~ends_in(_TRAILING) & ~is_label & ~next_begins)
        | (ends_in(_TRAILING) & ~next_is_name & ~next_begins)
    )

    # A lower-case word after "!" means something only from a writer who uses capitals.
    is_cased = tf.strings.regex_full_match(pieces, rf"{ANY}[A-Z]{ANY}")
    is_exclaimed = tf.strings.regex_full_match(tails, rf"{ANY}[?!]{SPACE}*")
    is_aside = tf.strings.regex_full_match(
        tails, rf"{ANY}(?:[.?!]{CLOSER}+|\. ?\.|…{CLOSER}*){SPACE}+"
    )
    is_interrupted = (next_is(r"\(?\p{Ll}|\(\d") & (is_aside | (is_exclaimed & is_cased))) | (
        is_aside & next_is(_SPEECH_TAG)
    )
    is_item_number = tf.strings.regex_full_match(
        pieces, rf"(?:{ANY}: )?[*_]*(?:\d{{1,3}}(?:\.\d{{1,3}})*|[IVX]{{1,4}})\.[*_]*{SPACE}*"
    )
    return is_abbreviated | is_interrupted | is_item_number | next_is(r"[,;:)]|\.+(?: |$)")


def _break_long(sentences: tf.Tensor, may_be_long: tf.Tensor) -> tf.Tensor:
    """Puts line breaks into each sentence of too many words, to make pieces of equal length."""
    places = tf.where(may_be_long)
    marked = tf.strings.regex_replace(tf.gather_nd(sentences, places), _CHUNK, "\\0\n")
    chunks = tf.strings.split(marked, "\n")
    owners = ragged.owners(chunks)
    sizes = tokenizer.words(chunks.values).row_lengths()
    running = tf.pad(tf.cumsum(sizes), [[1, 0]])
    before = running[:-1] - tf.gather(tf.gather(running, chunks.row_starts()), owners)
    totals = tf.gather(tf.math.segment_sum(sizes, owners), owners)
    counts = (totals + MOST_WORDS - 1) // MOST_WORDS
    pieces = tf.minimum(before * counts // tf.maximum(totals, 1), counts - 1)
    breaks = tf.where(changes(pieces) & (pieces > 0), "\n", "")
    broken = tf.strings.unsorted_segment_join(breaks + chunks.values, owners, tf.shape(places)[0])
    return tf.tensor_scatter_nd_update(sentences, places, broken)
