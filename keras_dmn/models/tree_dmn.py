from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.models.wiring import PAPERS_L2, Vocabulary, batch_inputs, l2_penalty
from keras_dmn.training.recipe import ModernRecipe, ModernTreeRecipe, Recipe, named_recipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="keras_dmn")
class TreeDMN(MemoryNetwork):
    """DMN+ with each sentence encoded by a child-sum TreeLSTM over its dependency tree.

    A tree comes from the example's `heads`, or else from the parser. A batch of ids needs `heads`
    in the shape of `story`.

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
        parser: A spaCy pipeline's name or folder. It is loaded when a sentence first needs it.
        max_tree_depth: How far a word may be below the root. A deeper one is hung from an ancestor.
        sentence_encoder: `"tree_lstm"`, or a layer of your own that is called in the same way
            as `TreeLSTM`.
        fusion: `"bidirectional"`, `None`, or a layer of your own that is called in the same
            way as `InputFusion`.
        memory: A layer of your own that is called in the same way as `EpisodicMemory`. It takes
            the place of `passes`.
        recipe: How the model is trained. `"paper"` is the paper's way. `"modern"` learns the hard
            tasks better, and with fewer restarts. It has weight decay in place of `l2`.

    Example:

    ```python
    import keras_dmn

    tree = {"words": ["Ada", "ran", "home"], "heads": [2, 0, 2]}
    train = [tree | {"question": "Who ran?", "answer": "Ada"}]
    model = keras_dmn.TreeDMN(keras_dmn.Preprocessor.from_data(train), units=8, passes=1)
    model.fit(train, epochs=2)
    print(model.predict(train)["answer"])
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
        parser: str = "en_core_web_sm",
        max_tree_depth: int | None = None,
        sentence_encoder: str | keras.Layer = "tree_lstm",
        fusion: str | keras.Layer | None = "bidirectional",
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
        encoders = {"tree_lstm": layers.TreeLSTM(units, max_tree_depth, penalty)}
        encode = arguments.layer("sentence_encoder", sentence_encoder, encoders)
        fusions = {"bidirectional": layers.InputFusion(units, penalty), None: None}
        fuse = arguments.layer("fusion", fusion, fusions)
        read_question = layers.WordGRU(units, penalty, name="question_gru")
        remember = memory or layers.EpisodicMemory(units, passes, kernel_regularizer=penalty)
        decode = layers.AnswerDecoder(
            vocabulary.answer_ids, vocabulary.answer_words, penalty, name="decoder"
        )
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
        if recipe == "modern" and sentence_encoder == "tree_lstm":
            _start_like_dmn_plus(encode, fuse if fusion == "bidirectional" else None)

        # Config
        settings = vocabulary.settings | {
            "units": units,
            "passes": passes,
            "dropout": dropout,
            "l2": l2,
            "parser": str(parser),
            "max_tree_depth": max_tree_depth,
            "sentence_encoder": sentence_encoder,
            "fusion": fusion,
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
        # An encoder of the caller's own does not get the starting weights that let it learn slowly.
        is_ours = settings.get("sentence_encoder", "tree_lstm") == "tree_lstm"
        modern = ModernTreeRecipe() if is_ours else ModernRecipe()
        return named_recipe(settings.get("recipe", "paper"), cls.recipe, modern)


def _start_like_dmn_plus(tree: layers.TreeLSTM, fusion: layers.InputFusion | None) -> None:
    """Starts a sentence's vector as position encoding's does, with depth in place of position.

    The first half is near a sum of the words. The second half turns its sign at each level of the
    tree, so that who did it differs from whom it was done to.
    """
    units = tree.units  # Word vectors have this size too.
    turns = np.arange(units) >= units // 2
    kernel = np.zeros((2 * units, 3 * units))  # From x and s, to i, o and the candidate u.
    # The gates i and o let 1 / 2.3 of a child's state through.
    kernel[:, 2 * units :] = np.concatenate([0.4 * np.eye(units), np.diag(-2.3 * turns)])
    tree.gates.kernel.assign(kernel)
    tree.gates.bias.assign(np.repeat([0, 2, 0], units))
    tree.forget.kernel.assign(np.zeros((2 * units, units)))
    tree.forget.bias.assign(np.where(turns, -3, 3))
    # A root's state is faint, and the fusion's own state would drown it.
    for gru in (fusion.forward_gru, fusion.backward_gru) if fusion else ():
        gru.project.kernel.assign(8 * gru.project.kernel.numpy())
