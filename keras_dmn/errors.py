"""Errors for a user's mistakes. Each message names the place and the cause."""


class DataError(ValueError):
    """An example, a data file or a dataset cannot be used."""


class ModelError(ValueError):
    """A model file or a run folder cannot be used."""


class DivergedError(ModelError):
    """A run's loss is no longer a number."""


def how_to_install(extra: str) -> str:
    return f'In a clone of keras-dmn, run: pip install ".[{extra}]"'
