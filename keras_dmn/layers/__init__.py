"""The layers that the models are wired from. They use only `keras.ops` and know nothing of text."""

from keras_dmn.layers.answer_decoder import AnswerDecoder
from keras_dmn.layers.antecedents import Antecedents
from keras_dmn.layers.attending_decoder import AttendingDecoder
from keras_dmn.layers.attention_gru_cell import AttentionGRUCell
from keras_dmn.layers.copy_decoder import CopyDecoder
from keras_dmn.layers.distinct_sentences import DistinctSentences
from keras_dmn.layers.episodic_memory import EpisodicMemory
from keras_dmn.layers.evidence_memory import EvidenceMemory
from keras_dmn.layers.evidence_scores import EvidenceScores
from keras_dmn.layers.input_fusion import InputFusion
from keras_dmn.layers.linked_memory import LinkedMemory
from keras_dmn.layers.missing_words import MissingWords
from keras_dmn.layers.neighbour_fusion import NeighbourFusion
from keras_dmn.layers.passage_reading import PassageReading
from keras_dmn.layers.passage_selection import PassageSelection
from keras_dmn.layers.positional_encoding import PositionalEncoding
from keras_dmn.layers.role_encoding import RoleEncoding
from keras_dmn.layers.run_decoder import RunDecoder
from keras_dmn.layers.sentence_decoder import SentenceDecoder
from keras_dmn.layers.span_decoder import SpanDecoder
from keras_dmn.layers.span_reader import SpanReader
from keras_dmn.layers.story_words import StoryWords
from keras_dmn.layers.tag_decoder import TagDecoder
from keras_dmn.layers.term_rarity import TermRarity
from keras_dmn.layers.tree_lstm import TreeLSTM
from keras_dmn.layers.word_context import WordContext
from keras_dmn.layers.word_embedding import WordEmbedding
from keras_dmn.layers.word_gru import WordGRU
from keras_dmn.layers.word_links import WordLinks
from keras_dmn.layers.word_matching import WordMatching
from keras_dmn.layers.word_traits import WordTraits
from keras_dmn.layers.wordwise_memory import WordwiseMemory

__all__ = [
    "AnswerDecoder",
    "Antecedents",
    "AttendingDecoder",
    "AttentionGRUCell",
    "CopyDecoder",
    "DistinctSentences",
    "EpisodicMemory",
    "EvidenceMemory",
    "EvidenceScores",
    "InputFusion",
    "LinkedMemory",
    "MissingWords",
    "NeighbourFusion",
    "PassageReading",
    "PassageSelection",
    "PositionalEncoding",
    "RoleEncoding",
    "RunDecoder",
    "SentenceDecoder",
    "SpanDecoder",
    "SpanReader",
    "StoryWords",
    "TagDecoder",
    "TermRarity",
    "TreeLSTM",
    "WordContext",
    "WordEmbedding",
    "WordGRU",
    "WordLinks",
    "WordMatching",
    "WordTraits",
    "WordwiseMemory",
]
