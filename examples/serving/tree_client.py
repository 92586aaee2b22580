"""Parses a story and asks a TreeDMN over REST: tree_client.py STORY QUESTIONS [HOST:PORT]

QUESTIONS has one question on each line.
"""

import sys

import spacy


def parse(story, pipeline="en_core_web_sm"):
    """Gives each sentence a line of words, and one of heads counted from 1, with 0 for a root."""
    words, heads = [], []
    for sentence in spacy.load(pipeline)(" ".join(story.split())).sents:
        numbers = [
            0 if word == word.head else word.head.i - sentence.start + 1 for word in sentence
        ]
        words.append(" ".join(word.text for word in sentence))
        heads.append(" ".join(map(str, numbers)))
    return {"words": "\n".join(words), "heads": "\n".join(heads)}


def ask(story, questions, address="127.0.0.1:8501"):
    from rest_client import predict  # It lies beside this file, and splits a large request.

    trees, lines = parse(story), questions.strip().split("\n")
    for result in predict([trees | {"question": line} for line in lines], address):
        if result["status"]:
            sys.exit(result["status"])
        print(result["answer"])


if __name__ == "__main__":
    ask(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
