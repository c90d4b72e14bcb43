"""The report as one HTML page that needs nothing else, and its opening as a fragment for notebooks."""

import base64
import gc
import hashlib
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.present.document import Column, Document, Figure
from maihda.present.figures import fonts

if TYPE_CHECKING:
    from jinja2 import Environment

    from maihda.present.figures.sheet import Spots

_MOST_ROWS = 2_000  # a longer table makes the page slow to write and to open
_MOST_SPOTS = 5_000


def files(document: Document, path: Path) -> dict[Path, bytes]:
    return {path: written(document).encode()}


def written(document: Document) -> str:
    script = resources.files("maihda.present").joinpath("templates/report.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()  # no other script may run
    return _templates().get_template("report.html").render(document=document, script=script, digest=digest)


def fragment(document: Document) -> str:
    return _templates().get_template("fragment.html").render(document=document)


@cache
def _templates() -> "Environment":
    import jinja2

    loader = jinja2.PackageLoader("maihda.present")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.globals.update(most_rows=_MOST_ROWS, drawn=_drawn, ranks=_ranks)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _ranks(column: Column) -> list[int | None] | None:
    """What to sort by, since displayed numbers are rounded. Plain text is left to the browser's alphabet."""
    values = column.values
    return values.rank("dense").to_list() if values.dtype.is_numeric() or values.dtype == pl.Enum else None


@contextmanager
def _collecting_afterwards() -> Iterator[None]:
    """A figure is thousands of short-lived objects. Those that outlive a collection provoke slow, full ones."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collecting_afterwards()
def _drawn(figure: Figure, prefix: str) -> tuple[str, dict[str, Any] | None]:
    """The figure as SVG, and its strata if a reader can point at them."""
    import matplotlib

    drawing, text = figure.draw(), io.StringIO()
    with matplotlib.rc_context(
        {
            "svg.fonttype": "none",  # text stays text, so the browser's fonts supply any script
            "svg.hashsalt": prefix + figure.name,
            "savefig.bbox": None,
            "font.sans-serif": [fonts.FAMILY, "Verdana"],  # alike in width; the list is repeated for every label
        }
    ):
        drawing.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # these ids repeat from figure to figure
    svg = re.sub(r"<style.*?</style>", "", svg, count=1)  # its one rule would apply to the whole page
    spots = getattr(drawing, "spots", None)
    return svg, _pointable(spots) if spots and 0 < len(spots.x) <= _MOST_SPOTS else None


def _pointable(spots: "Spots") -> dict[str, Any]:
    """Each stratum's place, in percent of the figure from its top left, and its values, from left to right."""
    axes = spots.axes
    y = np.where(np.isnan(spots.y), np.mean(axes.get_ylim()), spots.y)
    places = 100 * (axes.transData - axes.figure.transFigure).transform(np.column_stack([spots.x, y]))
    texts = ([" ".join(filter(None, cell)) for cell in column.cells()] for column in spots.columns)
    rows = [
        [round(left, 3), None if math.isnan(value) else round(100 - up, 2), *cells]
        for (left, up), value, *cells in zip(places.tolist(), spots.y, *texts, strict=True)
    ]
    return {
        "ranked": spots.is_ranked,
        "headings": [column.heading for column in spots.columns],
        "strata": sorted(rows, key=lambda row: row[0]),
    }
