"""What the readers share that leave a binary format to a library."""

import contextlib
from collections.abc import Iterator

from keras_dmn.data.readers.packing import is_gzip
from keras_dmn.data.readers.source import Source
from keras_dmn.errors import DataError, how_to_install


@contextlib.contextmanager
def explained(source: Source, kind: str) -> Iterator[None]:
    """Turns a missing library, and whatever it makes of a bad file, into our error."""
    if is_gzip(source.path):
        raise DataError(f"{source.path}: {kind} is compressed already. Unpack the .gz first.")
    try:
        yield
    except DataError:
        raise
    except ImportError as error:
        advice = how_to_install("tables")
        raise DataError(f"{source.path}: reading {kind} needs {error.name}. {advice}") from None
    except Exception as error:  # Damage surfaces as any of a dozen types.
        raise DataError(f"{source.path} is damaged, or is not {kind} ({error!s:.200}).") from error
