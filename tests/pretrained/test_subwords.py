import json

import hypothesis
import pytest
import tensorflow as tf
import tokenizers
from hypothesis import strategies
from tiny_reader import write_tiny_reader

from keras_dmn.pretrained import find_reader
from keras_dmn.pretrained.byte_pairs import LONGEST_WORD

TEXTS = [
    "Anna went to the garden.  She's there, isn't she?",
    "",
    " ",
    "aaaaaaa ababa baaab 11111 !!! 's ''s",
    "a \n\n b\t\tc \u00a0d\u3000e \x85f\x1cg\x00h\u200bi  ",
    "Café E\u0301te\u0301 İs ΣΑΣ 東京x 한 😀 \ufffd a\u2260a",
    "</s> <s> [SEP] [CLS] ##a",
    "a" * 100 + " " + "a" * 101,
]
CASES = {
    "roberta": ("roberta", {}),
    "uncased": ("bert", {}),
    "cased": ("bert", {"lowercase": False, "handle_chinese_chars": False}),
    "accents": ("bert", {"strip_accents": False}),
}
# From version 1 on, the reference gives only ids.
HAS_OFFSETS = tokenizers.__version__.startswith("0.")
STRINGS = [tf.TensorSpec([None], tf.string)]


class Pair:
    """Our tokenizer, traced for any number of texts, and the reference."""

    def __init__(self, folder):
        self.ours = find_reader(folder).tokenizer()
        self.theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        if not HAS_OFFSETS:
            self.theirs = self.theirs.compile()
        self.graphs = {
            False: tf.function(lambda texts: self.ours(texts, False), input_signature=STRINGS),
            True: tf.function(lambda texts: self.ours(texts, True), input_signature=STRINGS),
        }

    def check(self, texts, after_space):
        subwords = self.graphs[after_space](tf.constant(texts, tf.string))
        rows = zip(texts, *(part.to_list() for part in subwords), strict=True)
        for text, ids, starts, ends in rows:
            wanted = self.theirs.encode(" " * after_space + text)
            assert ids == wanted.ids[1:-1], repr(text)
            if HAS_OFFSETS:
                offsets = [(a - after_space, b - after_space) for a, b in wanted.offsets[1:-1]]
                assert list(zip(starts, ends, strict=True)) == offsets, repr(text)


@pytest.fixture(scope="module", params=CASES)
def pair(request, tmp_path_factory):
    kind, settings = CASES[request.param]
    path = write_tiny_reader(tmp_path_factory.mktemp("reader"), kind) / "tokenizer.json"
    description = json.loads(path.read_text())
    description.get("normalizer", {}).update(settings)
    path.write_text(json.dumps(description))
    return Pair(path.parent)


@pytest.mark.parametrize("texts", [TEXTS, [], [""]], ids=["awkward", "none", "empty"])
@pytest.mark.parametrize("after_space", [False, True])
def test_agrees_with_the_reference(pair, texts, after_space):
    pair.check(texts, after_space)


@hypothesis.given(
    strategies.lists(
        strategies.text("aab  's1!\n\tAÉé東\u0301\u00a0😀", max_size=30)
        | strategies.text(strategies.characters(max_codepoint=0x52F), max_size=10),
        max_size=6,
    ),
    strategies.booleans(),
)
def test_agrees_on_any_text(pair, texts, after_space):
    pair.check(texts, after_space)


def test_the_marks_frame_a_question_and_a_passage(pair):
    ours = pair.ours
    question, passage = ours(["Who?", "Anna."]).ids.to_list()
    framed = ours.opening + question + ours.separator + passage + ours.closing
    assert framed == pair.theirs.encode_batch([("Who?", "Anna.")])[0].ids


@pytest.mark.parametrize("after_space", [False, True])
def test_offsets_count_characters_and_leave_out_the_space(pair, after_space):
    _, starts, ends = pair.graphs[after_space](tf.constant(["é", "😀 東 the garden"]))
    assert (starts.to_list()[1][-2:], ends.to_list()[1][-2:]) == ([4, 8], [7, 14])


def test_broken_bytes_count_as_one_character(pair):
    assert pair.graphs[False](tf.constant([b"a \xff b"])).ends.to_list()[0][-1] == 5


def test_a_huge_word_is_merged_in_parts(tmp_path):
    tokenizer = find_reader(write_tiny_reader(tmp_path)).tokenizer()
    part = "a" + "b" * (LONGEST_WORD - 1)  # Joined up, "ba" would merge across the parts.
    ids, _, ends = tokenizer([part * 400, part])
    assert ids.to_list()[0] == ids.to_list()[1] * 400
    assert ends.to_list()[0][-1] == 400 * LONGEST_WORD


@pytest.mark.parametrize("kind", ["roberta", "bert"])
def test_a_saved_model_keeps_the_tables(kind, tmp_path):
    module = tf.Module()
    module.tokenizer = find_reader(write_tiny_reader(tmp_path / "reader", kind)).tokenizer()
    module.ids = tf.function(lambda texts: module.tokenizer(texts).ids, input_signature=STRINGS)
    tf.saved_model.save(module, str(tmp_path / "saved"))
    loaded = tf.saved_model.load(str(tmp_path / "saved"))
    assert loaded.ids(tf.constant(TEXTS)).to_list() == module.tokenizer(TEXTS).ids.to_list()
