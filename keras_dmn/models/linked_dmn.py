import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.layers.base import Projection, small_initializer
from keras_dmn.layers.word_stems import WordStems
from keras_dmn.models.linked_forms import PlainForm, form_class
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import Vocabulary
from keras_dmn.training.recipe import Recipe, ScheduledRecipe, WritingRecipe
from keras_dmn.training.support_loss import SupportLoss

if TYPE_CHECKING:
    from keras_dmn.preprocessing.encoder import Encoder
    from keras_dmn.preprocessing.pools import Pools
    from keras_dmn.preprocessing.preprocessor import Preprocessor
    from keras_dmn.training.epochs import Variation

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

    recipe = ScheduledRecipe(disguises_words=True, settling_steps=150)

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
        if link_channels < 0 or link_channels % 4:
            raise ValueError(
                f"`link_channels` must be a multiple of 4. Received: link_channels={link_channels}"
            )
        if shortlist is not None:
            shortlist = arguments.positive("shortlist", shortlist)
        if whole_names is None:
            whole_names = getattr(preprocessor, "has_phrases", False) and not attending_decoder
        form = form_class(whole_names, attending_decoder)(units, dropout)
        declines = learn_to_decline or getattr(preprocessor, "has_unanswerable", False)

        # Layers
        embed = form.embedding(vocabulary)
        encode = arguments.layer("sentence_encoder", sentence_encoder, {"roles": None})
        fusions = {"neighbours": layers.NeighbourFusion(), None: None}
        fuse = arguments.layer("fusion", fusion, fusions)
        decode = form.decoder(vocabulary, declines=declines, name="decoder")
        drop = keras.layers.Dropout(dropout)

        def pool(roles: Any) -> Any:
            return Projection(units, kernel_initializer=small_initializer())(ops.sum(roles, -2))

        # Graph
        inputs = form.inputs(preprocessor)
        story, asked = inputs["story"], inputs["question"]
        is_fact = ops.any(story > 0, axis=-1)
        matches = same_words = layers.WordMatching()(story, asked)
        if stems := getattr(preprocessor, "stems", ()):
            matches = layers.WordMatching()(*map(WordStems(stems), (story, asked)))
        question_words, words, is_word, places = form.read(embed, inputs, matches)

        question_roles = layers.RoleEncoding(form.role_units)(question_words, mask=asked > 0)
        question = keras.layers.LayerNormalization(epsilon=1e-5)(pool(question_roles))

        roles = ops.squeeze(layers.RoleEncoding(form.role_units)(words, mask=is_word), 0)
        if encode is None:
            facts = drop(ops.take(pool(roles), places, axis=0))
        else:
            facts = drop(encode(keras.layers.Dense(units)(embed(story)), mask=story > 0))
        roles = ops.take(roles, places, axis=0)
        word_features = form.word_features(roles, words, places)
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
        seen = facts, attention, word_features, same_words
        state = form.start_answer(decode, drop(final), question, *seen)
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
            kind=form.answer_kind(decode, preprocessor, calibration),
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
        from keras_dmn.preprocessing.shortlist_encoder import ShortlistEncoder

        words, settings = self._require_preprocessor(), self._settings
        encoder = self._form().encoder_class()
        if settings.shortlist is None:
            return encoder(words, self.max_sentences)
        return ShortlistEncoder(encoder(words, None), words, self.max_sentences, settings.shortlist)

    def variations(self, pools: "Pools") -> list["Variation"]:
        from keras_dmn.training.unanswerable import AskAboutStrangers

        kind = self._form().disguise_class()
        disguise = kind.of(pools, self._require_preprocessor().vocabulary_size)
        variations: list[Variation] = [disguise] * self.recipe.disguises_words
        if self._settings.learn_to_decline:
            variations.insert(0, AskAboutStrangers(pools[0], disguise.is_name))
        return variations

    def grown(self, examples: Any, max_vocabulary: int | None = None, **changes: Any) -> Self:
        return super().grown(examples, max_vocabulary, **{"calibration": None} | changes)

    def changeable_settings(self) -> set[str]:
        return super().changeable_settings() | {"calibration", "learn_to_decline", "shortlist"}

    def _form(self) -> PlainForm:
        given = self._settings
        return form_class(given.whole_names, given.attending_decoder)(given.units, given.dropout)
