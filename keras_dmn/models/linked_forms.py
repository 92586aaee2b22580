"""The three forms of `LinkedDMN`, which differ in how they read words and how they say them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import keras
from keras import ops

from keras_dmn import layers, limits
from keras_dmn.answers.copies import CopiedAnswers, RunAnswers
from keras_dmn.layers.decoder import State
from keras_dmn.layers.word_matching import Matches
from keras_dmn.models.wiring import Vocabulary, batch_inputs
from keras_dmn.preprocessing.shapes import SPELLING_FEATURES, SPELLING_IDS, WORD_SHAPES

if TYPE_CHECKING:
    from keras_dmn.preprocessing.id_encoders import IdEncoder
    from keras_dmn.training.disguise import Disguise

_ROOM_FOR_LONGER_NAMES = 8  # In tokens, beyond the longest answer that training has.

# The question's word vectors, the distinct sentences' with their mask, and those sentences' places.
Reading = tuple[Any, Any, Any, Any]


@dataclass(frozen=True)
class PlainForm:
    """Reads each word alone, and copies one word at a time."""

    units: int
    dropout: float
    answer_kind: ClassVar[type[CopiedAnswers]] = CopiedAnswers

    @property
    def role_units(self) -> int:
        return self.units - self.units // 4

    def inputs(self, preprocessor: Any) -> dict[str, Any]:
        return batch_inputs()

    def embedding(self, vocabulary: Vocabulary) -> layers.WordEmbedding:
        vocabulary.refuse_tags()
        return vocabulary.embedding(self.role_units)

    def read(self, embed: Any, inputs: dict[str, Any], matches: Matches) -> Reading:
        question = embed(inputs["question"])
        known = ops.minimum(inputs["story"], embed.vocabulary_size)
        distinct, places = layers.DistinctSentences()(known)
        return question, embed(distinct), distinct > 0, places

    def word_features(self, roles: Any, words: Any, places: Any) -> Any:
        """Returns what the decoder sees of each word of the story."""
        return roles

    def decoder(self, vocabulary: Vocabulary, **options: Any) -> Any:
        return layers.CopyDecoder(vocabulary.answer_ids, vocabulary.answer_words, **options)

    def start_answer(self, decode: Any, memory: Any, question: Any, *seen: Any) -> State:
        """`seen` is the facts, the attention, the words' features and the matches."""
        return decode(memory, question, *seen)

    def encoder_class(self) -> "type[IdEncoder]":
        from keras_dmn.preprocessing.id_encoders import IdEncoder

        return IdEncoder

    def disguise_class(self) -> "type[Disguise]":
        from keras_dmn.training.disguise import Disguise

        return Disguise


class WholeNamesForm(PlainForm):
    """Reads words with their traits and their sentence, and copies a run of them."""

    answer_kind = RunAnswers

    def inputs(self, preprocessor: Any) -> dict[str, Any]:
        return batch_inputs("shapes")

    def read(self, embed: Any, inputs: dict[str, Any], matches: Matches) -> Reading:
        find_traits = layers.WordTraits(WORD_SHAPES)
        story_traits, question_traits = find_traits(inputs["shapes"], matches)
        count = find_traits.trait_count

        def read(ids: Any, traits: Any) -> Any:
            marks = layers.WordEmbedding(count + 1, embed.units)(traits + 1)
            in_context = layers.WordContext(max(2 * embed.units // 3, 1))
            return in_context(embed(ids) + marks / 2, mask=ids > 0)

        # Two sentences are the same only if their traits are too, so one number holds both.
        known = ops.minimum(inputs["story"], embed.vocabulary_size)
        distinct, places = layers.DistinctSentences()(known * count + story_traits)
        question = read(inputs["question"], question_traits)
        return question, read(distinct // count, distinct % count), distinct > 0, places

    def decoder(self, vocabulary: Vocabulary, **options: Any) -> Any:
        roomy = min(vocabulary.answer_words + _ROOM_FOR_LONGER_NAMES, limits.MAX_ANSWER_TOKENS)
        words = vocabulary.settings["max_answer_words"] or roomy
        return layers.RunDecoder(vocabulary.answer_ids, words, **options)

    def encoder_class(self) -> "type[IdEncoder]":
        from keras_dmn.preprocessing.id_encoders import MarkedEncoder

        return MarkedEncoder

    def disguise_class(self) -> "type[Disguise]":
        from keras_dmn.training.name_disguise import NameDisguise

        return NameDisguise


class WritingForm(PlainForm):
    """Reads words with their sentence and any spelling, and attends to them as it writes."""

    def inputs(self, preprocessor: Any) -> dict[str, Any]:
        return batch_inputs(*["spelling"] * getattr(preprocessor, "spelling", False))

    def embedding(self, vocabulary: Vocabulary) -> layers.WordEmbedding:
        return vocabulary.embedding(2 * self.units)

    def read(self, embed: Any, inputs: dict[str, Any], matches: Matches) -> Reading:
        parts = [ops.minimum(inputs["story"], embed.vocabulary_size)]
        if "spelling" in inputs:
            parts += [inputs["spelling"][..., number] for number in range(SPELLING_FEATURES)]
        # Two sentences are the same only if their unknown words are spelled alike too.
        distinct, places = layers.DistinctSentences()(ops.concatenate(parts, -1))
        ids, *spelling = ops.split(distinct, len(parts), -1)
        words = embed(ids)
        if spelling:
            features = layers.WordEmbedding(SPELLING_IDS, embed.units)(ops.stack(spelling))
            words += ops.mean(features, 0)
        words = keras.layers.Dropout(self.dropout)(words)
        in_context = layers.WordContext(max(3 * embed.units // 4, 1))(words, mask=ids > 0)
        return embed(inputs["question"]), in_context, ids > 0, places

    def word_features(self, roles: Any, words: Any, places: Any) -> Any:
        return ops.take(ops.squeeze(words, 0), places, axis=0)

    def decoder(self, vocabulary: Vocabulary, **options: Any) -> Any:
        sizes = vocabulary.answer_ids, vocabulary.answer_words, 2 * self.units
        return layers.AttendingDecoder(*sizes, **options)

    def start_answer(self, decode: Any, memory: Any, question: Any, *seen: Any) -> State:
        facts, attention, words, matches = seen
        return decode(memory, question, words, matches, facts, attention)

    def encoder_class(self) -> "type[IdEncoder]":
        from keras_dmn.preprocessing.id_encoders import MixedEncoder

        return MixedEncoder

    def disguise_class(self) -> "type[Disguise]":
        from keras_dmn.training.task_disguise import TaskDisguise

        return TaskDisguise


def form_class(whole_names: bool, attending_decoder: bool) -> type[PlainForm]:
    if whole_names and attending_decoder:
        raise ValueError("`whole_names` and `attending_decoder` are two decoders. Choose one.")
    return WholeNamesForm if whole_names else WritingForm if attending_decoder else PlainForm
