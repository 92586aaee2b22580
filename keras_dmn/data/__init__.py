"""Files and TFDS names to examples, and the built-in stories."""
