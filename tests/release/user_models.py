"""Models as a user of the first release wrote them. Stored files need them to stay as they are."""

import keras

import keras_dmn
from keras_dmn import layers


@keras.saving.register_keras_serializable(package="release")
class UserDMN(keras_dmn.MemoryNetwork):
    def __init__(self, preprocessor, units=4, **kwargs):
        embed = layers.WordEmbedding(preprocessor.vocabulary_size, units)
        remember = layers.EpisodicMemory(units, passes=2, episode="weighted_sum", update="gru")
        decode = layers.AnswerDecoder(preprocessor.answer_words + 1, name="decoder")

        inputs = keras_dmn.batch_inputs()
        is_word = inputs["story"] > 0
        is_fact = keras.ops.any(is_word, axis=-1)
        sentences = layers.PositionalEncoding()(embed(inputs["story"]), mask=is_word)
        facts = layers.NeighbourFusion()(sentences, mask=is_fact)
        question = layers.WordGRU(units)(embed(inputs["question"]), mask=inputs["question"] > 0)
        memory, attention = remember(facts, question, mask=is_fact)
        graph = {"inputs": inputs, "attention": attention, "state": decode(memory, question)}
        super().__init__(**graph, preprocessor=preprocessor, settings={"units": units}, **kwargs)


@keras.saving.register_keras_serializable(package="release")
class UserTagger(keras_dmn.MemoryNetwork):
    def __init__(self, preprocessor, units=4, facts="words", **kwargs):
        embed = layers.WordEmbedding(preprocessor.vocabulary_size, units)
        remember = layers.WordwiseMemory(layers.EpisodicMemory(units, 1, "weighted_sum"))
        decode = layers.TagDecoder(preprocessor.answer_words + 1, name="decoder")

        inputs = keras_dmn.batch_inputs()
        words = layers.StoryWords()(inputs["story"], mask=inputs["story"] > 0)
        is_fact = keras.ops.any(words > 0, axis=-1)
        found = layers.PositionalEncoding()(embed(words), mask=words > 0)
        question = layers.PositionalEncoding()(
            embed(inputs["question"]), mask=inputs["question"] > 0
        )
        memories, attention = remember(found, question, mask=is_fact)
        super().__init__(
            inputs=inputs,
            attention=attention,
            state=decode(memories, found, mask=is_fact),
            preprocessor=preprocessor,
            settings={"units": units, "facts": facts},
            **kwargs,
        )
