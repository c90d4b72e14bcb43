"""The report as one HTML page that needs nothing else, and its opening as a fragment for notebooks."""

import io
import re
import warnings
from functools import cache
from typing import TYPE_CHECKING

from maihda.present.document import Document, Figure
from maihda.present.protection import Protected
from maihda.present.report import describe
from maihda.present.result import Result

if TYPE_CHECKING:
    from jinja2 import Environment

_MOST_ROWS = 2_000  # a longer table makes the page slow to write and to open


def page(result: Result | Protected) -> str:
    return written(describe(result))


def written(document: Document) -> str:
    return _templates().get_template("report.html").render(document=document, svg=_svg)


def fragment(result: Result) -> str:
    return _templates().get_template("fragment.html").render(document=describe(result))


@cache
def _templates() -> "Environment":
    import jinja2

    loader = jinja2.PackageLoader("maihda.present")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.globals["most_rows"] = _MOST_ROWS
    return environment


def _svg(figure: Figure) -> str:
    import matplotlib

    drawing, text = figure.draw(), io.StringIO()
    # Text stays text, so the browser's fonts supply whatever characters matplotlib's lack.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": figure.name, "savefig.bbox": None}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawing.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # these ids repeat from figure to figure
    return re.sub(r"<style.*?</style>", "", svg, count=1)  # its one rule would apply to the whole page
