"""Learns to tag parts of speech: tagging.py en_ewt-ud-train.conllu [EPOCHS]"""

import sys

import keras_dmn


def main(path, epochs=3):
    train, validation = (keras_dmn.load(path, split) for split in ("train", "validation"))
    model = keras_dmn.DMN(keras_dmn.Preprocessor.from_data(train))
    model.fit(train, validation_data=validation, epochs=int(epochs))

    answer = model.answer("Zoë carried the kettle upstairs.")
    for word, tag in zip(answer.sentences, answer.tags, strict=True):
        print(word, tag)
    return answer


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
