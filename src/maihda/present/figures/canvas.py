"""What the figures share: a page laid out in inches, colours, and the matrix of identities.

Positions are computed and collections preferred, because layout engines and many artists make matplotlib slow.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from maihda.analysis.overview import Dimension, Overview
from maihda.analysis.tables import INTERVAL
from maihda.arrays import Floats
from maihda.present.document import Column
from maihda.present.figures import fonts
from maihda.present.text.estimation_words import estimated
from maihda.present.text.wording import heading

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

    from maihda.present.figures.sheet import Sheet

WIDTH = 7.2  # inches: a journal's double column
_width = ContextVar("width", default=WIDTH)
DARK, MID, PALE, ACCENT, GREY = "#17466e", "#8fb0cc", "#e9edf1", "#c85200", "#6b6b6b"
ROW = 0.125  # inches for a category of the matrix
MOST_DOTS = 600  # more strata than this are finer than print
_MOST_ROWS = 48
MOST_VECTORS = 1_000  # more points than this become pixels, to keep files small
_LABEL_SIZE = 7.0
_LABEL_ROOM = 2.1  # inches
_TWO_LINES = 0.34  # inches for a row whose label is wrapped
_BOLD = 1.15  # how much wider bold text is
_CHARACTER = 0.6  # a typical width, in ems


def width() -> float:
    """The width of the figure being drawn, in inches."""
    return _width.get()


def is_narrow() -> bool:
    """Whether what usually stands side by side must be stacked."""
    return _width.get() < 6


@contextmanager
def at_width(inches: float) -> Iterator[None]:
    """Lay figures out afresh for another width, since scaling them would leave their text too small to read."""
    token = _width.set(inches)
    try:
        yield
    finally:
        _width.reset(token)


def font(size: float = 8, **more: Any) -> dict[str, Any]:
    """Text properties under which a label such as $5k-$10k stays text."""
    return {"fontsize": size, "parse_math": False, "usetex": False, **more}


def page(overview: Overview | None, height: float) -> "Sheet":
    """An empty figure, with a warning across its top if it is about a fit that failed."""
    from maihda.present.figures.sheet import Sheet

    warning = estimated(overview).warning if overview and not overview.converged else ""
    figure = Sheet((_width.get(), height + 0.25 if warning else height), dpi=200)
    figure.set_layout_engine("none")
    if warning:
        figure.text(0.5, 0.99, warning, **font(ha="center", va="top", color=ACCENT, weight="bold"))
    return figure


def panel(
    figure: "Figure",
    left: float,
    bottom: float,
    width: float,
    height: float,
    *,
    across: str = "",
    up: str = "",
    title: str = "",
) -> "Axes":
    """Axes at a position given in inches, with the labels of what runs `across` and `up`."""
    tall = figure.get_figheight()
    axes = figure.add_axes((left / _width.get(), bottom / tall, width / _width.get(), height / tall))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.set_xlabel(across, **font())
    axes.set_ylabel(up, **font())
    # Fixed positions spare matplotlib from measuring every tick label, several times over.
    axes.set_title(title, y=1, **font(weight="bold"))
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.62 / width, 0.5)
    return axes


def make_pointable(axes: "Axes", x: Floats, y: Floats, columns: tuple[Column, ...], *, is_ranked: bool) -> None:
    """Let a reader of the HTML report point at each stratum and see its row of `columns`."""
    from maihda.present.figures.sheet import Spots

    cast("Sheet", axes.figure).spots = Spots(axes, x, y, columns, is_ranked)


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


def limits(table: pl.DataFrame, columns: Sequence[str] = INTERVAL) -> Floats:
    """The estimates, lower limits and upper limits, (3, rows), with NaN where there is none."""
    return np.array([numbers(table[name]) for name in columns])


def legend(axes: "Axes", *entries: Any, **style: Any) -> "Legend":
    """A key above the axes, at their right, whose labels stay text."""
    key = axes.legend(
        *entries, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0.1, frameon=False, fontsize=7, **style
    )
    for text in key.get_texts():
        text.update(font(7))
    return key


def axis_label(text: str, unit: str, inches: float) -> str:
    """A label of at most two lines. Any cut is in the middle of the second, which spares the unit."""
    whole = wrapped(f"{text} ({unit})" if unit else text, inches + 0.1, 8)
    has_own_line = unit and "\n" in whole and fonts.inches(text, 8) <= inches + 0.1
    return f"{text}\n({unit})" if has_own_line else whole


def whiskers(axes: "Axes", x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """Vertical lines, drawn as a few broken lines. Just one could be too long to turn into pixels."""
    style.setdefault("solid_capstyle", "butt")
    for part in np.array_split(np.arange(len(x)), 1 + len(x) // 5_000):
        heights = np.column_stack([low[part], high[part], np.full(len(part), np.nan)]).ravel()
        axes.plot(np.repeat(x[part], 3), heights, **style)


def matrix_dimensions(overview: Overview) -> list[Dimension]:
    """The dimensions that the matrix has room for: those with the most categories are left out first."""
    kept = [replace(each, name=heading(overview, each.name)) for each in overview.dimensions]
    while sum(len(each.labels) for each in kept) > _MOST_ROWS:
        kept.remove(max(kept, key=lambda each: len(each.labels)))
    return kept


def matrix_lacks(overview: Overview) -> str:
    """A sentence that names the dimensions for which there is no room, if there are any."""
    drawn = [each.column for each in matrix_dimensions(overview)]
    left_out = ", ".join(each.name for each in overview.dimensions if each.column not in drawn)
    return f"Too many categories to show: {left_out}." if left_out else ""


def matrix_size(dimensions: list[Dimension]) -> tuple[float, float]:
    """The inches that the matrix's labels need at its left, and its height."""
    texts = [(_matrix_label(text), text is each.name) for each in dimensions for text in (each.name, *each.labels)]
    widest = max(
        (fonts.inches(text, _LABEL_SIZE * _BOLD if is_bold else _LABEL_SIZE) for text, is_bold in texts), default=0
    )
    return 0.15 + 1.04 * widest, ROW * sum(text.count("\n") + 1 for text, _ in texts)


