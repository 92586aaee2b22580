from typing import TYPE_CHECKING, Any

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import PAPERS_L2, Vocabulary, batch_inputs, l2_penalty
from keras_dmn.training.recipe import ModernRecipe, Recipe, named_recipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="keras_dmn")
class DMNPlus(MemoryNetwork):
    """DMN+ (Xiong et al. 2016, arXiv 1603.01417), compiled with the paper's recipe.

    The paper's steps from DMN to DMN+ are arguments:

        DMN    sentence_encoder="gru", fusion=None, episode="weighted_sum", update="gru"
        DMN2   episode="weighted_sum", update="gru"
        DMN3   update="gru"
        DMN+   the defaults

    Args:
        preprocessor: The `Preprocessor` that turns text into ids. It is saved with the model.
        units: The size of a word vector, of a fact and of the memory.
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
        l2: The strength of the L2 penalty, which applies to weights but not to biases.
        sentence_encoder: `"positional"`, `"gru"`, or a layer of your own that is called in
            the same way as `PositionalEncoding`.
        fusion: `"bidirectional"`, `None`, or a layer of your own that is called in the same
            way as `InputFusion`.
        episode: How a pass sums the facts up, either `"attention_gru"` or `"weighted_sum"`.
        update: How the memory takes an episode in, either `"untied_relu"` or `"gru"`.
        memory: A layer of your own that is called in the same way as `EpisodicMemory`. It takes
            the place of `passes`, `episode` and `update`.
        recipe: How the model is trained. `"paper"` is the paper's way. `"modern"` learns the hard
            tasks better, and with fewer restarts. It has weight decay in place of `l2`.

    Example:

    ```python
    import keras_dmn

    train = [
        {"story": f"Ada ran to the {place}.", "question": "Where is Ada?", "answer": place}
        for place in ["barn", "porch"]
    ]
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(train), units=8, passes=1)
    model.fit(train, epochs=2)
    print(model.answer("Ada ran to the porch.", "Where is Ada?"))
    ```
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
        l2: float = PAPERS_L2,
        sentence_encoder: str | keras.Layer = "positional",
        fusion: str | keras.Layer | None = "bidirectional",
        episode: str = "attention_gru",
        update: str = "untied_relu",
        memory: keras.Layer | None = None,
        recipe: str = "paper",
        **kwargs: Any,
    ) -> None:
        arguments.positive("units", units)
        arguments.fraction("dropout", dropout)
        vocabulary = Vocabulary(
            preprocessor, vocabulary_size, max_answer_words, embedding_size, freeze_embeddings
        )
        vocabulary.refuse_tags()

        # Layers
        penalty = l2_penalty(l2, self.recipe_for({"recipe": recipe}))
        embed = vocabulary.embedding(units, penalty)
        encoders = {
            "positional": layers.PositionalEncoding(),
            "gru": layers.WordGRU(units, penalty),
        }
        encode = arguments.layer("sentence_encoder", sentence_encoder, encoders)
        fusions = {"bidirectional": layers.InputFusion(units, penalty), None: None}
        fuse = arguments.layer("fusion", fusion, fusions)
        read_question = layers.WordGRU(units, penalty, name="question_gru")
        remember = memory or layers.EpisodicMemory(units, passes, episode, update, penalty)
        decode = layers.AnswerDecoder(
            vocabulary.answer_ids, vocabulary.answer_words, penalty, name="decoder"
        )
        drop = keras.layers.Dropout(dropout)

        # Graph
        inputs = batch_inputs()
        is_word = inputs["story"] > 0
        is_fact = ops.any(is_word, axis=-1)
        if sentence_encoder == "positional":  # It reads each sentence alone, and many repeat.
            distinct, places = layers.DistinctSentences()(inputs["story"])
            sentences = ops.squeeze(encode(embed(distinct), mask=distinct > 0), 0)
            facts = drop(ops.take(sentences, places, axis=0))
        else:
            facts = drop(encode(embed(inputs["story"]), mask=is_word))
        if fuse is not None:
            facts = fuse(facts, mask=is_fact)
        question = read_question(embed(inputs["question"]), mask=inputs["question"] > 0)
        final_memory, attention = remember(facts, question, mask=is_fact)

        # Config
        settings = vocabulary.settings | {
            "units": units,
            "passes": passes,
            "dropout": dropout,
            "l2": l2,
            "sentence_encoder": sentence_encoder,
            "fusion": fusion,
            "episode": episode,
            "update": update,
            "memory": memory,
            "recipe": recipe,
        }
        super().__init__(
            inputs=inputs,
            attention=attention,
            state=decode(drop(final_memory), drop(question)),
            preprocessor=preprocessor,
            max_sentences=max_sentences,
            settings=settings,
            **kwargs,
        )

    @classmethod
    def recipe_for(cls, settings: dict[str, Any]) -> Recipe:
        return named_recipe(settings.get("recipe", "paper"), cls.recipe, ModernRecipe())
