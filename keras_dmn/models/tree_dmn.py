from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import batch_inputs, own_settings, sizes_of, word_embedding
from keras_dmn.training.recipe import Recipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="keras_dmn")
class TreeDMN(MemoryNetwork):
    """DMN+ with each sentence encoded by a child-sum TreeLSTM over its dependency tree.

    A tree comes from the example's `heads`, or else from the parser. A batch of ids needs `heads`
    in the shape of `story`.

    Example:

        model = keras_dmn.TreeDMN(keras_dmn.Preprocessor.from_data(train))
        model.fit(train, validation_data=validation, epochs=20)
        model.answer("Mary got the milk. Mary went to the garden.", "Where is the milk?")

    Args:
        preprocessor: What turns text into ids. It is saved with the model.
        units: The size of word vectors, facts and the memory.
        passes: How many times the facts are read.
        vocabulary_size: In place of `preprocessor`, the number of ids, with padding. The model then
            takes only batches of ids.
        max_sentences: How many of a story's last sentences are read, or `None` for all.
        max_answer_words: The most tokens in an answer. Defaults to the preprocessor's, or to 1.
        embedding_size: The size of word vectors that are projected to the model's. It is set by
            the preprocessor's pretrained vectors.
        freeze_embeddings: Whether training leaves the word vectors as they are.
        dropout: The rate on sentence vectors and before the answer.
        l2: The strength of the penalty on weights, but not on biases.
        parser: A spaCy pipeline's name or folder. It is loaded when a sentence first needs it.
        max_tree_depth: How far a word may be below the root. A deeper one is hung from an ancestor.
        sentence_encoder: `"tree_lstm"`, or a layer called as `TreeLSTM` is.
        fusion: `"bidirectional"`, `None`, or a layer called as `InputFusion` is.
        memory: A layer called as `EpisodicMemory` is, in place of `passes`.
    """

    recipe = Recipe()

    def __init__(
        self,
        preprocessor: "Preprocessor | None" = None,
        units: int = 80,
        passes: int = 3,
        *,
        vocabulary_size: int | None = None,
        max_sentences: int | None = 70,
        max_answer_words: int | None = None,
        embedding_size: int | None = None,
        freeze_embeddings: bool = False,
        dropout: float = 0.1,
        l2: float = 3e-4,
        parser: str = "en_core_web_sm",
        max_tree_depth: int | None = None,
        sentence_encoder: str | keras.Layer = "tree_lstm",
        fusion: str | keras.Layer | None = "bidirectional",
        memory: keras.Layer | None = None,
        **kwargs: Any,
    ) -> None:
        settings = own_settings(locals()) | {"parser": str(parser)}
        _, answer_ids, words = sizes_of(preprocessor, settings)

        # Layers
        penalty = keras.regularizers.L2(l2) if l2 else None
        embed = word_embedding(preprocessor, settings, units, penalty)
        encoders = {"tree_lstm": layers.TreeLSTM(units, max_tree_depth, penalty)}
        encode = arguments.layer("sentence_encoder", sentence_encoder, encoders)
        fusions = {"bidirectional": layers.InputFusion(units, penalty), None: None}
        fuse = arguments.layer("fusion", fusion, fusions)
        read_question = layers.WordGRU(units, penalty, name="question_gru")
        remember = memory or layers.EpisodicMemory(units, passes, kernel_regularizer=penalty)
        decode = layers.AnswerDecoder(answer_ids, words, penalty, name="decoder")
        drop = keras.layers.Dropout(dropout)

        # Graph
        inputs = batch_inputs("heads")
        is_fact = ops.any(inputs["story"] > 0, axis=-1)
        both = ops.concatenate([inputs["story"], inputs["heads"]], -1)
        distinct, places = layers.DistinctSentences()(both)
        story, heads = ops.split(distinct, 2, -1)
        sentences = ops.squeeze(encode(embed(story), heads, mask=story > 0), 0)
        facts = drop(ops.take(sentences, places, axis=0))
        if fuse is not None:
            facts = fuse(facts, mask=is_fact)
        question = read_question(embed(inputs["question"]), mask=inputs["question"] > 0)
        final_memory, attention = remember(facts, question, mask=is_fact)

        super().__init__(
            inputs=inputs,
            attention=attention,
            state=decode(drop(final_memory), drop(question)),
            preprocessor=preprocessor,
            max_sentences=max_sentences,
            settings=settings,
            **kwargs,
        )
