"""The fonts that a PDF embeds, and what becomes of a character that none of them has."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import matplotlib
import typst
from fontTools.ttLib import TTFont

from padlab.support.advice import CodedWarning
from padlab.support.errors import listing

_BUNDLED = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
# The Last Resort font draws a box for every character, which would hide that one is missing.
_PLACEHOLDER = re.compile(r"last ?resort", re.IGNORECASE)


@dataclass(frozen=True)
class Typefaces:
    fonts: typst.Fonts
    families: tuple[str, ...]
    """The font families, in the order in which to try them."""
    missing: frozenset[str]

    def with_code_points(self, text: str) -> str:
        """Replace each character that no font has by its Unicode number."""
        return text.translate({ord(c): f"[U+{ord(c):04X}]" for c in self.missing})

    @property
    def warning(self) -> str | None:
        if not self.missing:
            return None
        return CodedWarning(
            f"No font on this computer has {listing(sorted(self.missing), 5)}, so the PDF gives "
            "Unicode numbers in their place. Install a font for that script, such as Noto Sans, "
            "and write the PDF again.",
            "missing_font",
        )


def typefaces_for(text: str) -> Typefaces:
    """Choose Matplotlib's DejaVu Sans, plus installed fonts for any characters that it lacks."""
    bundled, families = _fonts(system=False), ["DejaVu Sans"]
    missing = _lacking(str(_BUNDLED / "DejaVuSans.ttf"), 0, set(text) - {"\n"})
    if not missing:
        return Typefaces(bundled, tuple(families), missing)
    found = _fonts(system=True)
    for font in sorted(found.fonts(), key=lambda f: ("Sans" not in f.family, f.family, f.weight)):
        if missing and font.path and not _PLACEHOLDER.search(font.family):
            before, missing = missing, _lacking(font.path, font.index, missing)
            if before != missing:
                families.append(font.family)
    return Typefaces(found, tuple(families), missing)


@cache
def _fonts(*, system: bool) -> typst.Fonts:
    return typst.Fonts(system, include_embedded_fonts=False, font_paths=[str(_BUNDLED)])


def _lacking(path: str, index: int, characters: Iterable[str]) -> frozenset[str]:
    present = _code_points(path, index)
    return frozenset(c for c in characters if ord(c) not in present)


@cache
def _code_points(path: str, index: int) -> frozenset[int]:
    with TTFont(path, fontNumber=index, lazy=True) as font:
        return frozenset(font.getBestCmap() or () if "cmap" in font else ())
