"""How wide a label is, and which installed fonts have the characters that matplotlib's own lacks."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.ft2font import FT2Font
    from matplotlib.text import Text

FAMILY = "DejaVu Sans"  # comes with matplotlib, so figures are the same everywhere


def inches(text: str, size: float) -> float:
    """The width of the longest line, at `size` points. Far quicker than laying the text out."""
    return size / 72 * max(sum(map(_ems, line)) for line in text.split("\n"))


def lacking(text: str) -> frozenset[str]:
    """The visible characters that the usual font has not got."""
    if text.isascii():
        return frozenset()
    visible = (each for each in text if unicodedata.category(each) not in ("Cc", "Cf"))
    return frozenset(each for each in visible if not _usual().get_char_index(ord(each)))


def needing_others(figure: "Figure") -> list["Text"]:
    """The figure's texts that the usual font cannot draw by itself."""
    from matplotlib.text import Text

    return [text for text in figure.findobj(Text) if lacking(text.get_text())]


@cache
def covering(characters: frozenset[str]) -> tuple[dict[str, set[str]], frozenset[str]]:
    """Installed families with the characters that each is to supply, and the characters that none has."""
    having = {name: {each for each in characters if face.get_char_index(ord(each))} for name, face in _faces()}
    families, left = {}, set(characters)
    # The family with most of them goes first, so that one word is not set in two designs.
    for name in sorted(having, key=lambda name: -len(having[name])):
        if having[name] & left:
            families[name] = having[name] & left
            left -= having[name]
    return families, frozenset(left)


@cache
def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cc", "Cf"):
        return 0
    if lacking(character):
        return 1 if unicodedata.east_asian_width(character) in "WF" else 0.7
    face = _usual()
    face.set_size(100, 72)
    return face.load_char(ord(character)).linearHoriAdvance / 65_536 / 100


@cache
def _usual() -> "FT2Font":
    from matplotlib import font_manager, ft2font

    return ft2font.FT2Font(font_manager.findfont(FAMILY))


def _faces() -> Iterator[tuple[str, "FT2Font"]]:
    from matplotlib import ft2font

    for name, path in _installed().items():
        with suppress(OSError, RuntimeError):  # removed since matplotlib listed it
            yield name, ft2font.FT2Font(path)


@cache
def _installed() -> dict[str, str]:
    """A file for each upright family, the best matches for the usual font first."""
    from matplotlib import font_manager

    manager = font_manager.fontManager
    # Matplotlib lists fonts only once, and would never see one that was installed on our advice.
    for path in sorted(set(font_manager.findSystemFonts()) - {each.fname for each in manager.ttflist}):
        with suppress(OSError, RuntimeError):  # such as a font of bitmaps
            manager.addfont(path)
    regular = [each for each in manager.ttflist if each.style == "normal" and each.weight in (400, "normal")]
    usable = [each for each in regular if "LastResort" not in each.fname]  # that font has a box for everything
    usable.sort(key=lambda each: (not each.name.startswith("Noto Sans"), "Sans" not in each.name, each.name))
    return {each.name: each.fname for each in usable}
