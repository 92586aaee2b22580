"""Puts every public layer through the same checks."""

import inspect

import keras
import numpy as np
import pytest

from keras_dmn import layers

rng = np.random.default_rng(0)
STORY = np.array([[[1, 2, 0], [2, 9, 3], [0, 0, 0]], [[4, 0, 0], [4, 0, 0], [9, 1, 0]]], "int32")
QUESTION = np.array([[9, 2], [1, 0]], "int32")
IS_WORD, IS_FACT = STORY > 0, (STORY > 0).any(-1)
MATCHES = keras.tree.map_structure(np.asarray, layers.WordMatching()(STORY, QUESTION))
WORDS, FACTS, VECTOR, ASKED = (
    rng.normal(size=shape).astype("float32")
    for shape in [(2, 3, 3, 8), (2, 3, 8), (2, 8), (2, 2, 8)]
)
ATTENTION = np.full((2, 4, 3), 0.2, "float32")
HEADS = np.array([[[2, 0, 0], [0, 3, 1], [0, 0, 0]], [[0, 0, 0], [0, 0, 0], [0, 1, 0]]], "int32")
NINE_FEATURES = {"plain_features": True, "bilinear_features": True, "update": "gru"}
L2 = {"kernel_regularizer": keras.regularizers.L2(0.1)}
PARAGRAPHS, ENTRIES = (
    np.array([[1, 2, 0], [1, 1, 2]], "int32"),
    np.array([[[1, 1, 0], [2, 2, 1]]] * 2, "int32"),
)
TOKENS = np.array([[[5, 1, 1, 0, 3], [6, 2, 1, 0, 4], [7, 2, 1, 5, 8]]] * 2, "int32")
READER = {"vocabulary_size": 10, "width": 8, "blocks": 1, "heads": 2, "inner_size": 4}

# The layer, its arguments, its inputs, and its mask.
CASES = [
    (layers.WordEmbedding, {"vocabulary_size": 5, "units": 8}, [STORY], None),
    (layers.DistinctSentences, {}, [STORY], None),
    (layers.PositionalEncoding, {}, [WORDS], IS_WORD),
    (layers.WordGRU, {"units": 6, **L2}, [WORDS], IS_WORD),
    (layers.InputFusion, {"units": 6, **L2}, [FACTS], IS_FACT),
    (layers.EpisodicMemory, {"units": 8, "passes": 2, **L2}, [FACTS, VECTOR], IS_FACT),
    (
        layers.EpisodicMemory,
        {"units": 8, "episode": "weighted_sum", "update": "gru"},
        [FACTS, VECTOR],
        IS_FACT,
    ),
    (layers.AnswerDecoder, {"vocabulary_size": 5, "max_words": 3, **L2}, [VECTOR, VECTOR], None),
    (layers.AnswerDecoder, {"vocabulary_size": 5}, [VECTOR, VECTOR, FACTS], IS_FACT),
    (
        layers.WordEmbedding,
        {"vocabulary_size": 5, "units": 8, "table_units": 3, "mask_zero": True},
        [STORY],
        None,
    ),
    (layers.WordGRU, {"units": 6, "bidirectional": True}, [WORDS], IS_WORD),
    (
        layers.EpisodicMemory,
        {"units": 8, "episode": "gated_gru", "bidirectional": True, **NINE_FEATURES},
        [FACTS, VECTOR],
        IS_FACT,
    ),
    (layers.TreeLSTM, {"units": 6, "max_depth": 1, **L2}, [WORDS, HEADS], IS_WORD),
    (layers.StoryWords, {}, [STORY], IS_WORD),
    (layers.WordwiseMemory, {"memory": layers.EpisodicMemory(8)}, [FACTS, VECTOR], IS_FACT),
    (layers.TagDecoder, {"vocabulary_size": 5}, [FACTS, FACTS], IS_FACT),
    (layers.RoleEncoding, {"units": 6}, [WORDS], IS_WORD),
    (layers.WordMatching, {}, [STORY, QUESTION], None),
    (layers.WordLinks, {"channels": 4}, [FACTS, WORDS, ASKED, MATCHES], None),
    (layers.NeighbourFusion, {}, [FACTS], IS_FACT),
    (layers.LinkedMemory, {"units": 8, "passes": 3}, [FACTS, VECTOR, WORDS, MATCHES], IS_FACT),
    (
        layers.CopyDecoder,
        {"vocabulary_size": 5, "max_words": 2},
        [VECTOR, VECTOR, FACTS, ATTENTION, WORDS, MATCHES],
        None,
    ),
    (
        layers.AttendingDecoder,
        {"vocabulary_size": 5, "max_words": 2, "units": 4, "declines": True},
        [VECTOR, VECTOR, WORDS, MATCHES, FACTS, ATTENTION],
        None,
    ),
    (layers.AttendingDecoder, {"vocabulary_size": 5, **L2}, [VECTOR, VECTOR, WORDS, MATCHES], None),
    (layers.WordTraits, {"shape_count": 4}, [STORY, MATCHES], None),
    (layers.WordContext, {"units": 3}, [WORDS], IS_WORD),
    (layers.MissingWords, {"channels": 4}, [FACTS, ASKED, MATCHES], None),
    (layers.Antecedents, {"reach": 2}, [FACTS], IS_FACT),
    (layers.EvidenceScores, {"units": 4}, [FACTS, VECTOR, ATTENTION], IS_FACT),
    (
        layers.RunDecoder,
        {"vocabulary_size": 5, "max_words": 2, "declines": True},
        [VECTOR, VECTOR, FACTS, ATTENTION, WORDS, MATCHES],
        None,
    ),
    (layers.TermRarity, {"buckets": 10}, [STORY], None),
    (
        layers.EvidenceMemory,
        {"units": 4, "passes": 2, "channels": 2},
        [FACTS, PARAGRAPHS, ASKED, ENTRIES, ENTRIES],
        None,
    ),
    (layers.PassageSelection, {"budget": 2}, [FACTS[..., 0], PARAGRAPHS, PARAGRAPHS], None),
    (layers.SpanReader, READER, [QUESTION, QUESTION], QUESTION > 0),
    (
        layers.PassageReading,
        {"reader": layers.SpanReader(**READER), "closing": [2]},
        [QUESTION, TOKENS, IS_FACT],
        None,
    ),
    (layers.SpanDecoder, {"max_tokens": 2}, [TOKENS, FACTS[..., :2]], None),
    (layers.SentenceDecoder, {}, [VECTOR], None),
]
every_layer = pytest.mark.parametrize(
    "layer_class, options, inputs, mask", CASES, ids=[case[0].__name__ for case in CASES]
)


