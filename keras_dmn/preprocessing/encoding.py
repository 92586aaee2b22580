"""Words to ids."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.preprocessing.batching import Block
from keras_dmn.preprocessing.spelling import spelling_ids
from keras_dmn.text import ragged, tokenizer
from keras_dmn.text.words import Words

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


class Ids(NamedTuple):
    """Examples as ragged ids. Id `vocabulary_size + n` is spelled `unknown_spellings[n]`."""

    story: tf.RaggedTensor
    heads: tf.RaggedTensor
    spelling: tf.RaggedTensor | None
    question: tf.RaggedTensor
    answer: tf.RaggedTensor
    unknown_spellings: tf.Tensor
    unknown_owners: tf.Tensor  # The example whose story or question has each, or else -1.


def encode(preprocessor: "Preprocessor", words: Words, max_sentences: int | None) -> Ids:
    story, answer = ragged.last(words.story, max_sentences), words.answer
    story_words = story.merge_dims(1, 2)
    if preprocessor.tagging:  # The tags of sentences that are not read go with them.
        answer = ragged.last(answer, story_words.row_lengths())
    texts = [story_words, words.question, answer]
    typed = tf.concat([text.values for text in texts], 0)
    owners = tf.concat([ragged.owners(text) for text in texts], 0)
    folded = tokenizer.fold(typed)
    ids = preprocessor.table.lookup(folded)

    places = tf.where(ids < 0)[:, 0]
    owners = tf.gather(owners, places)
    keys = tf.strings.join([tf.as_string(owners), tf.gather(folded, places)], " ")
    distinct, numbers = tf.unique(keys)
    ids = tf.tensor_scatter_nd_update(ids, places[:, None], preprocessor.vocabulary_size + numbers)
    firsts = tf.math.unsorted_segment_min(tf.range(tf.size(keys)), numbers, tf.size(distinct))
    first_places = tf.gather(places, firsts)

    sizes = [tf.size(text.values, tf.int64) for text in texts]
    story_ids, question_ids, answer_ids = tf.split(ids, tf.stack(sizes), num=3)
    spelling = spelling_ids(story.flat_values) if preprocessor.spelling else None
    return Ids(
        story=story.with_flat_values(story_ids),
        heads=ragged.last(words.heads, max_sentences),
        spelling=None if spelling is None else story.with_flat_values(spelling),
        question=words.question.with_values(question_ids),
        answer=answer.with_values(answer_ids),
        unknown_spellings=tf.gather(typed, first_places),
        unknown_owners=tf.where(first_places < sizes[0] + sizes[1], tf.gather(owners, firsts), -1),
    )


def to_block(chunk: Chunk, ids: Ids, has_heads: bool) -> Block:
    texts = {"story": ids.story.values, "question": ids.question, "answer": ids.answer}
    block = {"sentence_counts": ids.story.row_lengths().numpy()}
    for name, rows in (texts | {"supporting": _supporting(chunk, ids)}).items():
        block |= {name: rows.values.numpy(), f"{name}_lengths": rows.row_lengths().numpy()}
    if has_heads:
        block["heads"] = ids.heads.flat_values.numpy()
    if ids.spelling is not None:
        block["spelling"] = ids.spelling.flat_values.numpy()
    names, numbers = tf.unique(chunk.columns["task"])
    block["task_names"] = np.array([name.decode(errors="replace") for name in names.numpy()])
    return block | {"task": numbers.numpy()}


def _supporting(chunk: Chunk, ids: Ids) -> tf.RaggedTensor:
    """Numbers the facts from 1 among those that are read, with -1 for one that is not."""
    supporting = chunk.columns["supporting"]
    dropped = tf.cast(chunk.words.story.row_lengths() - ids.story.row_lengths(), tf.int32)
    numbers = supporting.values + 1 - tf.gather(dropped, ragged.owners(supporting))
    return supporting.with_values(tf.where(numbers > 0, numbers, -1))
