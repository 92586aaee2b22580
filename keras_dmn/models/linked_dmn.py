import functools
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import keras
from keras import ops

from keras_dmn import arguments, layers, limits
from keras_dmn.answers.copies import CopiedAnswers, RunAnswers
from keras_dmn.layers.base import Projection, small_initializer
from keras_dmn.layers.word_stems import WordStems
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import Vocabulary, batch_inputs
from keras_dmn.preprocessing.shapes import SPELLING_FEATURES, SPELLING_IDS, WORD_SHAPES
from keras_dmn.training.recipe import Recipe, ScheduledRecipe, WritingRecipe
from keras_dmn.training.support_loss import SupportLoss

if TYPE_CHECKING:
    from keras_dmn.preprocessing.encoder import Encoder
    from keras_dmn.preprocessing.pools import Pools
    from keras_dmn.preprocessing.preprocessor import Preprocessor
    from keras_dmn.training.epochs import Variation

_ROOM_FOR_LONGER_NAMES = 8  # In tokens, beyond the longest answer that training has.
_NO_SHAPES = (
    "This model reads a text's marks and capitals, and these batches do not have them, so it will "
    "answer text less well. Train on `model.batches(examples)`, or build it with whole_names=False."
)


@keras.saving.register_keras_serializable(package="keras_dmn")
class LinkedDMN(MemoryNetwork):
    """A memory network that knows that facts which share a word belong together.

    It matches words within each example and can copy one into its answer, so it also answers about
    names that it has never seen. It needs nothing but answers to learn from. If some of its
    training examples have `answerable` set to false, it learns to say that the story does not tell.

    Args:
        preprocessor: The `Preprocessor` that turns text into ids. It is saved with the model.
        units: The size of a fact and of the memory. A word vector has three quarters of it.
        passes: How many times the model goes over the facts.
        vocabulary_size: The number of ids, with padding, for a model that has no `preprocessor`.
            Such a model takes only batches of ids.
        max_sentences: How many of a story's last sentences are read, or `None` to read them all.
        max_answer_words: The most tokens in an answer. By default it is the length of the longest
            answer that the preprocessor has seen, or 1 without a preprocessor.
        embedding_size: The size of pretrained word vectors, which are projected to the model's
            own size. A preprocessor that has such vectors sets it.
        freeze_embeddings: Whether training leaves the word vectors as they are.
        dropout: The rate of dropout on sentence vectors and before the answer.
        link_channels: The size of the links between mentions of a word, which must be a multiple
            of 4. With 0, the model has no links.
        walk: Whether gates favour facts that share a rare word with what was just read.
        sentence_encoder: `"roles"`, or a layer of your own that is called in
            the same way as `PositionalEncoding`.
        fusion: `"neighbours"`, `None`, or a layer of your own that is called in the same
            way as `InputFusion`.
        memory: A layer of your own that is called in the same way as `EpisodicMemory`. It takes
            the place of `LinkedMemory`.
        whole_names: Whether the model reads each sentence in order, with its capitals and marks,
            and copies a name of any number of words exactly as typed. It then trains about half as
            fast. By default it does so if some training answers are runs of several story words.
        learn_to_decline: Whether training also asks about names that a story lacks, so that the
            model learns to give no answer from data that has no such example.
        pronouns: Whether links follow a sentence that refers back to an earlier one.
        supervise_gates: Whether the model also learns from the `supporting` facts of the examples
            that have them. Its `evidence` is then what it has learned to call supporting.
        shortlist: The most sentences that the memory goes over, or `None` for all in the window.
            From a longer story, it takes those that the question's words lead to. Set
            `max_sentences` to `None` with it, and a story may have a million sentences.
        calibration: A slope and a bias for the log-odds of the confidence, or `None` to leave it as
            the probability of the answer. `grown` leaves them out, as they suit only these weights.
        attending_decoder: Whether the model reads each sentence in order, and looks at its words
            again for each word that it says. One model can then also label, tag and translate
            sentences. Its word vectors and its decoder have twice the size `units`.

    Example:

    ```python
    import keras_dmn

    train = [
        {"story": f"Ada ran to the {place}.", "question": "Where is Ada?", "answer": place}
        for place in ["barn", "porch"]
    ]
    model = keras_dmn.LinkedDMN(keras_dmn.Preprocessor.from_data(train), units=8, passes=1)
    model.fit(train, epochs=2)
    print(model.answer("Ada ran to the porch.", "Where is Ada?"))
    ```
    """

    recipe = ScheduledRecipe(disguises_words=True)

    def __init__(
        self,
        preprocessor: "Preprocessor | None" = None,
        units: int = 64,
        passes: int = 4,
        *,
        vocabulary_size: int | None = None,
        max_sentences: int | None = 250,
        max_answer_words: int | None = None,
        embedding_size: int | None = None,
        freeze_embeddings: bool = False,
        dropout: float = 0.0,
        link_channels: int = 16,
        walk: bool = True,
        sentence_encoder: str | keras.Layer = "roles",
        fusion: str | keras.Layer | None = "neighbours",
        memory: keras.Layer | None = None,
        whole_names: bool | None = None,
        learn_to_decline: bool = False,
        pronouns: bool = False,
        supervise_gates: bool = False,
        shortlist: int | None = None,
        calibration: Sequence[float] | None = None,
        attending_decoder: bool = False,
        **kwargs: Any,
    ) -> None:
        arguments.positive("units", units)
        arguments.fraction("dropout", dropout)
        vocabulary = Vocabulary(
            preprocessor, vocabulary_size, max_answer_words, embedding_size, freeze_embeddings
        )
        if not attending_decoder:
            vocabulary.refuse_tags()
        if link_channels < 0 or link_channels % 4:
            raise ValueError(
                f"`link_channels` must be a multiple of 4. Received: link_channels={link_channels}"
            )
        if shortlist is not None:
            shortlist = arguments.positive("shortlist", shortlist)
        if whole_names is None:
            whole_names = getattr(preprocessor, "has_phrases", False) and not attending_decoder
        if whole_names and attending_decoder:
            raise ValueError("`whole_names` and `attending_decoder` are two decoders. Choose one.")
        declines = learn_to_decline or getattr(preprocessor, "has_unanswerable", False)
        role_units, answer_words = units - units // 4, vocabulary.answer_words
        if whole_names and max_answer_words is None:
            answer_words = min(answer_words + _ROOM_FOR_LONGER_NAMES, limits.MAX_ANSWER_TOKENS)

        # Layers
        embed = vocabulary.embedding(2 * units if attending_decoder else role_units)
        encode = arguments.layer("sentence_encoder", sentence_encoder, {"roles": None})
        fusions = {"neighbours": layers.NeighbourFusion(), None: None}
        fuse = arguments.layer("fusion", fusion, fusions)
        decoder: Any = layers.RunDecoder if whole_names else layers.CopyDecoder
        read, more_inputs = (_words_in_context, ["shapes"]) if whole_names else (_words_alone, [])
        if attending_decoder:
            decoder = functools.partial(layers.AttendingDecoder, units=2 * units)
            read = functools.partial(_spelled_words, dropout=dropout)
            more_inputs = ["spelling"] * getattr(preprocessor, "spelling", False)
        decode = decoder(vocabulary.answer_ids, answer_words, declines=declines, name="decoder")
        drop = keras.layers.Dropout(dropout)

        def pool(roles: Any) -> Any:
            return Projection(units, kernel_initializer=small_initializer())(ops.sum(roles, -2))

        # Graph
        inputs = batch_inputs(*more_inputs)
        story, asked = inputs["story"], inputs["question"]
        is_fact = ops.any(story > 0, axis=-1)
        matches = same_words = layers.WordMatching()(story, asked)
        if stems := getattr(preprocessor, "stems", ()):
            matches = layers.WordMatching()(*map(WordStems(stems), (story, asked)))
        question_words, words, is_word, places = read(embed, inputs, matches)

        question_roles = layers.RoleEncoding(role_units)(question_words, mask=asked > 0)
        question = keras.layers.LayerNormalization(epsilon=1e-5)(pool(question_roles))

        roles = ops.squeeze(layers.RoleEncoding(role_units)(words, mask=is_word), 0)
        if encode is None:
            facts = drop(ops.take(pool(roles), places, axis=0))
        else:
            facts = drop(encode(keras.layers.Dense(units)(embed(story)), mask=story > 0))
        roles = word_features = ops.take(roles, places, axis=0)
        if attending_decoder:
            word_features = ops.take(ops.squeeze(words, 0), places, axis=0)
        if whole_names:
            facts = layers.MissingWords(channels=8)(facts, question_roles, matches)
        if link_channels:
            facts, links = layers.WordLinks(link_channels)(facts, roles, question_roles, matches)
            word_features = ops.concatenate([word_features, links], -1)
        found = {}
        if pronouns:
            facts, found["antecedents"] = layers.Antecedents()(facts, mask=is_fact)
        if fuse is not None:
            facts = fuse(facts, mask=is_fact)

        if memory is None:
            remember = layers.LinkedMemory(
                units, passes, link_channels // 4, walk, namesakes=whole_names
            )
            final, attention = remember(facts, question, roles, matches, mask=is_fact, **found)
        else:
            final, attention = memory(facts, question, mask=is_fact)
        if attending_decoder:
            state = decode(drop(final), question, word_features, same_words, facts, attention)
        else:
            state = decode(drop(final), question, facts, attention, word_features, same_words)
        if supervise_gates:
            logits = layers.EvidenceScores(units // 2 + 1)(facts, final, attention, mask=is_fact)
            state |= {"evidence_logits": logits, "attention": attention}

        # Config
        settings = vocabulary.settings | {
            "units": units,
            "passes": passes,
            "dropout": dropout,
            "link_channels": link_channels,
            "walk": walk,
            "sentence_encoder": sentence_encoder,
            "fusion": fusion,
            "memory": memory,
            "whole_names": whole_names,
            "learn_to_decline": learn_to_decline,
            "pronouns": pronouns,
            "supervise_gates": supervise_gates,
            "shortlist": shortlist,
            "calibration": calibration and list(map(float, calibration)),
            "attending_decoder": attending_decoder,
        }
        super().__init__(
            inputs=inputs,
            attention=attention,
            state=state,
            preprocessor=preprocessor,
            max_sentences=max_sentences,
            settings=settings,
            kind=(RunAnswers if whole_names else CopiedAnswers)(decode, preprocessor, calibration),
            extra_losses=[SupportLoss()] * supervise_gates,
            **kwargs,
        )
        if whole_names:
            self.input_spec = None  # Keras would refuse a batch before `call` could complete it.

    @classmethod
    def recipe_for(cls, settings: dict[str, Any]) -> Recipe:
        return WritingRecipe() if settings.get("attending_decoder") else cls.recipe

    @classmethod
    def for_data(cls, examples: Any, preparing: dict[str, Any], **settings: Any) -> Self:
        if settings.get("shortlist"):  # Only this rule cuts a sentence that is past the limit.
            preparing = {"splitting": "prose"} | preparing
        return super().for_data(examples, preparing, **settings)

    def call(self, inputs: dict[str, Any], training: bool | None = None) -> dict[str, Any]:
        """A batch of ids that does not say how its words were written can still be read."""
        if "shapes" in self.input and "shapes" not in inputs and "story" in inputs:
            if training:
                logging.getLogger("keras_dmn").warning(_NO_SHAPES)
            inputs = inputs | {"shapes": ops.zeros_like(inputs["story"])}
        return super().call(inputs, training)

    def make_encoder(self) -> "Encoder":
        from keras_dmn.preprocessing.id_encoders import IdEncoder, MarkedEncoder, MixedEncoder
        from keras_dmn.preprocessing.shortlist_encoder import ShortlistEncoder

        words, settings = self._require_preprocessor(), self._settings
        encoder = MarkedEncoder if settings.whole_names else IdEncoder
        encoder = MixedEncoder if settings.attending_decoder else encoder
        if settings.shortlist is None:
            return encoder(words, self.max_sentences)
        return ShortlistEncoder(encoder(words, None), words, self.max_sentences, settings.shortlist)

    def variations(self, pools: "Pools") -> list["Variation"]:
        from keras_dmn.training.disguise import Disguise
        from keras_dmn.training.name_disguise import NameDisguise
        from keras_dmn.training.task_disguise import TaskDisguise
        from keras_dmn.training.unanswerable import AskAboutStrangers

        kind = NameDisguise if self._settings.whole_names else Disguise
        kind = TaskDisguise if self._settings.attending_decoder else kind
        disguise = kind.of(pools, self._require_preprocessor().vocabulary_size)
        variations: list[Variation] = [disguise] * self.recipe.disguises_words
        if self._settings.learn_to_decline:
            variations.insert(0, AskAboutStrangers(pools[0], disguise.is_name))
        return variations

    def grown(self, examples: Any, max_vocabulary: int | None = None, **changes: Any) -> Self:
        return super().grown(examples, max_vocabulary, **{"calibration": None} | changes)

    def changeable_settings(self) -> set[str]:
        return super().changeable_settings() | {"calibration", "learn_to_decline", "shortlist"}


def _words_alone(embed: Any, inputs: dict[str, Any], matches: Any) -> tuple[Any, Any, Any, Any]:
    """Returns the question's vectors, the distinct sentences' with their mask, and their places."""
    question = embed(inputs["question"])
    known = ops.minimum(inputs["story"], embed.vocabulary_size)
    distinct, places = layers.DistinctSentences()(known)
    return question, embed(distinct), distinct > 0, places


def _words_in_context(
    embed: Any, inputs: dict[str, Any], matches: Any
) -> tuple[Any, Any, Any, Any]:
    """Does the same for words that have their traits, and have taken in their sentence."""
    find_traits = layers.WordTraits(WORD_SHAPES)
    story_traits, question_traits = find_traits(inputs["shapes"], matches)
    count = find_traits.trait_count

    def read(ids: Any, traits: Any) -> Any:
        marks = layers.WordEmbedding(count + 1, embed.units)(traits + 1)
        return layers.WordContext(max(2 * embed.units // 3, 1))(
            embed(ids) + marks / 2, mask=ids > 0
        )

    # Two sentences are the same only if their traits are too, so one number holds both.
    known = ops.minimum(inputs["story"], embed.vocabulary_size)
    distinct, places = layers.DistinctSentences()(known * count + story_traits)
    question = read(inputs["question"], question_traits)
    return question, read(distinct // count, distinct % count), distinct > 0, places


def _spelled_words(
    embed: Any, inputs: dict[str, Any], matches: Any, dropout: float
) -> tuple[Any, Any, Any, Any]:
    """Does the same for words that have taken in their sentence, and their spelling if given."""
    parts = [ops.minimum(inputs["story"], embed.vocabulary_size)]
    if "spelling" in inputs:
        parts += [inputs["spelling"][..., number] for number in range(SPELLING_FEATURES)]
    # Two sentences are the same only if their unknown words are spelled alike too.
    distinct, places = layers.DistinctSentences()(ops.concatenate(parts, -1))
    ids, *spelling = ops.split(distinct, len(parts), -1)
    words = embed(ids)
    if spelling:
        words += ops.mean(layers.WordEmbedding(SPELLING_IDS, embed.units)(ops.stack(spelling)), 0)
    words = keras.layers.Dropout(dropout)(words)
    in_context = layers.WordContext(max(3 * embed.units // 4, 1))(words, mask=ids > 0)
    return embed(inputs["question"]), in_context, ids > 0, places
