"""Joins an encoder, a network and a kind of answer into a function from text to text."""