def _matrix_label(text: str) -> str:
    return wrapped(text, _LABEL_ROOM, _LABEL_SIZE)


def draw_matrix(axes: "Axes", dimensions: list[Dimension], strata: pl.DataFrame) -> None:
    """Draw a row for each category under `axes`, with a mark below each stratum that has it."""
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba
    from matplotlib.transforms import Affine2D, ScaledTranslation, blended_transform_factory

    figure, count = axes.figure, len(strata)
    corner = cast("Affine2D", axes.transAxes)
    downward = Affine2D().scale(1, -ROW) + figure.dpi_scale_trans + ScaledTranslation(0, 0, corner)
    by_stratum = blended_transform_factory(axes.transData, downward)
    by_width = blended_transform_factory(axes.transAxes, downward)
    rows: list[float] = []
    marks, edge = [], 0.4
    label = font(_LABEL_SIZE, transform=by_width, ha="right", va="center")
    for dimension in dimensions:
        texts = [_matrix_label(text) for text in (dimension.name, *dimension.labels)]
        lines = np.array([text.count("\n") + 1 for text in texts])
        middles = edge + lines.cumsum() - lines / 2
        for place, (middle, text) in enumerate(zip(middles, texts, strict=True)):
            figure.text(-0.008, middle, text, weight="normal" if place else "bold", **label)
        own = middles[1:]
        marks.append(own[strata[dimension.column].cast(pl.Enum(dimension.labels)).to_physical().to_numpy()])
        rows.extend(own)
        edge += lines.sum()

    def boxes(corners: list[tuple[Any, Any, float]], colours: Any) -> None:
        shapes = [[(a, y - 0.42), (b, y - 0.42), (b, y + 0.42), (a, y + 0.42)] for a, b, y in corners]
        collection = PolyCollection(shapes, facecolors=colours, linewidths=0, transform=by_stratum, clip_on=False)
        axes.add_collection(collection, autolim=False)

    left, right = axes.get_xlim()
    boxes([(left, right, y) for y in rows], PALE)
    if count <= MOST_DOTS:
        pitch = 72 * axes.get_position().width * _width.get() / (right - left)
        x, y = np.tile(np.arange(count, dtype=float), len(marks)), np.concatenate(marks)
        common: dict[str, Any] = {"color": DARK, "transform": by_stratum, "clip_on": False}
        if pitch >= 3:
            top = -axes.bbox.height / figure.dpi / ROW
            guide = common | {"color": "#dde3e9", "linewidth": 0.4, "zorder": 1}  # leads the eye down to the dots
            whiskers(axes, x[:count], np.full(count, top), np.full(count, rows[-1]), scaley=False, **guide)
            dots = common | {"linewidth": min(5, 0.8 * pitch), "solid_capstyle": "round", "snap": False}
            whiskers(axes, x, y, y + 0.02, **dots)  # as one path, which is far quicker to write than markers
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
    """The label on one line, no wider than `most` typical characters."""
    return _cut(" ".join(label.split()), most * _CHARACTER / 72, 1)


def wrapped(label: str, inches: float, size: float) -> str:
    """The label on one line or two, broken between words if there are any."""
    label = " ".join(label.split())
    fitting = _fitting(label, inches, size)
    if fitting == len(label):
        return label
    spaces = [match.start() for match in re.finditer(" ", label[: fitting + 1])]
    end = spaces[-1] if spaces and spaces[-1] > fitting / 2 else fitting
    return f"{label[:end]}\n{_cut(label[end:].strip(), inches, size)}"


def row_labels(labels: Iterable[str], row: float, room: float = _LABEL_ROOM) -> tuple[list[str], float, float]:
    """Labels for a vertical axis, the inches that they need at its left, and a row's height, at least `row`."""
    texts = [wrapped(label, room, 8) for label in labels]
    left = 0.3 + 1.04 * max(fonts.inches(text, 8) for text in texts)
    return texts, left, max(row, _TWO_LINES) if any("\n" in text for text in texts) else row


def _cut(text: str, inches: float, size: float) -> str:
    """The text, cut to fit in the middle, since long labels tend to differ at their ends."""
    if fonts.inches(text, size) <= inches:
        return text
    half = (inches - fonts.inches("…", size)) / 2
    return f"{text[: _fitting(text, half, size)]}…{text[len(text) - _fitting(text[::-1], half, size) :]}"


def _fitting(text: str, inches: float, size: float) -> int:
    """How many characters fit."""
    return sum(width <= inches for width in accumulate(fonts.inches(each, size) for each in text))
