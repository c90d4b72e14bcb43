"""Figures as files of their own, at a journal's width and resolution."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maihda.errors import MaihdaError, unknown
from maihda.present.document import Document
from maihda.present.figures import canvas, fonts
from maihda.present.formats import outline

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

PRINT_DPI, PAGE_DPI = 600, 300  # for a figure's own file, and for one set in a report
_NARROWEST_PANEL, _SLACK = 0.7, 0.01  # inches
_INCH = 25.4  # millimetres
_MOST_PIXELS = 80_000_000
_OPTIONS: dict[str, dict[str, Any]] = {  # without dates, so that a second run writes the same bytes
    ".png": {},
    ".tiff": {},
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
}


def files(document: Document, path: Path) -> dict[Path, bytes]:
    """figure.pdf stands for a figure-NAME.pdf for each figure, unless there is just one."""
    figures = list(_chosen(document))
    if not figures:
        raise MaihdaError(f"Cannot write {path}: these results have no figures. Choose another format.")
    contents, crowded = {}, []
    for placed, inches in figures:
        with canvas.at_width(inches):
            drawing = placed.figure.draw()
        if inches < canvas.WIDTH and _is_crowded(drawing):
            crowded.append(placed.key)
        else:
            name = path if len(figures) == 1 else outline.beside(path, placed.key)
            contents[name] = rendered(drawing, path.suffix.lower())
    if crowded:
        raise MaihdaError(
            f"Cannot write {path}: at this width, text would overlap or be cut off in {', '.join(crowded)}. "
            "Choose a greater `width`, or other `figures`."
        )
    return contents


def rendered(drawing: "Drawing", ending: str, dpi: int = PRINT_DPI) -> bytes:
    import matplotlib
    from PIL import Image

    content, is_tiff = io.BytesIO(), ending.startswith(".tif")
    dpi = min(dpi, int((_MOST_PIXELS / drawing.get_figwidth() / drawing.get_figheight()) ** 0.5))
    # Journals prefer type 42, but matplotlib embeds PostScript outlines, which many CJK fonts have, wrongly as that.
    font_type = 3 if ending == ".pdf" and fonts.needing_others(drawing) else 42
    with matplotlib.rc_context(
        {"pdf.fonttype": font_type, "svg.fonttype": "none", "svg.hashsalt": "maihda", "savefig.bbox": None}
    ):
        kind = ".tiff" if is_tiff else ending
        drawing.savefig(content, format=kind[1:], dpi=dpi, facecolor="white", **_OPTIONS[kind])
    if is_tiff:  # journals ask for LZW and refuse the alpha channel that matplotlib would write
        picture, content = Image.open(content).convert("RGB"), io.BytesIO()
        picture.save(content, "tiff", compression="tiff_lzw", dpi=(dpi, dpi))
    return content.getvalue()


def _chosen(document: Document) -> Iterator[tuple[outline.PlacedFigure, float]]:
    """Each figure that was asked for, and its width."""
    for prefix, member in outline.members(document):
        figures, wanted = outline.figures(member, prefix), member.options
        named = {each.figure.name: each for each in figures}
        known = named | {str(number): each for number, each in enumerate(figures, 1)}
        for name in wanted.figures or named:
            if name not in known:
                raise unknown("figure of these results called", name, named)
            yield known[name], wanted.width / _INCH if wanted.width else canvas.WIDTH


def _is_crowded(drawing: "Drawing") -> bool:
    """Whether any text, as drawn, crosses the edge or other text."""
    from matplotlib.text import Text

    if max(axes.get_position().width for axes in drawing.axes) * drawing.get_figwidth() < _NARROWEST_PANEL:
        return True
    drawing.draw_without_rendering()
    # Only what was drawn is no longer stale, which leaves out the ticks beyond an axis's ends.
    texts = [text for text in drawing.findobj(Text) if text.get_visible() and text.get_text() and not text.stale]
    boxes = [(text.get_window_extent().padded(-_SLACK * drawing.dpi), text.get_rotation() % 90) for text in texts]
    upright = [box for box, slant in boxes if not slant]
    inside = all(drawing.bbox.contains(*corner) for box, _ in boxes for corner in box.get_points())
    return not inside or any(box.count_overlaps(upright[:place]) for place, box in enumerate(upright))
