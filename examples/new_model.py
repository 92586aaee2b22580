"""A new model from the public layers: DMN+ with neighbour fusion and a GRU for a memory."""

import keras

import keras_dmn
from keras_dmn import layers


@keras.saving.register_keras_serializable(package="examples")
class NeighbourDMN(keras_dmn.MemoryNetwork):
    def __init__(self, preprocessor, units=32, **kwargs):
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


train = [
    {"story": f"{who} went to the {place}.", "question": f"Where is {who}?", "answer": place}
    for who in ["Ada", "Bruno", "Chen"]
    for place in ["barn", "cellar", "porch"]
]
model = NeighbourDMN(keras_dmn.Preprocessor.from_data(train))
model.fit(train, epochs=60, verbose=0)
print(model.answer("Ada went to the porch.", "Where is Ada?"))