def call(layer, inputs, mask):
    return keras.tree.flatten(layer(*inputs, **({} if mask is None else {"mask": mask})))


def tensors(inputs):
    return keras.tree.map_structure(keras.ops.convert_to_tensor, inputs)


def test_every_public_layer_has_a_case():
    # The cell is checked inside an RNN, in test_dmn_plus_layers.py.
    assert {case[0].__name__ for case in CASES} | {"AttentionGRUCell"} == set(layers.__all__)


@every_layer
@pytest.mark.filterwarnings("error::UserWarning")
def test_declared_shapes_are_true_and_a_saved_layer_is_the_same(
    layer_class, options, inputs, mask, tmp_path
):
    layer = layer_class(**options)
    values = keras.tree.flatten([inputs, [] if mask is None else mask])
    symbols = [keras.Input(value.shape[1:], dtype=str(value.dtype)) for value in values]
    symbolic_inputs = keras.tree.pack_sequence_as(
        inputs, symbols[: len(keras.tree.flatten(inputs))]
    )
    declared = call(layer, symbolic_inputs, None if mask is None else symbols[-1])
    outputs = call(layer, tensors(inputs), mask)
    for symbol, output in zip(declared, outputs, strict=True):
        assert symbol.dtype == keras.backend.standardize_dtype(output.dtype)
        assert all(a in (None, b) for a, b in zip(symbol.shape, output.shape, strict=True))

    keras.Model(symbols, declared).save(tmp_path / "layer.keras")
    loaded = keras.saving.load_model(tmp_path / "layer.keras")
    assert loaded.get_layer(layer.name).get_config() == layer.get_config()
    again = keras.tree.flatten(loaded(tensors(values)))
    for output, repeated in zip(outputs, again, strict=True):
        np.testing.assert_allclose(output, repeated, atol=1e-6)


@every_layer
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_stays_close(layer_class, options, inputs, mask, policy):
    exact, mixed = layer_class(**options), layer_class(**options, dtype=policy)
    expected = call(exact, tensors(inputs), mask)
    call(mixed, tensors(inputs), mask)
    mixed.set_weights(exact.get_weights())
    assert {weight.dtype for weight in mixed.weights} <= {"float32"}
    for output, wanted in zip(call(mixed, tensors(inputs), mask), expected, strict=True):
        np.testing.assert_allclose(keras.ops.cast(output, "float32"), wanted, atol=0.15)


@every_layer
def test_a_config_holds_every_argument(layer_class, options, inputs, mask):
    # Comparing two configs cannot show that a key is missing from both.
    layer = layer_class(**options)
    names = inspect.signature(layer_class.__init__).parameters.keys() - {"self", "kwargs"}
    if layer_class.__init__ is not keras.Layer.__init__:
        assert names <= layer.get_config().keys()
    plain = {name: value for name, value in options.items() if isinstance(value, int | str)}
    assert plain.items() <= layer.get_config().items()


REGULARIZED_CASES = [case for case in CASES if "kernel_regularizer" in case[1]]


