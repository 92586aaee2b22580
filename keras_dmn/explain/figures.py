"""What the plots share: matplotlib, which is an extra, fonts for users' text, and saving."""

import contextlib
import importlib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from keras_dmn.errors import DataError, ModelError, how_to_install
from keras_dmn.explain.text import on_one_line
from keras_dmn.files import replacing, typed_path

FilePath = str | os.PathLike[str]

_SUFFIXES = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def _matplotlib(module: str) -> Any:
    try:
        return importlib.import_module(f"matplotlib.{module}")
    except ImportError:
        raise ModelError(f"plots need matplotlib. {how_to_install('plot')}") from None


def picture_path(path: FilePath) -> Path:
    """Checks that a picture can be drawn in this kind of file."""
    _matplotlib("figure")
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise DataError(f"{path} must end in one of {', '.join(_SUFFIXES)}.")
    return typed_path(path)


def new_figure(width: float, height: float, path: FilePath | None) -> Any:
    """A figure that is to be shown belongs to pyplot. One for a file needs no window."""
    if path is not None:
        return _matplotlib("figure").Figure((width, height), dpi=120, layout="constrained")
    return _matplotlib("pyplot").figure(figsize=(width, height), layout="constrained")


def save(figure: Any, path: FilePath | None) -> Any:
    if path is not None:
        with replacing(picture_path(path)) as partial:
            figure.savefig(partial)
    return figure


class Lettering:
    """Draws `texts` as typed, in whichever installed fonts have their characters.

    Attributes:
        style: Keyword arguments for matplotlib's functions that draw text.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        missing, families = {letter for text in texts for letter in on_one_line(text)}, []
        for family, code_points in _fonts():
            if found := {letter for letter in missing if ord(letter) in code_points}:
                families.append(family)
                missing -= found
            if not missing:
                break
        else:
            logging.getLogger("keras_dmn").warning(
                f"No installed font has {''.join(sorted(missing)):.10}, so the plot shows \ufffd "
                "there. For Chinese and Japanese, install a font such as Noto Sans CJK."
            )
        self._replacements = dict.fromkeys(map(ord, missing), "\ufffd")
        self.style = {"family": ["DejaVu Sans", *families], "parse_math": False, "usetex": False}

    def __call__(self, text: str) -> str:
        return on_one_line(text).translate(self._replacements)


def _fonts() -> Iterator[tuple[str, dict[int, int]]]:
    font_manager = _matplotlib("font_manager")
    yield "DejaVu Sans", font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    # matplotlib's own list lacks the fonts that were installed after its first use.
    for path in sorted(font_manager.findSystemFonts()):
        with contextlib.suppress(RuntimeError, OSError):  # A font that it cannot draw with.
            font_manager.fontManager.addfont(path)
            font = font_manager.get_font(path)
            yield font.family_name, font.get_charmap()
