from typing import TYPE_CHECKING, Any, Self

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.errors import ModelError
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import Vocabulary, batch_inputs
from keras_dmn.preprocessing.shapes import SPELLING_IDS
from keras_dmn.training.gate_loss import GateLoss
from keras_dmn.training.recipe import ModernRecipe, Recipe, ScheduledRecipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.pools import Pools
    from keras_dmn.preprocessing.preprocessor import Preprocessor
    from keras_dmn.training.epochs import Variation

_WORD_DROPOUT = 0.15  # Teaches a model that has the spelling to rely on it for an unknown word.


@keras.saving.register_keras_serializable(package="keras_dmn")
class DMN(MemoryNetwork):
    """The original Dynamic Memory Network (Kumar et al. 2016, arXiv 1506.07285).

    It also labels, tags and translates sentences. Where an argument is `None`, the model takes the
    form that suits the training data, as the preprocessor found it.

    Args:
        preprocessor: The `Preprocessor` that turns text into ids. It is saved with the model.
        units: The size of a word vector, of a fact and of the memory.
        passes: How many times the model goes over the facts. With `supervise_gates`, it is raised
            to one more than the most supporting facts that a training example has.
        vocabulary_size: The number of ids, with padding, for a model that has no `preprocessor`.
            Such a model takes only batches of ids.
        max_sentences: How many of a story's last sentences are read, or `None` to read them all.
        max_answer_words: The most tokens in an answer. By default it is the length of the longest
            answer that the preprocessor has seen, or 1 without a preprocessor.
        embedding_size: The size of pretrained word vectors, which are projected to the model's
            own size. A preprocessor that has such vectors sets it.
        freeze_embeddings: Whether training leaves the word vectors as they are.
        dropout: The rate of dropout on word vectors and before the answer.
        l2: The strength of the L2 penalty, which applies to weights but not to biases.
        facts: Whether the facts are `"sentences"` or `"words"`. By default they are words if 90%
            of the training stories are one sentence, or if some have tags.
        supervise_gates: Whether each pass is taught to pick the next supporting fact, and to stop
            after the last. A batch of ids then needs `"supporting"`, counted from 1.
        episode: How a pass sums the facts up. The default is `"gated_gru"`, or `"weighted_sum"`
            with `supervise_gates`.
        bilinear_features: Whether the gate sees the last two of the paper's nine features.
        bidirectional_input: Whether the story is also read backwards. By default it is, if the
            facts are words or the gates are supervised.
        bidirectional_episode: Whether each pass also goes over the facts backwards.
        share_gru: Whether the GRU that reads the story also reads the question.
        attending_decoder: Whether the decoder looks at the facts again for each word that it says.
            By default it does, if the facts are words and it copies or says several words.
        tagging: Whether the answer is a tag for each word. By default it is, if every training
            example has tags.
        sentence_encoder: `"gru"`, or a layer of your own that is called in
            the same way as `PositionalEncoding`.
        fusion: `None`, or a layer of your own that is called in the same
            way as `InputFusion`.
        memory: A layer of your own that is called in the same way as `EpisodicMemory`. It takes
            the place of the arguments about passes.
        recipe: `None` trains with AdamW. `"modern"` trains as `DMNPlus` does with that recipe, with
            Muon and with swapped names. That helps where there are few examples.
        copying: Whether the attending decoder can copy a word of the story, such as a name that it
            does not know. With `None`, as from the command, it can if the facts are words.

    Example:

    ```python
    import keras_dmn

    train = [
        {"story": f"Ada ran to the {place}.", "question": "Where is Ada?", "answer": place}
        for place in ["barn", "porch"]
    ]
    model = keras_dmn.DMN(keras_dmn.Preprocessor.from_data(train), units=8, passes=1)
    model.fit(train, epochs=2)
    print(model.answer("Ada ran to the porch.", "Where is Ada?"))
    ```
    """

    recipe = ScheduledRecipe(batch_size=32, learning_rate=0.004, weight_decay=0.1)

    def __init__(
        self,
        preprocessor: "Preprocessor | None" = None,
        units: int = 80,
        passes: int = 3,
        *,
        vocabulary_size: int | None = None,
        max_sentences: int | None = 250,
        max_answer_words: int | None = None,
        embedding_size: int | None = None,
        freeze_embeddings: bool = False,
        dropout: float = 0.25,
        l2: float = 0.0,
        facts: str | None = None,
        supervise_gates: bool = False,
        episode: str | None = None,
        bilinear_features: bool = True,
        bidirectional_input: bool | None = None,
        bidirectional_episode: bool = False,
        share_gru: bool = False,
        attending_decoder: bool | None = None,
        tagging: bool | None = None,
        sentence_encoder: str | keras.Layer = "gru",
        fusion: keras.Layer | None = None,
        memory: keras.Layer | None = None,
        recipe: str | None = None,
        copying: bool | None = False,
        **kwargs: Any,
    ) -> None:
        arguments.positive("units", units)
        arguments.fraction("dropout", dropout)
        vocabulary = Vocabulary(
            preprocessor, vocabulary_size, max_answer_words, embedding_size, freeze_embeddings
        )

        # The form that suits the data
        def data(name: str) -> Any:
            return getattr(preprocessor, name, False)

        is_spelled, tagging = data("spelling"), _given_or(tagging, data("tagging"))
        suits_words = (tagging or data("single_sentences") or is_spelled) and not supervise_gates
        facts = _given_or(facts, "words" if suits_words else "sentences")
        by_words = arguments.one_of("facts", facts, ["sentences", "words"]) == "words"
        if (supervise_gates and by_words) or (tagging and not by_words):
            raise ValueError(
                "Supervised gates need facts that are sentences, and tagging needs words. "
                f"Received: facts={facts!r}, supervise_gates={supervise_gates}, tagging={tagging}"
            )
        if self.recipe_for({"recipe": recipe}).swaps_names and is_spelled:
            raise ValueError("The modern recipe swaps names, so it cannot be used with tags.")
        if supervise_gates:
            passes = max(passes, data("max_supporting") + 1)
        is_summed = supervise_gates and not bidirectional_episode
        episode = _given_or(episode, "weighted_sum" if is_summed else "gated_gru")
        bidirectional_input = _given_or(bidirectional_input, by_words or supervise_gates)
        has_long_answers = vocabulary.answer_words > 1 and not tagging
        attends = by_words and (has_long_answers or bool(copying))
        attending_decoder = _given_or(attending_decoder, attends)
        can_copy = attending_decoder and by_words and not tagging
        copying = _given_or(copying, can_copy)
        if copying and not can_copy:
            raise ValueError(
                "Copying needs an attending decoder, facts that are words, and no tagging. "
                f"Received: attending_decoder={attending_decoder}, facts={facts!r}"
            )

        # Layers
        penalty = keras.regularizers.L2(l2) if l2 else None
        embed = vocabulary.embedding(units, penalty, _WORD_DROPOUT * is_spelled)
        gru = layers.WordGRU(units, penalty, bidirectional_input, name="input_gru")
        encode = arguments.layer("sentence_encoder", sentence_encoder, {"gru": gru})
        read_question = gru if share_gru else layers.WordGRU(units, penalty, name="question_gru")
        remember = memory or layers.EpisodicMemory(
            units,
            passes,
            episode,
            "gru",
            penalty,
            plain_features=True,
            bilinear_features=bilinear_features,
            bidirectional=bidirectional_episode,
            end_of_passes=supervise_gates,
        )
        drop = keras.layers.Dropout(dropout)

        # Graph
        inputs = batch_inputs(*["spelling"] * is_spelled)
        read = {name: ids for name, ids in inputs.items() if name != "question"}
        if by_words:
            read = {k: layers.StoryWords()(v, mask=inputs["story"] > 0) for k, v in read.items()}
        vectors, is_word = embed(read["story"]), read["story"] > 0
        if is_spelled:
            vectors += ops.mean(layers.WordEmbedding(SPELLING_IDS, units)(read["spelling"]), -2)
        is_fact = ops.any(is_word, axis=-1)
        found = encode(drop(vectors), mask=is_word)
        if fusion is not None:
            found = fusion(found, mask=is_fact)
        question = read_question(embed(inputs["question"]), mask=inputs["question"] > 0)

        if tagging:
            memories, attention = layers.WordwiseMemory(remember)(found, question, mask=is_fact)
            tag = layers.TagDecoder(vocabulary.answer_ids, name="decoder")
            state = tag(drop(memories), drop(found), mask=is_fact)
        elif copying:
            final_memory, attention, *_ = remember(found, question, mask=is_fact)
            # To the decoder, the story is one sentence.
            matches = layers.WordMatching()(ops.swapaxes(read["story"], 1, 2), inputs["question"])
            write = layers.AttendingDecoder(
                vocabulary.answer_ids, vocabulary.answer_words, units, penalty, name="decoder"
            )
            state = write(drop(final_memory), question, ops.expand_dims(found, 1), matches)
        else:
            final_memory, attention, *scores = remember(found, question, mask=is_fact)
            decode = layers.AnswerDecoder(
                vocabulary.answer_ids, vocabulary.answer_words, penalty, True, name="decoder"
            )
            seen = {"facts": found, "mask": is_fact} if attending_decoder else {}
            state = decode(drop(final_memory), question, **seen)
            if supervise_gates:
                state = state | {"gate_scores": _gate_scores(scores, remember)}

        # Config
        settings = vocabulary.settings | {
            "units": units,
            "passes": passes,
            "dropout": dropout,
            "l2": l2,
            "facts": facts,
            "supervise_gates": supervise_gates,
            "episode": episode,
            "bilinear_features": bilinear_features,
            "bidirectional_input": bidirectional_input,
            "bidirectional_episode": bidirectional_episode,
            "share_gru": share_gru,
            "attending_decoder": attending_decoder,
            "tagging": tagging,
            "sentence_encoder": sentence_encoder,
            "fusion": fusion,
            "memory": memory,
            "recipe": recipe,
            "copying": copying,
        }
        super().__init__(
            inputs=inputs,
            attention=attention,
            state=state,
            preprocessor=preprocessor,
            max_sentences=max_sentences,
            settings=settings,
            extra_losses=[GateLoss(attention.shape[1], max_sentences)] if supervise_gates else [],
            **kwargs,
        )

    @classmethod
    def for_data(cls, examples: Any, preparing: dict[str, Any], **settings: Any) -> Self:
        return super().for_data(examples, preparing, **{"copying": None} | settings)

    @classmethod
    def recipe_for(cls, settings: dict[str, Any]) -> Recipe:
        if (name := settings.get("recipe")) not in (None, "modern"):
            raise ModelError(
                "DMN's `recipe` must be left out, or be 'modern'. Its paper gives none to follow. "
                f"Received: recipe={name!r}"
            )
        return ModernRecipe(batch_size=64, has_penalty=True) if name else cls.recipe

    def variations(self, pools: "Pools") -> list["Variation"]:
        from keras_dmn.training.task_disguise import TaskDisguise

        variations = super().variations(pools)
        if self._settings.copying:
            variations.append(TaskDisguise.of(pools, self._require_preprocessor().vocabulary_size))
        return variations


def _given_or(value: Any, default: Any) -> Any:
    return default if value is None else value


def _gate_scores(further_outputs: list[Any], memory: keras.Layer) -> Any:
    if not further_outputs:
        raise ValueError(
            "With `supervise_gates`, `memory` must also return its gates' scores, as "
            f"`EpisodicMemory(..., end_of_passes=True)` does. Received: memory={memory!r}"
        )
    return further_outputs[0]
