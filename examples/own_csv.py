"""Learns the labels of a table of texts: own_csv.py [FILE with columns text and label] [EPOCHS]"""

import sys
from pathlib import Path

import keras_dmn


def main(path=None, epochs=60):
    examples = keras_dmn.load(
        path or Path(__file__).with_name("tickets.csv"),
        columns={"story": "text", "answer": "label"},
        question="Which team should answer?",
    )
    model = keras_dmn.DMN(keras_dmn.Preprocessor.from_data(examples), units=32, passes=1)
    model.fit(examples, epochs=int(epochs))

    answer = model.answer("My parcel has not arrived.")
    print(answer.text, f"{answer.confidence:.0%}")
    return answer


if __name__ == "__main__":
    main(*sys.argv[1:])
