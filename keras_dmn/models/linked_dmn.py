from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.layers.base import Projection, small_initializer
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import Vocabulary, batch_inputs
from keras_dmn.training.recipe import ScheduledRecipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="keras_dmn")
class LinkedDMN(MemoryNetwork):
    """A memory network that knows that facts which share a word belong together.

    It matches words within each example and can copy one into its answer, so it also answers about
    names that it has never seen. It learns from answers alone.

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
        **kwargs: Any,
    ) -> None:
        arguments.positive("units", units)
        arguments.fraction("dropout", dropout)
        vocabulary = Vocabulary(
            preprocessor, vocabulary_size, max_answer_words, embedding_size, freeze_embeddings
        )
        vocabulary.refuse_tags()
        if link_channels < 0 or link_channels % 4:
            raise ValueError(
                f"`link_channels` must be a multiple of 4. Received: link_channels={link_channels}"
            )
        role_units = units - units // 4

        # Layers
        embed = vocabulary.embedding(role_units)
        encode = arguments.layer("sentence_encoder", sentence_encoder, {"roles": None})
        fusions = {"neighbours": layers.NeighbourFusion(), None: None}
        fuse = arguments.layer("fusion", fusion, fusions)
        decode = layers.CopyDecoder(vocabulary.answer_ids, vocabulary.answer_words, name="decoder")
        drop = keras.layers.Dropout(dropout)

        def pool(roles: Any) -> Any:
            return Projection(units, kernel_initializer=small_initializer())(ops.sum(roles, -2))

        # Graph
        inputs = batch_inputs()
        story, asked = inputs["story"], inputs["question"]
        is_fact = ops.any(story > 0, axis=-1)
        matches = layers.WordMatching()(story, asked)

        question_roles = layers.RoleEncoding(role_units)(embed(asked), mask=asked > 0)
        question = keras.layers.LayerNormalization(epsilon=1e-5)(pool(question_roles))

        distinct, places = layers.DistinctSentences()(ops.minimum(story, vocabulary.ids))
        roles = layers.RoleEncoding(role_units)(embed(distinct), mask=distinct > 0)
        roles = ops.squeeze(roles, 0)
        if encode is None:
            facts = drop(ops.take(pool(roles), places, axis=0))
        else:
            facts = drop(encode(keras.layers.Dense(units)(embed(story)), mask=story > 0))
        roles = word_features = ops.take(roles, places, axis=0)
        if link_channels:
            facts, links = layers.WordLinks(link_channels)(facts, roles, question_roles, matches)
            word_features = ops.concatenate([roles, links], -1)
        if fuse is not None:
            facts = fuse(facts, mask=is_fact)

        if memory is None:
            remember = layers.LinkedMemory(units, passes, link_channels // 4, walk)
            final_memory, attention = remember(facts, question, roles, matches, mask=is_fact)
        else:
            final_memory, attention = memory(facts, question, mask=is_fact)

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
        }
        super().__init__(
            inputs=inputs,
            attention=attention,
            state=decode(drop(final_memory), question, facts, attention, word_features, matches),
            preprocessor=preprocessor,
            max_sentences=max_sentences,
            settings=settings,
            **kwargs,
        )
