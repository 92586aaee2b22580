"""The shapes of a batch of ids. Models read them too, so this needs no TensorFlow."""

SPELLING_IDS, SPELLING_FEATURES = 2**13, 5

# Each leaves out the batch's own axis.
ID_SHAPES = {
    "story": (None, None),
    "question": (None,),
    "heads": (None, None),
    "spelling": (None, None, SPELLING_FEATURES),
}
