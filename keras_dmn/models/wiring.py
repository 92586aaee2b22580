"""What the models' constructors share."""

from typing import TYPE_CHECKING, Any

import keras

from keras_dmn import arguments, layers
from keras_dmn.preprocessing.shapes import ID_SHAPES
from keras_dmn.training.recipe import Recipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor

PAPERS_L2 = 3e-4  # The paper gives no strength. With a weaker one, task 2 is learned by heart.


def batch_inputs(*more: str) -> dict[str, Any]:
    """Makes the symbolic inputs that a model of your own is wired from.

    Args:
        *more: The names of further inputs, which may be `"heads"`, `"shapes"` and `"spelling"`.

    Returns:
        A dict of `keras.Input`s that take int32 ids, with 0 for padding. `"story"` has the shape
        `(batch, sentences, words)`, and `"question"` has the shape `(batch, words)`.

    Example:

    ```python
    import keras_dmn

    inputs = keras_dmn.batch_inputs()
    vectors = keras_dmn.layers.WordEmbedding(100, 16)(inputs["story"])
    assert vectors.shape == (None, None, None, 16)
    ```
    """
    names = ["story", "question", *more]
    return {name: keras.Input(ID_SHAPES[name], dtype="int32", name=name) for name in names}


class Vocabulary:
    """The five arguments that every model of ids has about its words, and what follows from them.

    Attributes:
        ids: The number of known ids, with padding.
        answer_ids: The number of those that an answer can use.
        answer_words: The most words in an answer.
        settings: The arguments as a model file holds them.
    """

    def __init__(
        self,
        preprocessor: "Preprocessor | None",
        vocabulary_size: int | None,
        max_answer_words: int | None,
        embedding_size: int | None,
        freeze_embeddings: bool,
    ) -> None:
        if max_answer_words is not None:
            arguments.positive("max_answer_words", max_answer_words)
        self._vectors, self._has_tags = None, False
        if preprocessor is None and vocabulary_size is not None:
            self.ids = self.answer_ids = vocabulary_size
            self.answer_words = max_answer_words or 1
        elif preprocessor and hasattr(preprocessor, "answer_words") and vocabulary_size is None:
            self.ids, self.answer_ids = preprocessor.vocabulary_size, preprocessor.answer_words + 1
            self.answer_words = max_answer_words or preprocessor.max_answer_words
            self._vectors, self._has_tags = preprocessor.vectors, preprocessor.tagging
        else:
            raise ValueError(
                "A model needs either a `Preprocessor` or `vocabulary_size`, and not both. "
                f"Received: preprocessor={preprocessor!r:.60}, vocabulary_size={vocabulary_size!r}"
            )
        self.settings: dict[str, Any] = {
            "vocabulary_size": vocabulary_size,
            "max_answer_words": max_answer_words,
            "embedding_size": embedding_size if self._vectors is None else self._vectors.shape[1],
            "freeze_embeddings": freeze_embeddings,
        }

    def refuse_tags(self) -> None:
        if self._has_tags:
            raise ValueError(
                "Only DMN answers once for each word, as tags need. Use --model dmn, or LinkedDMN "
                "with --attending-decoder, which says the tags one after another."
            )

    def embedding(
        self, units: int, penalty: Any = None, word_dropout: float = 0.0
    ) -> layers.WordEmbedding:
        """Returns the model's word vectors, which start as the preprocessor's if it has some."""
        pretrained_size = self.settings["embedding_size"]
        layer = layers.WordEmbedding(
            self.ids,
            units,
            None if pretrained_size else penalty,  # It would wear pretrained ones away.
            table_units=pretrained_size,
            freeze=self.settings["freeze_embeddings"],
            word_dropout=word_dropout,
            name="embedding",
        )
        if self._vectors is not None:
            layer.build((None,))
            layer.embeddings.assign(keras.ops.pad(self._vectors, [(1, 1), (0, 0)]))
        return layer


def l2_penalty(l2: float, recipe: Recipe) -> keras.regularizers.Regularizer | None:
    """Returns the regularizer of DMN+ or TreeDMN."""
    if not recipe.has_penalty and l2 not in (0, PAPERS_L2):
        raise ValueError(
            "`l2` belongs to the paper's recipe, and the modern one has weight decay in its place. "
            f"Received: l2={l2}"
        )
    return keras.regularizers.L2(l2) if l2 and recipe.has_penalty else None
