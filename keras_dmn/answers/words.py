from typing import TYPE_CHECKING, Any

import keras

from keras_dmn.answers.kind import AnswerKind, Tensors
from keras_dmn.layers import AnswerDecoder

if TYPE_CHECKING:
    from keras_dmn.answers.reach import Reach
    from keras_dmn.preprocessing.encoder import Encoded, Encoder
    from keras_dmn.preprocessing.preprocessor import Preprocessor


class WordAnswers(AnswerKind):
    """Answers that a decoder writes a word at a time."""

    writes_text = True

    def __init__(self, decoder: keras.Layer, preprocessor: "Preprocessor | None") -> None:
        super().__init__(decoder)
        self._preprocessor: Any = preprocessor

    def reach(self, encoder: "Encoder") -> "Reach | None":
        from keras_dmn.answers.reach import Reach  # It needs TensorFlow.

        decoder, copies = self.decoder, getattr(self.decoder, "copies", False)
        if self._preprocessor is None or not (copies or isinstance(decoder, AnswerDecoder)):
            return None  # There is no telling what a decoder of the user's own can say.
        table = self._preprocessor.table
        return Reach(encoder, table, decoder.vocabulary_size, decoder.max_words, copies)

    def targets(self, x: Tensors, y: Any) -> Any:
        answer, most = super().targets(x, y), self.decoder.max_words
        # In text, an answer that is too long only counts as wrong. In ids, it is a mistake.
        if self._preprocessor is None and (answer.shape[1] or 0) > most:
            raise ValueError(
                f"Answers must have at most `max_answer_words`={most} ids. "
                f"Received: answers of shape {tuple(answer.shape)}"
            )
        return answer

    def text(self, outputs: Tensors, encoded: "Encoded") -> Tensors:
        return {"answer": self._preprocessor.decode(outputs["answer"], encoded.unknown_spellings)}

    def needs_for(self, longest_answer: int) -> dict[str, Any]:
        return {"max_answer_words": None} if self.decoder.max_words < longest_answer else {}
