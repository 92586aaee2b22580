"""The encoder of a model that finds evidence in prose."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_dmn import limits
from keras_dmn.data.chunks import Chunk
from keras_dmn.errors import DataError
from keras_dmn.preprocessing.answer_places import find_answers
from keras_dmn.preprocessing.batching import Block, EncodedExamples, group_by_length, to_block
from keras_dmn.preprocessing.encoder import Encoded, Encoder
from keras_dmn.preprocessing.pools import Pools
from keras_dmn.preprocessing.shapes import WORD_BUCKETS
from keras_dmn.preprocessing.terms import find_terms, word_buckets
from keras_dmn.spans import MAY_SUPPORT, NO_ANSWER, SUPPORTS, choice_unit
from keras_dmn.text import index, ragged, tokenizer
from keras_dmn.text.words import Reading, Words

SHORTLIST = 300  # The most sentences that the memory goes over for one question.
_SIMILAR_LENGTHS = 64  # Stories within so many sentences share batches, so that kinds of data mix.
_WHOLE = 10**6  # Past the last character of any sentence.


class ProseEncoder(Encoder):
    """Describes a story by the terms that its parts share with each other and with the question.

    Beside what `find_terms` gives, a batch has these for each sentence:

        lengths      its size against the passage's budget
        supporting   `SUPPORTS`, or `MAY_SUPPORT` if it is one of several that hold the answer

    A batch's `answer` has a row for each place where the answer stands, as `keras_dmn.spans` says.
    """

    def __init__(self, splitting: str, max_sentences: int | None) -> None:
        super().__init__(Reading(False, splitting, limits.LONG_STORIES), max_sentences, None)

    def sizes(self, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        lengths, widths = super().sizes(words)
        return tf.minimum(lengths, SHORTLIST), widths

    def encode(self, words: Words, keys: tf.RaggedTensor | None = None) -> Encoded:
        lengths, paragraphs = words.sentences.row_lengths(), index.paragraph_numbers(words)
        numbers = tf.ragged.range(words.sentences.row_starts(), words.sentences.row_limits())
        window = ragged.last(numbers, self.max_sentences)
        rows = tf.cond(
            tf.reduce_max(window.row_lengths()) > SHORTLIST,
            lambda: _shortlists(words, keys, paragraphs, window),
            lambda: window,
        )

        def of_rows(part: tf.RaggedTensor) -> tf.RaggedTensor:
            return rows.with_values(tf.gather(part.values, rows.values))

        story, sentences, headings = map(of_rows, (words.story, words.sentences, words.headings))
        opens = index.changes(tf.gather(paragraphs, rows.values))
        paragraphs = tf.cumsum(tf.cast(opens, tf.int32)) - 1
        inputs = find_terms(story, headings.values, paragraphs, words.question) | {
            "lengths": rows.with_values(tf.cast(story.values.row_lengths(), tf.int32)),
            "supporting": rows.with_values(tf.zeros_like(paragraphs)),
        }
        starts = tf.gather(words.sentences.row_starts(), ragged.owners(rows))
        encoded = Encoded(
            inputs,
            sentences,
            rows.with_values(rows.values - starts),
            lengths - window.row_lengths(),
            unknown_spellings=tf.zeros([0], tf.string),
            unknown_owners=tf.zeros([0], tf.int64),
            status=words.status,
        )
        return self._for_reader(encoded, headings, words)

    def _for_reader(self, encoded: Encoded, headings: tf.RaggedTensor, words: Words) -> Encoded:
        return encoded

    def _choice(self, answer: str) -> int | None:
        """Returns the number of the answer among those that need not stand in the story."""
        return None

    def block(self, chunk: Chunk) -> Block:
        encoded = self.encode(chunk.words)
        for status in filter(None, encoded.status.numpy()):
            chunk.refuse(encoded.status == status, status.decode())
        labels, answers = [], []
        for example, places in zip(_examples(chunk), encoded.places.to_list(), strict=True):
            marks, spans = self._targets(example, places)
            labels += marks
            answers.append(spans)
        values = tf.constant([row for rows in answers for row in rows], tf.int32)
        targets = {
            "supporting": encoded.places.with_values(tf.constant(labels, tf.int32)),
            "answer": tf.RaggedTensor.from_row_lengths(
                tf.reshape(values, [-1, 3]), list(map(len, answers))
            ),
        }
        return to_block(encoded.inputs | targets)

    def _targets(self, example: dict[str, Any], places: list[int]) -> tuple[list[int], list[Any]]:
        """Returns an example's rows of `supporting` and of `answer`, given the sentences read."""
        supporting, found = example["supporting"], []
        if not example["answerable"]:
            spans = [(NO_ANSWER, 0, _WHOLE)]
        elif (choice := self._choice(example["answers"][0])) is not None:
            spans = [(choice_unit(choice), 0, _WHOLE)]
        else:
            found = find_answers(
                example["story"], example["answers"], supporting, example["before"]
            )
            units = {place: unit for unit, place in enumerate(places, 1)}
            spans = [(units[p.sentence], p.start, p.end) for p in found if p.sentence in units]
        marked = set(supporting) or {place.sentence for place in found}
        mark = SUPPORTS if supporting or len(marked) == 1 else MAY_SUPPORT
        return [mark * (place in marked) for place in places], spans

    def join(self, blocks: list[Block], task_names: list[str]) -> EncodedExamples:
        return _ProseExamples(blocks, task_names)

    def pools(self, found: Iterable[Chunk]) -> Pools:
        pools = super().pools(found)
        lacking = sum(self._without_target(pools[number]).sum() for number in range(len(pools)))
        if lacking == pools.example_count:
            raise DataError(
                "no example's answer stands in its story, and this model can only point at what "
                "a story says. For labels, use another model, such as --model dmn."
            )
        if lacking:
            logging.getLogger("keras_dmn").info(
                f"In {lacking:,} of {pools.example_count:,} examples, the answer stands in no "
                "sentence that is read. Those answers cannot be learned, and count as wrong."
            )
        return pools

    def _without_target(self, pool: EncodedExamples) -> np.ndarray:
        marks = pool.rows["supporting"]
        return pool.rows["answer"].lengths + np.add.reduceat(marks.values, marks.starts) == 0

    def count_words(self, examples: Any) -> tuple[np.ndarray, np.ndarray]:
        """Counts, by bucket, the sentences and the questions that have each word.

        Returns:
            The counts as `(buckets, 2)`, and the numbers of sentences and of questions.
        """
        counts, totals = np.zeros((WORD_BUCKETS, 2)), np.zeros(2)
        for chunk in self.read(examples):
            for column, texts in enumerate([chunk.words.sentences.values, chunk.words.asked]):
                rows = tokenizer.words(tf.unique(texts).y)
                buckets = word_buckets(rows.values).numpy()
                pairs = np.unique(ragged.owners(rows).numpy()[:, None] * WORD_BUCKETS + buckets)
                counts[:, column] += np.bincount(pairs % WORD_BUCKETS, minlength=WORD_BUCKETS)
                totals[column] += int(rows.nrows())
        return counts, totals


