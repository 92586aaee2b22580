from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import (
    SPELLING_IDS,
    batch_inputs,
    own_settings,
    sizes_of,
    word_embedding,
)
from keras_dmn.training.recipe import ScheduledRecipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor

_WORD_DROPOUT = 0.15  # Teaches a model that has the spelling to rely on it for an unknown word.


@keras.saving.register_keras_serializable(package="keras_dmn")
class DMN(MemoryNetwork):
    """The original Dynamic Memory Network (Kumar et al. 2016, arXiv 1506.07285).

    It also labels, tags and translates sentences. An argument that is `None` follows the training
    data, as the preprocessor found it.

    Example:

        model = keras_dmn.DMN(keras_dmn.Preprocessor.from_data(train), supervise_gates=True)
        model.fit(train, validation_data=validation, epochs=50)
        model.answer("Mary got the milk. Mary went to the garden.", "Where is the milk?")

    Args:
        preprocessor: What turns text into ids. It is saved with the model.
        units: The size of word vectors, facts and the memory.
        passes: How many times the facts are read. `supervise_gates` raises it to one more than the
            most supporting facts of a training example.
        vocabulary_size: In place of `preprocessor`, the number of ids, with padding. The model then
            takes only batches of ids.
        max_sentences: How many of a story's last sentences are read, or `None` for all.
        max_answer_words: The most tokens in an answer. Defaults to the preprocessor's, or to 1.
        embedding_size: The size of word vectors that are projected to the model's. It is set by
            the preprocessor's pretrained vectors.
        freeze_embeddings: Whether training leaves the word vectors as they are.
        dropout: The rate on word vectors and before the answer.
        l2: The strength of the penalty on weights, but not on biases.
        facts: `"sentences"` or `"words"`. By default words, if 90% of the stories are one sentence
            or some have tags.
        supervise_gates: Whether pass i is taught to pick the i-th supporting fact, and then to
            stop. A batch of ids needs `supporting`, counted from 1.
        episode: `"gated_gru"`, or with `supervise_gates` by default `"weighted_sum"`.
        bilinear_features: Whether the gate sees the last two of the paper's nine features.
        bidirectional_input: Whether the story is also read backwards. By default, for word facts
            and supervised gates.
        bidirectional_episode: Whether the episode GRU also reads backwards.
        share_gru: Whether the story's GRU reads the question too.
        attending_decoder: Whether the decoder attends to the facts at each step. By default, where
            facts are words and answers have several.
        tagging: Whether the answer is a tag for each word. By default, if every example has tags.
        sentence_encoder: `"gru"`, or a layer called as `PositionalEncoding` is.
        fusion: `None`, or a layer called as `InputFusion` is.
        memory: A layer called as `EpisodicMemory` is, in place of the arguments about passes.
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
        **kwargs: Any,
    ) -> None:
        settings = _settled(own_settings(locals()), preprocessor)
        _, answer_ids, words = sizes_of(preprocessor, settings)
        is_spelled = getattr(preprocessor, "spelling", False)

        # Layers
        penalty = keras.regularizers.L2(l2) if l2 else None
        embed = word_embedding(preprocessor, settings, units, penalty, _WORD_DROPOUT * is_spelled)
        gru = layers.WordGRU(units, penalty, settings["bidirectional_input"], name="input_gru")
        encode = arguments.layer("sentence_encoder", sentence_encoder, {"gru": gru})
        read_question = gru if share_gru else layers.WordGRU(units, penalty, name="question_gru")
        remember = memory or layers.EpisodicMemory(
            units,
            settings["passes"],
            settings["episode"],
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
        if settings["facts"] == "words":
            read = {k: layers.StoryWords()(v, mask=inputs["story"] > 0) for k, v in read.items()}
        vectors, is_word = embed(read["story"]), read["story"] > 0
        if is_spelled:
            vectors += ops.mean(layers.WordEmbedding(SPELLING_IDS, units)(read["spelling"]), -2)
        is_fact = ops.any(is_word, axis=-1)
        found = encode(drop(vectors), mask=is_word)
        if fusion is not None:
            found = fusion(found, mask=is_fact)
        question = read_question(embed(inputs["question"]), mask=inputs["question"] > 0)

        if settings["tagging"]:
            memories, attention = layers.WordwiseMemory(remember)(found, question, mask=is_fact)
            tag = layers.TagDecoder(answer_ids, name="decoder")
            state = tag(drop(memories), drop(found), mask=is_fact)
        else:
            final_memory, attention, *scores = remember(found, question, mask=is_fact)
            decode = layers.AnswerDecoder(answer_ids, words, penalty, True, name="decoder")
            seen = {"facts": found, "mask": is_fact} if settings["attending_decoder"] else {}
            state = decode(drop(final_memory), question, **seen)
            if supervise_gates:
                state = state | {"gate_scores": scores[0]}

        super().__init__(
            inputs=inputs,
            attention=attention,
            state=state,
            preprocessor=preprocessor,
            max_sentences=max_sentences,
            settings=settings,
            **kwargs,
        )


def _settled(settings: dict[str, Any], preprocessor: "Preprocessor | None") -> dict[str, Any]:
    """Replaces each `None` that follows the data. The result is what a model file holds."""

    def settle(name: str, default: Any) -> Any:
        settings[name] = default if settings[name] is None else settings[name]
        return settings[name]

    def data(name: str) -> Any:
        return getattr(preprocessor, name, False)

    is_supervised, is_tagging = settings["supervise_gates"], settle("tagging", data("tagging"))
    suits_words = is_tagging or data("single_sentences") or data("spelling")
    facts = settle("facts", "words" if suits_words and not is_supervised else "sentences")
    has_word_facts = arguments.one_of("facts", facts, ["sentences", "words"]) == "words"
    if (is_supervised and has_word_facts) or (is_tagging and not has_word_facts):
        raise ValueError(
            "Supervised gates need facts that are sentences, and tagging needs words. Received: "
            f"facts={facts!r}, supervise_gates={is_supervised}, tagging={is_tagging}"
        )
    if is_supervised:
        settings["passes"] = max(settings["passes"], data("max_supporting") + 1)
    is_summed = is_supervised and not settings["bidirectional_episode"]
    settle("episode", "weighted_sum" if is_summed else "gated_gru")
    settle("bidirectional_input", has_word_facts or is_supervised)
    has_long_answers = sizes_of(preprocessor, settings).answer_words > 1
    settle("attending_decoder", has_word_facts and has_long_answers and not is_tagging)
    return settings
