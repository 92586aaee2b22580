"""Writes a tiny reader with random weights, laid out as `transformers` would save it."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from keras_dmn.pretrained.byte_pairs import byte_symbols

WIDTH, BLOCKS, HEADS, INNER_SIZE, MAX_TOKENS = 32, 2, 4, 48, 128
WORDS = (
    "the to is in of and was went moved Where What Who Anna Mary John Omar garden kitchen office "
    "hallway bathroom bedroom"
)
# A block's parts, in BERT's names and in DistilBERT's, with the shape of each one's weight.
PARTS = [
    ("attention.self.query", "attention.q_lin", (WIDTH, WIDTH)),
    ("attention.self.key", "attention.k_lin", (WIDTH, WIDTH)),
    ("attention.self.value", "attention.v_lin", (WIDTH, WIDTH)),
    ("attention.output.dense", "attention.out_lin", (WIDTH, WIDTH)),
    ("attention.output.LayerNorm", "sa_layer_norm", (WIDTH,)),
    ("intermediate.dense", "ffn.lin1", (INNER_SIZE, WIDTH)),
    ("output.dense", "ffn.lin2", (WIDTH, INNER_SIZE)),
    ("output.LayerNorm", "output_layer_norm", (WIDTH,)),
]


def write_tiny_reader(folder, kind="roberta", seed=0):
    """Writes a "roberta", "bert" or "distilbert" reader, and returns its folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _byte_pairs() if kind == "roberta" else _word_pieces()
    config = _config(kind, len(tokenizer["model"]["vocab"]))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    save_file(_weights(kind, config, np.random.default_rng(seed)), folder / "model.safetensors")
    return folder


def block_names(kind, index):
    if kind == "distilbert":
        return [f"{kind}.transformer.layer.{index}.{name}" for _, name, _ in PARTS]
    return [f"{kind}.encoder.layer.{index}.{name}" for name, _, _ in PARTS]


def _config(kind, vocabulary_size):
    config = {
        "model_type": kind,
        "vocab_size": vocabulary_size,
        "max_position_embeddings": MAX_TOKENS + 2 * (kind == "roberta"),
    }
    if kind == "distilbert":
        sizes = {"dim": WIDTH, "n_layers": BLOCKS, "n_heads": HEADS, "hidden_dim": INNER_SIZE}
        return config | sizes
    return config | {
        "hidden_size": WIDTH,
        "num_hidden_layers": BLOCKS,
        "num_attention_heads": HEADS,
        "intermediate_size": INNER_SIZE,
        "type_vocab_size": 1 if kind == "roberta" else 2,
    }


def _weights(kind, config, rng):
    tables = {
        "word": config["vocab_size"],
        "position": config["max_position_embeddings"],
        "token_type": config.get("type_vocab_size"),
    }
    weights = {
        f"{kind}.embeddings.{name}_embeddings.weight": rng.normal(size=(rows, WIDTH))
        for name, rows in tables.items()
        if rows
    }
    shapes = {f"{kind}.embeddings.LayerNorm": (WIDTH,), "qa_outputs": (2, WIDTH)}
    for index in range(BLOCKS):
        shapes.update(zip(block_names(kind, index), [part[2] for part in PARTS], strict=True))
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.15, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])
    return {name: value.astype("float32") for name, value in weights.items()}


def _byte_pairs():
    # Pairs that overlap, that compete, and that hold part of a character.
    merges = [("a", "a"), ("aa", "a"), ("aa", "aa"), ("b", "a"), ("a", "b"), ("'", "s")]
    merges += [("Ã", "©"), ("Ċ", "Ċ"), ("Ġ", "'"), ("Ġ", "Â"), ("1", "1"), ("!", "!"), ("æ", "Ŀ")]
    for word in WORDS.split():
        merges += [("Ġ" + word[:end], word[end]) for end in range(len(word))]
    merges = list(dict.fromkeys(merges))
    subwords = ["<s>", "<pad>", "</s>", "<unk>", *byte_symbols(), *map("".join, merges)]
    spacing = {"add_prefix_space": False, "trim_offsets": True}
    marks = {"cls": ["<s>", 0], "sep": ["</s>", 2]}
    return {
        "version": "1.0",
        "pre_tokenizer": {"type": "ByteLevel", **spacing},
        "post_processor": {"type": "RobertaProcessing", **marks, **spacing},
        "model": {"type": "BPE", "vocab": _numbered(subwords), "merges": [*map(" ".join, merges)]},
    }


def _word_pieces():
    letters = [*string.ascii_lowercase, *string.digits, *"AÉé東σ\u1112\u1161\u11ab", "aa", "aba"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.punctuation, *WORDS.lower().split()]
    pieces += letters + ["##" + letter for letter in letters]
    return {
        "version": "1.0",
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": _numbered(pieces),
        },
    }


def _numbered(subwords):
    return {subword: index for index, subword in enumerate(subwords)}
