"""Turns a request's strings into words, or into the reason why an example is refused."""

from typing import NamedTuple

import tensorflow as tf

from keras_dmn import limits
from keras_dmn.text import ragged, splitting
from keras_dmn.text.annotations import Annotations
from keras_dmn.text.words import Reading, Words, split_outline

_SUBJECTS = {"story": "the story", "question": "the question"}
_STAND_INS = {"heads": "0"}  # For any other input, a word will do.


class Request(NamedTuple):
    """Examples whose stories and questions have been split apart from each other.

    `parts` has an empty row, a row for each distinct story, and a row for each question. The other
    tensors have an entry for each example, and at least one. A refused example has the empty row.
    """

    parts: Words
    story_rows: tf.Tensor
    question_rows: tf.Tensor
    status: tf.Tensor
    size: tf.Tensor  # The number of examples, which may be 0.

    def take(self, examples: slice) -> Words:
        """Puts examples together. This copies a story for each of its questions."""
        questions = self.question_rows[examples]
        return self.parts.take(self.story_rows[examples])._replace(
            asked=tf.gather(self.parts.asked, questions),
            question=tf.gather(self.parts.question, questions),
            status=self.status[examples],
        )


def read_request(inputs: dict[str, tf.Tensor], reading: Reading) -> Request:
    """Takes a story for each question, or one for all. A story that repeats is split once."""
    size, misfit = _count_examples(inputs)
    usable = {name: texts[: tf.where(misfit == "", size, 0)] for name, texts in inputs.items()}
    questions = usable.pop("question")
    stories, numbers = _distinct(usable)
    story_count, question_count = tf.size(next(iter(stories.values()))), tf.size(questions)

    # Each story gets a stand-in for a question and the reverse, so that one call splits them all.
    columns = {
        name: tf.concat([[""], texts, tf.fill([question_count], _STAND_INS.get(name, "a"))], 0)
        for name, texts in stories.items()
    }
    columns["question"] = tf.concat([[""], tf.fill([story_count], "a"), questions], 0)
    parts = _split(columns, reading)

    places, padding = tf.range(question_count), [[0, tf.maximum(size, 1) - question_count]]
    story_rows = tf.pad(1 + tf.gather(numbers, tf.minimum(places, tf.size(numbers) - 1)), padding)
    question_rows = tf.pad(1 + story_count + places, padding)
    status = _first([misfit, *(tf.gather(parts.status, r) for r in (story_rows, question_rows))])
    story_rows, question_rows = (tf.where(status == "", r, 0) for r in (story_rows, question_rows))
    return Request(parts, story_rows, question_rows, status, size)


def _count_examples(inputs: dict[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
    """Also says why the inputs' sizes do not go together, or gives an empty string."""
    sizes = {name: tf.size(texts) for name, texts in inputs.items()}
    of_story = tf.stack([size for name, size in sizes.items() if name != "question"])
    fits = tf.reduce_all(of_story == sizes["question"]) | tf.reduce_all(of_story == 1)
    listed = [tf.strings.join([f'"{name}" has ', tf.as_string(n)]) for name, n in sizes.items()]
    misfit = tf.strings.join(
        [
            "the inputs have different numbers of entries: ",
            tf.strings.join(listed, ", "),
            ". Send one story for all the questions, or one for each.",
        ]
    )
    largest = tf.maximum(tf.reduce_max(of_story), sizes["question"])
    return tf.where(fits, sizes["question"], largest), tf.where(fits, "", misfit)


def _distinct(columns: dict[str, tf.Tensor]) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
    """Returns each different row of `columns` once, and for every row its number among those."""
    first, *others = columns.values()
    found, numbers = tf.unique(first, tf.int64)
    for texts in others:
        pairs = numbers * tf.size(texts, tf.int64) + tf.unique(texts, tf.int64).idx
        found, numbers = tf.unique(pairs, tf.int64)
    rows = tf.math.unsorted_segment_min(tf.range(tf.size(first)), numbers, tf.size(found))
    kept = {name: tf.gather(texts, rows) for name, texts in columns.items()}
    return kept, tf.cast(numbers, tf.int32)


def _first(statuses: list[tf.Tensor]) -> tf.Tensor:
    *earlier, status = statuses
    for other in reversed(earlier):
        status = tf.where(other == "", status, other)
    return status


def _split(inputs: dict[str, tf.Tensor], reading: Reading) -> Words:
    texts, statuses = {}, []
    for name, values in inputs.items():
        limit = limits.MAX_TEXT_BYTES if name == "question" else reading.limits.bytes
        texts[name], status = _screen(values, _SUBJECTS.get(name, f'"{name}"'), limit)
        statuses.append(status)
    if "heads" in texts:
        story, given, status = _read_trees(texts["words"], texts["heads"])
        outline = splitting.listed(story)
        statuses.append(status)
    else:
        outline, given = splitting.RULES[reading.splitting](texts["story"]), None
    words = split_outline(outline, texts["question"], reading, given)
    return words._replace(status=_first([*statuses, words.status])).without_refused()


def _screen(texts: tf.Tensor, subject: str, limit: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Empties any text that should not reach a regular expression, and says why."""
    size = tf.strings.length(texts)
    too_long = [f"{subject} has ", tf.as_string(size), f" bytes, and the limit is {limit}."]
    status = tf.where(size > limit, tf.strings.join(too_long), "")
    texts = tf.where(size > limit, "", texts)
    is_text = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts
    status = tf.where(is_text, status, f"{subject} is not UTF-8 text.")
    return tf.where(is_text, texts, ""), status


def _read_trees(
    words: tf.Tensor, heads: tf.Tensor
) -> tuple[tf.RaggedTensor, Annotations, tf.Tensor]:
    """Both have a line for each sentence, with spaces between its entries."""
    same_lines = _lines(words).row_lengths() == _lines(heads).row_lengths()
    status = tf.where(same_lines, "", '"heads" must have a line for each line of "words".')
    is_numbers = tf.strings.regex_full_match(heads, r"\s*([0-9]{1,9}(\s+|$))*")
    status = tf.where(is_numbers, status, '"heads" must be whole numbers from 0, with spaces.')
    story, numbers = (_lines(tf.where(status == "", texts, "")) for texts in (words, heads))
    split = tf.strings.split(story.values)
    numbers = tf.strings.to_number(tf.strings.split(numbers.values), tf.int32)
    return story, Annotations(split, numbers, ragged.last(split, 0)), status


def _lines(texts: tf.Tensor) -> tf.RaggedTensor:
    lines = tf.strings.strip(tf.strings.split(texts, "\n"))
    return ragged.keep(lines, lines.values != "")
