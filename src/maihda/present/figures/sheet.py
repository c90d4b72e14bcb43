"""The matplotlib figure on which everything is drawn. It imports matplotlib, so import it late."""

import warnings
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from maihda.arrays import Floats
from maihda.present.document import Column
from maihda.present.figures import fonts


@dataclass(frozen=True)
class Spots:
    """Where each stratum is in a figure, and what to tell a reader who points at it."""

    axes: Axes
    x: Floats
    y: Floats  # NaN for a stratum that has a place but no value
    columns: tuple[Column, ...]
    is_ranked: bool  # then the place from left to right is enough to pick a stratum


class Sheet(Figure):
    """Finds fonts for its labels whenever it is drawn, in whatever format."""

    spots: Spots | None = None

    def draw(self, renderer: RendererBase) -> None:
        # Where text stays text, the reader's own fonts supply the characters.
        if self.canvas.get_default_filetype() != "svg" or matplotlib.rcParams["svg.fonttype"] != "none":
            self._find_fonts()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            super().draw(renderer)

    def _find_fonts(self) -> None:
        texts = fonts.needing_others(self)
        if not texts:
            return
        families, absent = fonts.covering(fonts.lacking("".join(text.get_text() for text in texts)))
        for text in texts:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
        if absent:
            listed = ", ".join(f"{each} (U+{ord(each):04X})" for each in sorted(absent)[:5])
            warnings.warn(
                f"No installed font has {listed}{' and others' if len(absent) > 5 else ''}, so a figure shows "
                "boxes there. Install a font for that script, such as one of the Noto fonts, and save again.",
                stacklevel=1,
            )
