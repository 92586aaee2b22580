"""The layers that the models are wired from. They use only `keras.ops` and know nothing of text."""

from keras_dmn.layers.answer_decoder import AnswerDecoder
from keras_dmn.layers.attention_gru_cell import AttentionGRUCell
from keras_dmn.layers.distinct_sentences import DistinctSentences
from keras_dmn.layers.episodic_memory import EpisodicMemory
from keras_dmn.layers.input_fusion import InputFusion
from keras_dmn.layers.positional_encoding import PositionalEncoding
from keras_dmn.layers.word_embedding import WordEmbedding
from keras_dmn.layers.word_gru import WordGRU

__all__ = [
    "AnswerDecoder",
    "AttentionGRUCell",
    "DistinctSentences",
    "EpisodicMemory",
    "InputFusion",
    "PositionalEncoding",
    "WordEmbedding",
    "WordGRU",
]
