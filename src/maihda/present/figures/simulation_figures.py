"""Figures of how well methods do in a simulation, and of what a sample size buys."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.present.document import Style
from maihda.present.figures import canvas, dot_plot
from maihda.present.figures.canvas import ACCENT, DARK, GREY, MID, font, numbers
from maihda.present.text.wording import METHODS, method_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BANDS = 8
_GREEN, _PURPLE, _BLUE = "#3d8f6b", "#a173b5", "#5f9ed1"
_COLOURS = ("black", _BLUE, DARK, DARK, *[ACCENT] * 4, *[_GREEN] * 3, _PURPLE, GREY, GREY)  # by family
_LOOKS: dict[str, dict[str, Any]] = {
    method: {"color": colour, "marker": marker}
    for method, colour, marker in zip(METHODS, _COLOURS, "xsoDv^<>P*hpso", strict=True)
}


def by_size(strata: pl.DataFrame) -> pl.DataFrame:
    """Each method's mean in bands of stratum size. Empty if the strata are all much of a size."""
    strata = strata.select("method", "n", "estimate").drop_nulls().filter(pl.col("n") > 0)
    size = pl.col("n").log()
    step = ((size.max() - size.min()) / (_MOST_BANDS - 1)).clip(lower_bound=0.4)
    strata = strata.with_columns(band=((size - size.median()) / step).round())
    bands = strata.group_by("method", "band").mean().sort("method", "band")
    return bands if bands["band"].n_unique() > 1 else bands.clear()


def by_method(overall: pl.DataFrame, bands: pl.DataFrame, label: str, style: Style, nominal: float | None) -> "Figure":
    """The left panel is also the key to the right one."""
    label = f"{label} (%)" if style.factor == 100 else label
    height = max(0.24 * len(overall) + 0.1, 2.4 if len(bands) else 0.6)
    figure = canvas.page(None, height + 0.7)
    left = canvas.panel(figure, 1.75, 0.55, 1.7 if len(bands) else canvas.width() - 2.5, height, across=label)
    values = dot_plot.within_two_errors(overall["estimate"], overall["mc_error"])
    dot_plot.dots(left, style.factor * values, looks=[_LOOKS[method] for method in overall["method"]], size=4.5)
    dot_plot.label_rows(left, method_names(overall["method"]))
    left.locator_params(axis="x", nbins=4)
    if nominal is None:
        left.set_xlim(0, 1.05 * left.get_xlim()[1])
    else:
        left.axvline(100 * nominal, color=GREY, linewidth=0.7, linestyle="--")
    if len(bands):
        right = canvas.panel(figure, 4.3, 0.55, canvas.width() - 4.5, height)
        for method in overall["method"]:
            own = bands.filter(method=method)
            right.plot(numbers(own["n"]), style.factor * numbers(own["estimate"]), lw=0.9, ms=4.5, **_LOOKS[method])
        _along_sizes(right, "People in the stratum", label)
        if nominal is None:
            right.set_ylim(bottom=0)
        else:
            right.axhline(100 * nominal, color=GREY, linewidth=0.7, linestyle="--")
    return figure


def means(table: pl.DataFrame) -> "Figure":
    """A panel for each method, all on one scale."""
    parts = table.partition_by("method", maintain_order=True)
    across = min(len(parts), 3)
    down, step = -(-len(parts) // across), (canvas.width() - 0.9) / 3
    side, tall = step - 0.25, step + 0.45
    figure, first = canvas.page(None, down * tall + 0.15), None
    for place, part in enumerate(parts):
        row, column = divmod(place, across)
        axes = canvas.panel(
            figure,
            0.9 + column * step,
            0.55 + (down - 1 - row) * tall,
            side,
            side,
            across="True mean",
            up="" if column else "Estimate",
        )
        first = first or axes
        axes.sharex(first)
        axes.sharey(first)
        method, truth, dense = part["method"][0], numbers(part["truth"]), len(part) > canvas.MOST_VECTORS
        axes.plot(truth, numbers(part["estimate"]), "o", color=DARK, markersize=2.5, alpha=0.6, rasterized=dense)
        axes.plot(np.sort(truth), np.sort(truth), color=ACCENT, linewidth=0.8)
        axes.set_title(METHODS[method], **font())
        axes.tick_params(labelleft=column == 0)
        axes.locator_params(nbins=4)
    return figure


def curve(table: pl.DataFrame, label: str, factor: int, chosen: tuple[int, float], wanted: float | None) -> "Figure":
    figure = canvas.page(None, 3.5)
    axes = canvas.panel(figure, 1.2, 0.55, canvas.width() - 2, 2.8)
    rows = numbers(table["rows"])
    estimate, low, high = factor * dot_plot.within_two_errors(table["estimate"], table["mc_error"])
    axes.fill_between(rows, low, high, color=MID, alpha=0.5, linewidth=0)
    axes.plot(rows, estimate, color=DARK)
    place = chosen[0], factor * chosen[1]
    axes.plot(*place, "D", color=ACCENT)
    shift = (8, -16) if estimate[-1] > estimate[0] else (8, 12)
    axes.annotate(f"{chosen[0]:,} people", place, shift, textcoords="offset points", **font(color=ACCENT))
    if wanted is not None:
        axes.axhline(factor * wanted, color=GREY, linewidth=0.7, linestyle="--")
    _along_sizes(axes, "People in the sample", label)
    axes.set_ylim(bottom=0)
    return figure


def _along_sizes(axes: "Axes", across: str, up: str) -> None:
    canvas.rule(axes)
    canvas.ratio_axis(axes, "x")
    axes.set_xlabel(f"{across} (logarithmic)", **font())
    axes.set_ylabel(up, **font())
