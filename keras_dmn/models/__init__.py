"""The models, each a wiring of layers, and what they share."""
