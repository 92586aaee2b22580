"""Learns to translate from a pair of sentences on each line: translation.py fra.txt [EPOCHS]"""

import sys

import keras_dmn


def main(path, epochs=4):
    train, validation = (keras_dmn.load(path, split) for split in ("train", "validation"))
    preprocessor = keras_dmn.Preprocessor.from_data(
        train, max_vocabulary=12_000, keep_punctuation=True
    )
    model = keras_dmn.DMN(preprocessor, units=128, passes=1, dropout=0.1, copying=True)
    model.fit(train, validation_data=validation, batch_size=64, epochs=int(epochs))

    answer = model.answer("Where is the kitchen?")
    print(answer.text)
    return answer


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
