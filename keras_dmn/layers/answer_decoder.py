from typing import Any

import keras
from keras import ops

from keras_dmn.layers.base import Projection
from keras_dmn.layers.decoder import Carry, Decoder, State, repeat_for_steps, run_gru
from keras_dmn.layers.word_embedding import WordEmbedding


@keras.saving.register_keras_serializable(package="keras_dmn")
class AnswerDecoder(Decoder):
    """Answers from the final memory with one word or, through a GRU, with several.

        one word:  y = softmax(W [q; m] + b)
        several:   a_0 = m,   a_t = GRU([y_t−1; q], a_t−1),   y_t = softmax(W a_t + b)

    From Kumar et al. 2016, arXiv 1506.07285, and Xiong et al. 2016, arXiv 1603.01417.

    Args:
        vocabulary_size: The number of ids that an answer can use, with padding.
        max_words: The most words in an answer. Above 1, the GRU is used.
        kernel_regularizer: A regularizer for the weights, but not the biases.

    Shapes:
        memory `(batch, units)`, question `(batch, D)` -> the state for `score` and `generate`

    Example:

        decoder = AnswerDecoder(vocabulary_size=40, max_words=3)
        state = decoder(memory, question)
        targets, logits, weights = decoder.score(state, answer)  # to train
        ids, confidence = decoder.generate(state)  # to answer
    """

    def __init__(
        self,
        vocabulary_size: int,
        max_words: int = 1,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, max_words, **kwargs)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(self, memory_shape: Any, question_shape: Any) -> None:
        units, both = memory_shape[-1], memory_shape[-1] + question_shape[-1]
        shared = {"kernel_regularizer": self.kernel_regularizer, "dtype": self.dtype_policy}
        self.classifier = Projection(self.vocabulary_size, **shared)
        self.classifier.build((None, both if self.max_words == 1 else units))
        if self.max_words > 1:
            self.said = WordEmbedding(self.vocabulary_size, units, dtype=self.dtype_policy)
            self.said.build((None, None))
            self.gru = keras.layers.GRU(
                units,
                return_sequences=True,
                return_state=True,
                recurrent_regularizer=self.kernel_regularizer,
                **shared,
            )
            self.gru.build((None, None, both))

    def call(self, memory: Any, question: Any) -> State:
        return {"memory": memory, "question": question}

    def _start(self, state: State) -> Carry:
        return (state["memory"],)

    def _continue(self, state: State, previous: Any, carry: Carry) -> tuple[Any, Carry]:
        if self.max_words == 1:
            outputs = ops.expand_dims(ops.concatenate([state["question"], *carry], -1), 1)
        else:
            question = repeat_for_steps(state["question"], previous)
            inputs = ops.concatenate([self.said(previous), question], -1)
            outputs, hidden = run_gru(self.gru, inputs, carry[0])
            carry = (hidden,)
        return ops.cast(self.classifier(outputs), "float32"), carry

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer)
        }
