"""What the models' constructors share."""

from typing import TYPE_CHECKING, Any, NamedTuple

import keras

from keras_dmn import arguments, layers

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor

SPELLING_IDS, SPELLING_FEATURES = 2**13, 5

_SHAPES = {
    "story": (None, None),
    "question": (None,),
    "heads": (None, None),
    "spelling": (None, None, SPELLING_FEATURES),
}


def batch_inputs(*more: str) -> dict[str, Any]:
    """Returns a model's symbolic inputs, which are ids with 0 for padding.

    They are `story`, `question`, and those of `"heads"` and `"spelling"` that are named.
    """
    names = ["story", "question", *more]
    return {name: keras.Input(_SHAPES[name], dtype="int32", name=name) for name in names}


def own_settings(names: dict[str, Any]) -> dict[str, Any]:
    """Picks a constructor's arguments out of its `locals()`, apart from those of the base class."""
    others = ("self", "__class__", "kwargs", "preprocessor", "max_sentences")
    settings = {name: value for name, value in names.items() if name not in others}
    arguments.positive("units", settings["units"])
    arguments.fraction("dropout", settings["dropout"])
    if (vectors := getattr(names["preprocessor"], "vectors", None)) is not None:
        settings["embedding_size"] = vectors.shape[1]
    return settings


class Sizes(NamedTuple):
    ids: int
    answer_ids: int
    answer_words: int


def sizes_of(preprocessor: "Preprocessor | None", settings: dict[str, Any]) -> Sizes:
    """Returns the number of known ids, the number that answers use, and an answer's most words."""
    vocabulary_size, words = settings["vocabulary_size"], settings["max_answer_words"]
    if words is not None:
        arguments.positive("max_answer_words", words)
    if preprocessor is None and vocabulary_size is not None:
        return Sizes(vocabulary_size, vocabulary_size, words or 1)
    if not hasattr(preprocessor, "answer_words") or vocabulary_size is not None:
        raise ValueError(
            "A model needs either a `Preprocessor` or `vocabulary_size`, and not both. "
            f"Received: preprocessor={preprocessor!r:.60}, vocabulary_size={vocabulary_size!r}"
        )
    assert preprocessor is not None
    if preprocessor.tagging and "tagging" not in settings:
        raise ValueError("Only DMN answers once for each word, as tags need. Use --model dmn.")
    words = words or preprocessor.max_answer_words
    return Sizes(preprocessor.vocabulary_size, preprocessor.answer_words + 1, words)


def word_embedding(
    preprocessor: "Preprocessor | None",
    settings: dict[str, Any],
    units: int,
    penalty: Any = None,
    word_dropout: float = 0.0,
) -> layers.WordEmbedding:
    """Returns the model's word vectors, which start as the preprocessor's if it has some."""
    layer = layers.WordEmbedding(
        sizes_of(preprocessor, settings).ids,
        units,
        None if settings["embedding_size"] else penalty,  # It would wear pretrained ones away.
        table_units=settings["embedding_size"],
        freeze=settings["freeze_embeddings"],
        word_dropout=word_dropout,
        name="embedding",
    )
    if (vectors := getattr(preprocessor, "vectors", None)) is not None:
        layer.build((None,))
        layer.embeddings.assign(keras.ops.pad(vectors, [(1, 1), (0, 0)]))
    return layer
