"""Learns sentiment from SST's trees: sentiment.py train.txt [EPOCHS] [VECTORS]"""

import sys

import keras_dmn


def main(path, epochs=2, vectors=None):
    train, validation = (
        keras_dmn.load(path, split, classes=2) for split in ("train", "validation")
    )
    model = keras_dmn.DMN(keras_dmn.Preprocessor.from_data(train, embeddings=vectors), passes=2)
    model.fit(train, validation_data=validation, batch_size=128, epochs=int(epochs))

    answer = model.answer("A slow start, but a lovely film.")
    print(answer.text, "because of:", answer.sentences[answer.attention[-1].argmax()])
    return answer


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
