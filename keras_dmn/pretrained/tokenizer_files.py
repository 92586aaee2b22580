"""Makes a tokenizer from `tokenizer.json`, or from the files that came before that format."""

from pathlib import Path
from typing import Any

from keras_dmn.errors import ModelError
from keras_dmn.pretrained.byte_pairs import BytePairTokenizer
from keras_dmn.pretrained.reader_files import TOKENIZER, TOKENIZER_CONFIG, read_json, reading
from keras_dmn.pretrained.subwords import SubwordTokenizer
from keras_dmn.pretrained.word_pieces import WordPieceTokenizer


def older_files(kind: str) -> list[str]:
    return ["vocab.json", "merges.txt"] if kind == "roberta" else ["vocab.txt"]


def read_tokenizer(folder: Path, kind: str, name: str, vocabulary_size: int) -> SubwordTokenizer:
    has_settings = (folder / TOKENIZER_CONFIG).is_file()
    settings = read_json(folder / TOKENIZER_CONFIG) if has_settings else {}
    with reading(f"The tokenizer in {folder}"):
        description = _describe(folder, kind, name)
        model = description["model"]
        vocabulary = model["vocab"]
        if max(vocabulary.values()) >= vocabulary_size:
            raise ValueError(f"it has more subwords than the model's {vocabulary_size}")
        if (description.get("pre_tokenizer") or {}).get("type") == "ByteLevel":
            merges = [m.split(" ") if isinstance(m, str) else m for m in model["merges"]]
            return BytePairTokenizer(vocabulary, merges, bool(settings.get("add_prefix_space")))
        normalizer = description.get("normalizer") or {}
        if normalizer.get("type") != "BertNormalizer":
            raise ModelError(
                f"The reader {name} must have BERT's WordPiece tokenizer or RoBERTa's byte-level "
                "one, and has another."
            )
        # As in `transformers`, the settings win where the two files disagree.
        return WordPieceTokenizer(
            vocabulary,
            settings.get("do_lower_case", normalizer.get("lowercase", True)),
            settings.get("strip_accents", normalizer.get("strip_accents")),
            settings.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True)),
        )


def _describe(folder: Path, kind: str, name: str) -> dict[str, Any]:
    """Returns the tokenizer as `tokenizer.json` would have it."""
    if (folder / TOKENIZER).is_file():
        return read_json(folder / TOKENIZER)
    if not all((folder / file).is_file() for file in older_files(kind)):
        raise ModelError(
            f"The reader {name} has no tokenizer. It needs {TOKENIZER}, or "
            f"{' and '.join(older_files(kind))}."
        )
    if kind == "roberta":
        merges = [line for line in _lines(folder / "merges.txt") if not line.startswith("#version")]
        model = {"vocab": read_json(folder / "vocab.json"), "merges": merges}
        return {"model": model, "pre_tokenizer": {"type": "ByteLevel"}}
    vocabulary = {piece: index for index, piece in enumerate(_lines(folder / "vocab.txt"))}
    return {"model": {"vocab": vocabulary}, "normalizer": {"type": "BertNormalizer"}}


def _lines(path: Path) -> list[str]:
    # `splitlines` would also split at U+2028, which some vocabularies hold.
    return path.read_text("utf-8").rstrip("\n").split("\n")
