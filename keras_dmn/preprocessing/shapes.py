"""The shapes of a batch of ids. Models read them too, so this needs no TensorFlow."""

SPELLING_IDS, SPELLING_FEATURES = 2**13, 5
# How a word is written, in few enough kinds that none can stand for a particular name.
WORD_SHAPES, LOWER_CASE_SHAPE, FIRST_MARK_SHAPE = 16, 1, 7

# Each leaves out the batch's own axis.
ID_SHAPES = {
    "story": (None, None),
    "question": (None,),
    "heads": (None, None),
    "shapes": (None, None),
    "spelling": (None, None, SPELLING_FEATURES),
}

# What `ProseDMN` takes. `preprocessing/terms.py` and `prose_encoder.py` describe the columns.
WORD_BUCKETS = 2**17
TERM_FEATURES, FACT_FEATURES = 7, 7
PROSE_SHAPES = {
    "facts": ((None, FACT_FEATURES), "float32"),
    "paragraphs": ((None,), "int32"),
    "terms": ((None, TERM_FEATURES), "float32"),
    "term_words": ((None, 2), "int32"),
    "entries": ((None, 3), "int32"),
    "mentions": ((None, 3), "int32"),
    "lengths": ((None,), "int32"),
    "supporting": ((None,), "int32"),
}
READER_SHAPES = {"prompt": ((None,), "int32"), "tokens": ((None, 5), "int32")}
