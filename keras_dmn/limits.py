"""The largest input that is accepted. Anything larger is refused, never cut."""

from typing import NamedTuple

MAX_LINE_CHARACTERS = 10_000_000
MAX_JSON_BYTES = 2_000_000_000  # For a file that is one JSON document, which is read whole.
# A compressed file may unpack to so many times its size, or else to so many bytes.
MAX_UNPACKED_RATIO, FREELY_UNPACKED_BYTES = 200, 50_000_000
MAX_TEXT_BYTES = 1_000_000
MAX_STORY_SENTENCES = 10_000
MAX_SENTENCE_WORDS = 500
MAX_ANSWER_TOKENS = 200
MAX_TASKS = 1_000


class StoryLimits(NamedTuple):
    bytes: int
    sentences: int


STORIES = StoryLimits(MAX_TEXT_BYTES, MAX_STORY_SENTENCES)
# For a model that indexes a story, and looks closely only at the part that can matter.
LONG_STORIES = StoryLimits(100_000_000, 1_000_000)
