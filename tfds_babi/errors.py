class BabiError(ValueError):
    """bAbI's files cannot be found or read. The message names the place and the cause."""