class _ProseExamples(EncodedExamples):
    def group(
        self, rows: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        lengths = -(-self.rows["facts"].lengths[rows] // _SIMILAR_LENGTHS) * _SIMILAR_LENGTHS
        groups = group_by_length(lengths, np.ones_like(lengths), batch_size, rng)
        return [rows[group] for group in groups]


def _shortlists(
    words: Words, keys: tf.RaggedTensor | None, paragraphs: tf.Tensor, window: tf.RaggedTensor
) -> tf.RaggedTensor:
    """Narrows each row of `window`, which numbers the sentences of all the stories."""
    keys = index.sentence_keys(words) if keys is None else keys

    def narrowed(number: tf.Tensor) -> tf.Tensor:
        rows = window[number]

        def chosen() -> tf.Tensor:
            part = slice(rows[0], rows[-1] + 1)
            asked = index.stem_keys(words.question[number])
            return tf.gather(rows, index.shortlist(keys[part], paragraphs[part], asked, SHORTLIST))

        missing = SHORTLIST - tf.size(rows)
        return tf.cond(missing < 0, chosen, lambda: tf.pad(rows, [[0, missing]], "CONSTANT", -1))

    rows = tf.map_fn(narrowed, tf.range(window.nrows()), fn_output_signature=tf.int64)
    lengths = tf.minimum(window.row_lengths(), SHORTLIST)
    return tf.RaggedTensor.from_tensor(tf.reshape(rows, [-1, SHORTLIST]), lengths)


def _examples(chunk: Chunk) -> Iterable[dict[str, Any]]:
    """Yields each example's labels as Python's values."""
    lists = {
        name: chunk.columns[name].to_list() for name in ("story", "supporting", "other_answers")
    }
    answer, answerable, text, start = (
        chunk.columns[name].numpy()
        for name in ("answer", "answerable", "story_text", "answer_start")
    )

    def decoded(texts: Sequence[bytes]) -> list[str]:
        return [text.decode(errors="replace") for text in texts]

    for row in range(len(chunk)):
        yield {
            "story": decoded(lists["story"][row]),
            "answers": decoded([answer[row], *lists["other_answers"][row]]),
            "answerable": answerable[row],
            "supporting": lists["supporting"][row],
            "before": None if start[row] < 0 else decoded([text[row]])[0][: start[row]],
        }
