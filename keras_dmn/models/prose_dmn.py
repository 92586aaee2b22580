import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import keras
from keras import ops

from keras_dmn import arguments, layers
from keras_dmn.answers.sentences import SentenceAnswers
from keras_dmn.answers.spans import SpanAnswers
from keras_dmn.errors import ModelError
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.preprocessing.shapes import PROSE_SHAPES, READER_SHAPES, WORD_BUCKETS
from keras_dmn.training.evidence_loss import EvidenceLoss
from keras_dmn.training.recipe import AdaptingRecipe

if TYPE_CHECKING:
    from keras_dmn.preprocessing.prose_encoder import ProseEncoder


@keras.saving.register_keras_serializable(package="keras_dmn")
class ProseDMN(MemoryNetwork):
    """A memory network for real documents, whose answer module is a pretrained reader.

    Its memory goes over the sentences several times, and picks those that the question needs. The
    reader sees only those. It answers with words from one of them exactly as they were typed, with
    "yes" or "no", or says that the story does not give the answer.

    The model has no vocabulary, so it needs no `Preprocessor`. `fit` trains the memory and adapts
    the reader with LoRA. Given validation data, it also calibrates the confidence. A saved file
    holds the reader's name and adapters, but not the reader itself.

    Args:
        reader: A BERT, RoBERTa or DistilBERT model for question answering, as a name on the Hugging
            Face hub or as a folder. It needs the extra `prose`. With `None`, nothing is downloaded:
            the model finds the evidence, and answers with its best sentence.
        units: The size of the memory's hidden layers.
        passes: How many times the memory goes over the sentences.
        passage_tokens: About how many tokens of sentences reach the reader, beside their headings.
            Without a reader, it is the number of words in the answer's `sentences`.
        splitting: The rule by which a text becomes sentences. `"prose"` understands paragraphs,
            Markdown and wrapped lines. `"plain"` ends a sentence at every full stop and line break.
        max_sentences: How many of a story's last sentences are read, or `None` to read them all.
        dropout: The rate of dropout in the memory.
        freeze_memory: Whether training leaves the memory as it is, and adapts only the reader.
        lora_rank: The rank of the reader's adapters. With 0, only its last layer is trained.
        adapted_blocks: How many of the reader's top blocks have adapters, or `None` for all.
        choices: The answers that need not stand in the story. The answers `true` and `false` in
            training data mean the first and the second.
        reader_revision: The reader's commit on the hub. By default it is the newest.
        reader_fingerprint: What a saved model knows its reader by. Leave this out.

    Example:

    ```python
    import keras_dmn

    story = "The shop opens at nine. The warranty lasts 24 months."
    train = [{"story": story, "question": "How long is the warranty?", "answer": "24 months"}]
    model = keras_dmn.ProseDMN(reader=None, passes=1)
    model.fit(train, epochs=2)
    answer = model.answer(story, "When does the shop open?")
    print(answer.text, answer.evidence)
    ```
    """

    recipe = AdaptingRecipe()

    def __init__(
        self,
        reader: str | os.PathLike[str] | None = "deepset/tinyroberta-squad2",
        units: int = 64,
        passes: int = 3,
        *,
        passage_tokens: int = 192,
        splitting: str = "prose",
        max_sentences: int | None = None,
        dropout: float = 0.1,
        freeze_memory: bool = False,
        lora_rank: int = 8,
        adapted_blocks: int | None = None,
        choices: Sequence[str] = ("yes", "no"),
        reader_revision: str | None = None,
        reader_fingerprint: str | None = None,
        **kwargs: Any,
    ) -> None:
        arguments.one_of("splitting", splitting, ["plain", "prose"])
        arguments.positive("passage_tokens", passage_tokens)

        # The memory
        remember = layers.EvidenceMemory(units, passes, dropout=dropout, name="memory")
        inputs = _inputs(PROSE_SHAPES)
        rarity = layers.TermRarity(WORD_BUCKETS, name="rarity")(inputs["term_words"])
        terms = keras.layers.Concatenate(dtype="float32")([rarity, inputs["terms"]])
        gate_logits = remember(
            inputs["facts"], inputs["paragraphs"], terms, inputs["entries"], inputs["mentions"]
        )
        select = layers.PassageSelection(passage_tokens)
        is_chosen = select(gate_logits[:, -1], inputs["lengths"], inputs["supporting"])

        # The answer
        if reader is None:
            tokenizer = reader_revision = reader_fingerprint = None
            freeze_memory = False  # There would be nothing left to train.
            kind = SentenceAnswers(decode := layers.SentenceDecoder(name="decoder"))
            state = decode(gate_logits[:, -1])
        else:
            checkpoint = _find_reader(reader, reader_revision, reader_fingerprint)
            reader, tokenizer = checkpoint.name, checkpoint.tokenizer()
            reader_revision, reader_fingerprint = checkpoint.revision, checkpoint.fingerprint
            span_reader = checkpoint.layer(lora_rank, adapted_blocks)
            read = layers.PassageReading(span_reader, tokenizer.closing, name="reading")
            kind = SpanAnswers(decode := layers.SpanDecoder(name="decoder"), choices)
            inputs |= _inputs(READER_SHAPES)
            state = decode(*read(inputs["prompt"], inputs["tokens"], is_chosen))

        # Config
        settings = {
            "reader": reader,
            "units": units,
            "passes": passes,
            "passage_tokens": passage_tokens,
            "splitting": splitting,
            "dropout": dropout,
            "freeze_memory": freeze_memory,
            "lora_rank": lora_rank,
            "adapted_blocks": adapted_blocks,
            "choices": list(choices),
            "reader_revision": reader_revision,
            "reader_fingerprint": reader_fingerprint,
        }
        super().__init__(
            inputs=inputs,
            attention=ops.sigmoid(gate_logits),
            state=state | {"gate_logits": gate_logits, "is_chosen": is_chosen},
            preprocessor=None,
            max_sentences=max_sentences,
            settings=settings,
            kind=kind,
            extra_losses=[] if freeze_memory else [EvidenceLoss()],
            **kwargs,
        )
        self._tokenizer = tokenizer
        remember.trainable = not freeze_memory  # A new model makes all its layers trainable.

    @classmethod
    def for_data(cls, examples: Any, preparing: dict[str, Any], **settings: Any) -> Self:
        for option in sorted(preparing.keys() - {"splitting"}):
            flag = option.replace("_", "-")
            raise ModelError(f"this model has no vocabulary, so it takes no --{flag}.")
        return cls(**preparing, **settings)

    @property
    def takes_text(self) -> bool:
        return True

    def changeable_settings(self) -> set[str]:
        """A model that has no reader can be given any. Otherwise `reader` finds a moved one."""
        new_reader = {"adapted_blocks", "lora_rank", "reader_revision"}
        own = {"dropout", "freeze_memory", "max_sentences", "passage_tokens", "reader"}
        return own | (new_reader if self._tokenizer is None else set())

    def make_encoder(self) -> "ProseEncoder":
        from keras_dmn.preprocessing.prose_encoder import ProseEncoder
        from keras_dmn.preprocessing.reader_encoder import ReaderEncoder

        settings, window = self._settings, self.max_sentences
        if self._tokenizer is None:
            return ProseEncoder(settings.splitting, window, settings.choices)
        room = self.get_layer("reading").prompt_tokens
        return ReaderEncoder(settings.splitting, window, self._tokenizer, settings.choices, room)

    def _adapt(self, examples: Any) -> None:
        """The first training data says how rare each word is."""
        if not (rarity := self.get_layer("rarity")).is_adapted:
            if self._settings.freeze_memory:
                raise ModelError(
                    "the memory is untrained, so it cannot be frozen. Start from a trained model, "
                    "as with --from prose-en."
                )
            rarity.adapt(*self.make_encoder().count_words(examples))

    def grown(self, examples: Any, max_vocabulary: int | None = None, **changes: Any) -> Self:
        """There is no vocabulary to grow, but a model that had no reader can be given one."""
        model = self.rebuilt(**changes)
        for name in ("rarity", "memory"):
            model.get_layer(name).set_weights(self.get_layer(name).get_weights())
        if self._tokenizer is not None and model._tokenizer is not None:
            model.set_weights(self.get_weights())
        return model

    def _arguments(self) -> dict[str, Any]:
        return vars(self._settings) | {"max_sentences": self.max_sentences}


def _inputs(shapes: dict[str, Any]) -> dict[str, Any]:
    return {
        name: keras.Input(shape, dtype=dtype, name=name) for name, (shape, dtype) in shapes.items()
    }


def _find_reader(
    name: str | os.PathLike[str], revision: str | None, fingerprint: str | None
) -> Any:
    from keras_dmn.pretrained import find_reader

    checkpoint = find_reader(name, revision)
    if fingerprint not in (None, checkpoint.fingerprint):
        raise ModelError(
            f"{name} is not the reader that this model was trained with, so its adapters do not "
            "fit. Name a copy of that reader."
        )
    return checkpoint
