from typing import TYPE_CHECKING

import keras

from keras_dmn.answers.kind import AnswerKind
from keras_dmn.answers.tags import TagAnswers
from keras_dmn.answers.words import WordAnswers
from keras_dmn.layers import TagDecoder

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


def kind_of(decoder: keras.Layer, preprocessor: "Preprocessor | None") -> AnswerKind:
    """Returns the kind of answer that a decoder gives, for a model that names none."""
    kind = TagAnswers if isinstance(decoder, TagDecoder) else WordAnswers
    return kind(decoder, preprocessor)
