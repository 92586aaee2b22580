"""Trains DMN+ on a bAbI task and shows its attention: babi.py [babi/en-10k_qa1] [EPOCHS]"""

import sys

import keras_dmn


def main(name="babi/en-10k_qa1", epochs=5):
    train, validation = (keras_dmn.load(name, split) for split in ("train", "validation"))
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor.from_data(train))
    model.fit(train, validation_data=validation, epochs=int(epochs))

    answer = model.answer("Mary went to the garden. John went to the office.", "Where is Mary?")
    print(answer.text)
    for weights, sentence in zip(answer.attention.T, answer.sentences, strict=True):
        print(weights.round(2), sentence)
    return answer


if __name__ == "__main__":
    main(*sys.argv[1:])
