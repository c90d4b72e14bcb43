"""Figures as files of their own, at a journal's width and resolution."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maihda.errors import MaihdaError
from maihda.present.document import Document
from maihda.present.formats import outline

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

PRINT_DPI, PAGE_DPI = 600, 300  # for a figure's own file, and for one set in a report
_MOST_PIXELS = 80_000_000
_OPTIONS: dict[str, dict[str, Any]] = {  # without dates, so that a second run writes the same bytes
    ".png": {},
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
}


def files(document: Document, path: Path) -> dict[Path, bytes]:
    """figure.pdf stands for figure-NAME.pdf, unless there is only one."""
    figures = outline.figures(document)
    if not figures:
        raise MaihdaError(f"Cannot write {path}: these results have no figures. Choose another format.")
    ending = path.suffix.lower()
    return {
        path if len(figures) == 1 else outline.beside(path, each.key): rendered(each.figure.draw(), ending)
        for each in figures
    }


def rendered(drawing: "Drawing", ending: str, dpi: int = PRINT_DPI) -> bytes:
    import matplotlib
    from PIL import Image

    content, is_tiff = io.BytesIO(), ending not in _OPTIONS
    dpi = min(dpi, int((_MOST_PIXELS / drawing.get_figwidth() / drawing.get_figheight()) ** 0.5))
    with matplotlib.rc_context(
        {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "maihda", "savefig.bbox": None}
    ):
        kind = ".png" if is_tiff else ending
        drawing.savefig(content, format=kind[1:], dpi=dpi, facecolor="white", **_OPTIONS[kind])
    if is_tiff:  # journals ask for LZW and refuse the alpha channel that matplotlib would write
        picture, content = Image.open(content).convert("RGB"), io.BytesIO()
        picture.save(content, "tiff", compression="tiff_lzw", dpi=(dpi, dpi))
    return content.getvalue()
