"""Sentences and words as they were typed. It is all TensorFlow ops, so a server can run it."""
