"""Translates a `transformers` model's settings and weight names into `SpanReader`'s."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_dmn.errors import ModelError
from keras_dmn.layers.span_reader import SpanReader
from keras_dmn.pretrained.reader_files import CONFIG, read_json, reading

HEAD = "qa_outputs"

_BERT_BLOCK = {
    "query": "encoder.layer.{}.attention.self.query",
    "key": "encoder.layer.{}.attention.self.key",
    "value": "encoder.layer.{}.attention.self.value",
    "mix": "encoder.layer.{}.attention.output.dense",
    "first_norm": "encoder.layer.{}.attention.output.LayerNorm",
    "widen": "encoder.layer.{}.intermediate.dense",
    "narrow": "encoder.layer.{}.output.dense",
    "second_norm": "encoder.layer.{}.output.LayerNorm",
}
_DISTILBERT_BLOCK = {
    "query": "transformer.layer.{}.attention.q_lin",
    "key": "transformer.layer.{}.attention.k_lin",
    "value": "transformer.layer.{}.attention.v_lin",
    "mix": "transformer.layer.{}.attention.out_lin",
    "first_norm": "transformer.layer.{}.sa_layer_norm",
    "widen": "transformer.layer.{}.ffn.lin1",
    "narrow": "transformer.layer.{}.ffn.lin2",
    "second_norm": "transformer.layer.{}.output_layer_norm",
}
_BLOCKS = {"bert": _BERT_BLOCK, "roberta": _BERT_BLOCK, "distilbert": _DISTILBERT_BLOCK}
_ACTIVATIONS = {
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "relu": "relu",
}


def read_architecture(folder: Path, name: str) -> tuple[str, dict[str, Any]]:
    """Returns the model's type and `SpanReader`'s arguments, or says why it is no reader."""
    config = read_json(folder / CONFIG)
    with reading(folder / CONFIG):
        kind = _supported(name, "model type", config.get("model_type"), list(_BLOCKS))
        positions = config.get("position_embedding_type", "absolute")
        _supported(name, "kind of positions", positions, ["absolute"])
        classes = config.get("architectures")
        if classes and not any("QuestionAnswering" in each for each in classes):
            raise no_head(name)
        sizes = _distilbert_sizes(config) if kind == "distilbert" else _bert_sizes(config)
        activation = _supported(name, "activation", sizes["activation"], list(_ACTIVATIONS))
        sizes["activation"] = _ACTIVATIONS[activation]
        SpanReader(**sizes, name="check")  # Its constructor checks the sizes, and builds nothing.
    return kind, sizes


def no_head(name: str) -> ModelError:
    return ModelError(
        f"The reader {name} has no question-answering head. Name a model that was tuned to find "
        "answers in a text, such as deepset/tinyroberta-squad2."
    )


def stored_layers(reader: SpanReader, kind: str) -> Iterator[tuple[str, Any]]:
    """Yields each layer that a checkpoint fills, after its name in that checkpoint."""
    yield f"{kind}.embeddings.word_embeddings", reader.words
    yield f"{kind}.embeddings.position_embeddings", reader.positions
    if reader.segment_types:
        yield f"{kind}.embeddings.token_type_embeddings", reader.segments
    yield f"{kind}.embeddings.LayerNorm", reader.norm
    for index, block in enumerate(reader.encoder):
        for ours, theirs in _BLOCKS[kind].items():
            yield f"{kind}.{theirs.format(index)}", getattr(block, ours)
    yield HEAD, reader.head


def _supported(name: str, what: str, value: Any, choices: list[str]) -> str:
    if value not in choices:
        raise ModelError(
            f"The reader {name} has the {what} {value!r}. It must be one of: {', '.join(choices)}."
        )
    return value


def _bert_sizes(config: dict[str, Any]) -> dict[str, Any]:
    # RoBERTa counts positions from just after its padding's id.
    offset = config.get("pad_token_id", 1) + 1 if config["model_type"] == "roberta" else 0
    return {
        "vocabulary_size": config["vocab_size"],
        "width": config["hidden_size"],
        "blocks": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "inner_size": config["intermediate_size"],
        "max_tokens": config["max_position_embeddings"] - offset,
        "position_offset": offset,
        "segment_types": config.get("type_vocab_size", 2),
        "epsilon": config.get("layer_norm_eps", 1e-12),
        "activation": config.get("hidden_act", "gelu"),
    }


def _distilbert_sizes(config: dict[str, Any]) -> dict[str, Any]:
    return {
        "vocabulary_size": config["vocab_size"],
        "width": config["dim"],
        "blocks": config["n_layers"],
        "heads": config["n_heads"],
        "inner_size": config["hidden_dim"],
        "max_tokens": config["max_position_embeddings"],
        "segment_types": 0,
        "activation": config.get("activation", "gelu"),
    }