@pytest.mark.parametrize(
    "layer_class, options, inputs, mask",
    REGULARIZED_CASES,
    ids=[case[0].__name__ for case in REGULARIZED_CASES],
)
def test_a_regularizer_covers_each_kernel_once_and_no_bias(layer_class, options, inputs, mask):
    layer = layer_class(**options)
    call(layer, tensors(inputs), mask)
    layer.set_weights([np.ones(weight.shape) for weight in layer.weights])
    size = sum(np.prod(weight.shape) for weight in layer.weights if "kernel" in weight.name)
    assert float(sum(layer.losses)) == pytest.approx(0.1 * size)


class Masked(keras.layers.Layer):
    """Attaches a mask to a tensor, as an `Embedding` with `mask_zero` does."""

    def __init__(self, mask):
        super().__init__()
        self.mask = keras.ops.convert_to_tensor(mask)

    def call(self, values):
        return keras.ops.copy(values)

    def compute_mask(self, *_):
        return self.mask


class MaskOf(keras.layers.Layer):
    """Tells which mask the next layer gets."""

    def call(self, values, mask=None):
        return None if mask is None else np.asarray(mask).tolist()

    def compute_mask(self, *_):
        return None


# The mask of each layer's first output. Every other output has none.
HANDED_ON = {
    layers.WordContext: IS_WORD,
    layers.PositionalEncoding: IS_FACT,
    layers.WordGRU: IS_FACT,
    layers.TreeLSTM: IS_FACT,
    layers.RoleEncoding: IS_WORD,
    layers.InputFusion: IS_FACT,
    layers.NeighbourFusion: IS_FACT,
    layers.WordwiseMemory: IS_FACT,
    layers.StoryWords: np.arange(5)[None, :, None] < np.array([5, 4])[:, None, None],
}
MASKED_CASES = [case for case in CASES if case[3] is not None]


@pytest.mark.parametrize(
    "layer_class, options, inputs, mask", MASKED_CASES, ids=[c[0].__name__ for c in MASKED_CASES]
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_an_attached_mask_is_used_and_handed_on(layer_class, options, inputs, mask):
    def with_attached(attached):
        is_padded = [x is FACTS or (n == 0 and x is not VECTOR) for n, x in enumerate(inputs)]
        pairs = zip(tensors(inputs), is_padded, strict=True)
        return [Masked(attached)(x) if has_padding else x for x, has_padding in pairs]

    layer = layer_class(**options)
    expected = call(layer, tensors(inputs), mask)
    attached = call(layer, with_attached(mask), None)
    overruled = call(layer, with_attached(np.ones_like(mask)), mask)
    for outputs in (attached, overruled):
        for output, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(output, wanted)
        if layer_class in HANDED_ON:
            assert MaskOf()(outputs.pop(0)) == HANDED_ON[layer_class].tolist()
        if layer_class is not layers.AnswerDecoder:  # Its state holds the facts themselves.
            assert all(MaskOf()(output) is None for output in outputs)


@pytest.mark.filterwarnings("error::UserWarning")
def test_word_links_hands_on_the_mask_of_the_sentences():
    masked = Masked(IS_FACT)(FACTS), Masked(IS_WORD)(WORDS)
    sentences, _ = layers.WordLinks(4)(*masked, ASKED, MATCHES)
    assert MaskOf()(sentences) == IS_FACT.tolist()


def test_word_embedding_attaches_a_mask_only_if_asked():
    assert MaskOf()(layers.WordEmbedding(5, 8)(STORY)) is None
    assert MaskOf()(layers.WordEmbedding(5, 8, mask_zero=True)(STORY)) == IS_WORD.tolist()


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_saved_model_with_a_masking_embedding_ignores_padding(tmp_path):
    story, asked = keras.Input((None, None), dtype="int32"), keras.Input((None,), dtype="int32")
    embed, encode = keras.layers.Embedding(10, 8, mask_zero=True), layers.PositionalEncoding()
    facts = layers.NeighbourFusion()(encode(embed(story)))
    outputs = layers.EpisodicMemory(8, 1, "weighted_sum")(facts, encode(embed(asked)))
    keras.Model([story, asked], outputs).save(tmp_path / "masked.keras")
    model = keras.saving.load_model(tmp_path / "masked.keras")

    memory, attention = model([STORY[1:], QUESTION[1:, :1]])
    padded = model.predict_on_batch([np.pad(STORY[1:], [(0, 0), (0, 3), (0, 2)]), QUESTION[1:]])
    np.testing.assert_allclose(padded[0], memory, atol=1e-6)
    np.testing.assert_allclose(padded[1], np.pad(attention, [(0, 0), (0, 0), (0, 3)]), atol=1e-6)


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: layers.StoryWords()(STORY), "needs a mask.*Received: mask=None"),
        (lambda: layers.InputFusion(0), "positive integer. Received: units=0"),
        (lambda: layers.EpisodicMemory(8, episode="gru"), "one of .* Received: episode='gru'"),
        (
            lambda: layers.EpisodicMemory(4)(FACTS, VECTOR),
            "must both have size `units`, which is 4",
        ),
    ],
)
def test_errors_state_the_rule_and_the_value(build, message):
    with pytest.raises(ValueError, match=message):
        build()
