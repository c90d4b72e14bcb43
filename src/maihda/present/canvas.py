"""What the figures share: a page laid out in inches, colours, and the matrix of identities.

Positions are computed and collections preferred, because layout engines and many artists make matplotlib slow.
"""

import math
import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from maihda.analysis.overview import Dimension, Overview
from maihda.arrays import Floats
from maihda.present.wording import failure, heading

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 7.2  # inches: a journal's double column
DARK, MID, PALE, ACCENT, GREY = "#17466e", "#8fb0cc", "#e9edf1", "#c85200", "#6b6b6b"
ROW = 0.125  # inches for a category of the matrix
MOST_DOTS = 600  # more strata than this are finer than print
_MOST_ROWS = 48
MOST_VECTORS = 1_000  # more points than this become pixels, to keep files small
_LABEL_SIZE = 7.0


def font(size: float = 8, **more: Any) -> dict[str, Any]:
    """Text properties under which a label such as $5k-$10k stays text."""
    return {"fontsize": size, "parse_math": False, "usetex": False, **more}


def page(overview: Overview | None, height: float) -> "Figure":
    """With a warning across its top, if it is about a fit that failed."""
    from matplotlib.figure import Figure

    warning = failure(overview) if overview and not overview.converged else ""
    figure = Figure((WIDTH, height + 0.25 * bool(warning)), dpi=200)
    figure.set_layout_engine("none")
    if warning:
        figure.text(0.5, 0.99, warning, **font(ha="center", va="top", color=ACCENT, weight="bold"))
    return figure


def panel(figure: "Figure", left: float, bottom: float, width: float, height: float) -> "Axes":
    """Axes at a position given in inches."""
    tall = figure.get_figheight()
    axes = figure.add_axes((left / WIDTH, bottom / tall, width / WIDTH, height / tall))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    # Fixed positions spare matplotlib from measuring every tick label, several times over.
    axes.set_title("", y=1)
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.62 / width, 0.5)
    return axes


def rule(axes: "Axes") -> None:
    """A few pale lines, to read heights by."""
    axes.locator_params(axis="y", nbins=6)
    axes.grid(axis="y", color=PALE, linewidth=0.6)
    axes.set_axisbelow(True)


def ratio_axis(axes: "Axes", name: str = "y") -> None:
    """A logarithmic axis with plain numbers, however narrow its range."""
    from matplotlib import ticker

    axes.set(**{f"{name}scale": "log"})
    axis = axes.yaxis if name == "y" else axes.xaxis
    low, high = axis.get_view_interval()
    wide = ticker.LogLocator(subs=(1, 2, 5) if high / low < (1_000 if name == "y" else 200) else (1,))
    axis.set_major_locator(wide if high / low > 6 else ticker.MaxNLocator(6))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_locator(ticker.NullLocator())


def numbers(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def axis_label(text: str, unit: str, inches: float) -> str:
    """At most two lines. The unit is never cut."""
    width, unit = int(inches * 16), f"({unit})" if unit else ""
    if len(text) + len(unit) < width:
        return f"{text} {unit}".strip()
    first, *rest = textwrap.wrap(text, width)
    return first + "\n" + f"{short(' '.join(rest), width - len(unit))} {unit}".strip()


def whiskers(axes: "Axes", x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """Vertical lines, drawn as a few broken lines. Just one could be too long to turn into pixels."""
    for part in np.array_split(np.arange(len(x)), 1 + len(x) // 5_000):
        heights = np.column_stack([low[part], high[part], np.full(len(part), np.nan)]).ravel()
        axes.plot(np.repeat(x[part], 3), heights, solid_capstyle="butt", **style)


def matrix_dimensions(overview: Overview) -> list[Dimension]:
    """The dimensions that the matrix has room for: those with the most categories are left out first."""
    kept = [replace(each, name=heading(overview, each.name)) for each in overview.dimensions]
    while sum(len(each.labels) for each in kept) > _MOST_ROWS:
        kept.remove(max(kept, key=lambda each: len(each.labels)))
    return kept


def matrix_size(dimensions: list[Dimension]) -> tuple[float, float]:
    """The inches that the matrix's labels need at its left, and its height."""
    longest = max((len(short(text)) for each in dimensions for text in (each.name, *each.labels)), default=0)
    return 0.15 + longest * _LABEL_SIZE / 72 * 0.66, ROW * sum(len(each.labels) + 1 for each in dimensions)


def draw_matrix(axes: "Axes", dimensions: list[Dimension], strata: pl.DataFrame) -> None:
    """Under `axes`, a row for each category, with a mark below each stratum that has it."""
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba
    from matplotlib.transforms import Affine2D, ScaledTranslation, blended_transform_factory

    figure, count = axes.figure, len(strata)
    corner = cast("Affine2D", axes.transAxes)
    downward = Affine2D().scale(1, -ROW) + figure.dpi_scale_trans + ScaledTranslation(0, 0, corner)
    by_stratum = blended_transform_factory(axes.transData, downward)
    by_width = blended_transform_factory(axes.transAxes, downward)
    rows: list[float] = []
    marks, row = [], 0.9
    for dimension in dimensions:
        label = font(_LABEL_SIZE, transform=by_width, ha="right", va="center")
        figure.text(-0.008, row, short(dimension.name), weight="bold", **label)
        own = row + 1 + np.arange(len(dimension.labels))
        for position, text in zip(own, dimension.labels, strict=True):
            figure.text(-0.008, position, short(text), **label)
        marks.append(own[strata[dimension.column].cast(pl.Enum(dimension.labels)).to_physical().to_numpy()])
        rows.extend(own)
        row = own[-1] + 1

    def boxes(corners: list[tuple[Any, Any, float]], colours: Any) -> None:
        shapes = [[(a, y - 0.42), (b, y - 0.42), (b, y + 0.42), (a, y + 0.42)] for a, b, y in corners]
        collection = PolyCollection(shapes, facecolors=colours, linewidths=0, transform=by_stratum, clip_on=False)
        axes.add_collection(collection, autolim=False)

    left, right = axes.get_xlim()
    boxes([(left, right, y) for y in rows], PALE)
    if count <= MOST_DOTS:
        pitch = 72 * axes.get_position().width * WIDTH / (right - left)
        x, y = np.tile(np.arange(count, dtype=float), len(marks)), np.concatenate(marks)
        common: dict[str, Any] = {"color": DARK, "transform": by_stratum, "clip_on": False}
        if pitch >= 3:
            top = -axes.bbox.height / figure.dpi / ROW
            guide = common | {"color": "#dde3e9", "linewidth": 0.4, "zorder": 1}  # leads the eye down to the dots
            whiskers(axes, x[:count], np.full(count, top), np.full(count, rows[-1]), scaley=False, **guide)
            axes.plot(x, y, "o", markersize=min(5, 0.8 * pitch), markeredgewidth=0, **common)
        else:
            whiskers(axes, x, y - 0.42, y + 0.42, linewidth=0.9 * pitch, snap=False, **common)
        return
    run = math.ceil(count / 60)  # shade runs of neighbouring strata by the share that has the category
    starts = np.arange(0, count, run)
    ends = np.minimum(starts + run, count)
    shares = [np.add.reduceat(sum(each == y for each in marks), starts) / (ends - starts) for y in rows]
    corners = [(a - 0.5, b - 0.5, y) for y in rows for a, b in zip(starts, ends, strict=True)]
    boxes(corners, [to_rgba(DARK, share) for share in np.concatenate(shares)])


def short(label: str, most: int = 36) -> str:
    """Cut from the middle, since long labels tend to differ at their ends."""
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"
