"""`ask` without a question: reads sentences and questions from standard input."""

import re
import sys
from collections.abc import Iterator

import tensorflow as tf

from keras_dmn import Answer, DataError, MemoryNetwork
from keras_dmn.text import splitting
from keras_dmn_cli.printing import note

_QUESTION_END = re.compile(r"[?？؟]\W*$")
_NEW_STORY = "/new"


def converse(model: MemoryNetwork, opening: str | None) -> Iterator[Answer]:
    """Yields an answer for each question. A line that is refused leaves the story as it was."""
    encoder = model.make_encoder()
    takes_texts, story = encoder.question is not None, model.read(opening or [])
    note(
        "Type a text on each line. Ctrl-D ends."
        if takes_texts
        else f"Type more of the story, or a question that ends in ?. {_NEW_STORY} empties the "
        "story, and Ctrl-D ends."
    )
    for line in _typed_lines():
        try:
            if line == _NEW_STORY:
                story = model.read([])
            elif takes_texts:
                yield model.answer(line)
            else:
                for sentence in _sentences(line, encoder.reading.splitting):
                    if _QUESTION_END.search(sentence):
                        yield story.answer(sentence)
                    else:
                        story.extend(sentence)
                        # Sentences count from 0, as they do in the evidence.
                        note(f"Sentence {len(story.sentences) - 1} of the story: {sentence}")
        except DataError as error:
            note(f"keras-dmn: {error}")


def _sentences(text: str, rule: str) -> list[str]:
    found = splitting.RULES[rule](tf.constant([text.encode(errors="replace")])).sentences
    return [sentence.decode() for sentence in found.values.numpy()] or [text]


def _typed_lines() -> Iterator[str]:
    while True:
        print("> " * sys.stdin.isatty(), end="", file=sys.stderr, flush=True)
        if not (typed := sys.stdin.buffer.readline()):
            return
        if line := typed.decode(sys.stdin.encoding, "replace").strip():
            yield line
