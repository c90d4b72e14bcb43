"""The figures. Shape and lightness carry every distinction, so they read in greyscale."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.arrays import Floats
from maihda.errors import MaihdaError, unknown
from maihda.present import canvas, wording
from maihda.present.canvas import ACCENT, DARK, GREY, MID, PALE, WIDTH, font
from maihda.present.document import PERCENT
from maihda.present.protection import Protected, protect
from maihda.present.result import Result
from maihda.present.wording import capital

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot(result: Result, name: str, *, min_cell: int | None = None, **options: Any) -> "Figure":
    """Draw the named figure. Figures get saved, so small strata are hidden unless `min_cell=0`."""
    if name not in _FIGURES:
        raise unknown("figure", name, _FIGURES)
    valid = [*list(inspect.signature(_FIGURES[name]).parameters)[1:], "min_cell"]
    for option in options:
        if option not in valid:
            raise unknown(f"option of the {name} figure called", option, valid)
    if min_cell is not None and (not isinstance(min_cell, int) or min_cell < 0):
        raise MaihdaError(f"min_cell must be a whole number, 0 or more, not {min_cell!r}.")
    return _FIGURES[name](protect(result, min_cell), **options)


def splits_between(result: Protected) -> bool:
    """Whether the PCV is a share, which a bar can show."""
    pcv = wording.measure(result, "pcv", "adjusted")
    return pcv is not None and pcv[0] >= 0


def variance(result: Protected) -> "Figure":
    bars = [("All variation", "Between strata", "Within strata", wording.measure(result, "vpc", "null"))]
    if splits_between(result):
        pcv, rest = wording.measure(result, "pcv", "adjusted"), "The rest" if result.spec.effects else "Interactions"
        bars.append(("Variation\nbetween strata", capital(wording.fixed_part(result)), rest, pcv))
    height = 0.75 * len(bars)
    figure = canvas.page(result.overview, height + 0.6)
    axes = canvas.panel(figure, 1.15, 0.5, WIDTH - 1.35, height)
    for row, (whole, part, rest, interval) in enumerate(bars):
        share, low, high = interval or (0.0, None, None)
        axes.barh(row, [100 * share, 100 - 100 * share], 0.36, [0, 100 * share], color=[DARK, "#cfd9e3"])
        axes.text(-1.5, row, whole, **font(ha="right", va="center", weight="bold"))
        axes.text(0, row - 0.24, f"{part}: {PERCENT.text(share, low, high)}", **font(color=DARK))
        axes.text(100, row - 0.24, f"{rest}: {PERCENT.text(1 - share)}", **font(ha="right"))
        if low is not None and high is not None:
            axes.plot([100 * max(low, 0), 100 * high], [row + 0.28] * 2, "|-", color="black", lw=1, clip_on=False)
    axes.set(xlim=(0, 100), ylim=(len(bars) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    named = wording.interval_name(result.overview)
    axes.set_xlabel(f"Share (%), with {named}" if named else "Share (%)", **font())
    return figure


def strata(result: Protected, model: str = "adjusted", scale: str = "outcome") -> "Figure":
    overview = result.overview
    # A small stratum stands at its additive prediction, so that its place says nothing of its own data.
    table = result.strata(model=model, scale=scale)
    table = table.sort(pl.coalesce("estimate", "expected"), nulls_last=True, maintain_order=True)
    factor, unit = _units(result, scale, "%")
    figure, axes = _ranked(result, table, capital(wording.quantity(overview)), unit, table["expected"].null_count())
    _estimates(axes, table, factor, ~table["suppressed"], _with_intervals(result, wording.MODELS[model]))
    small = table["suppressed"] & table["expected"].is_not_null()
    if small.any():
        predicted = table.with_columns(estimate="expected", conf_low="expected_low", conf_high="expected_high")
        key = f"Fewer than {result.min_cell} people: fixed part only"
        _estimates(axes, predicted, factor, small, key, marker="x", colour=ACCENT, line="#f0c5a6")
    _legend(axes)
    return figure


def interactions(result: Protected, scale: str = "outcome") -> "Figure":
    table = result.interactions(scale=scale).sort("estimate", nulls_last=True, maintain_order=True)
    factor, unit = _units(result, scale, "percentage points")
    figure, axes = _ranked(result, table, f"Interaction in {wording.quantity(result.overview)}", unit, result.hidden)
    axes.axhline(0, color=GREY, linewidth=0.7, zorder=1)
    flagged = table["flagged"].fill_null(False)
    _estimates(axes, table, factor, ~table["suppressed"] & ~flagged, _with_intervals(result, "Adjusted model"))
    if flagged.any():
        _estimates(axes, table, factor, flagged, "Interval excludes zero", marker="D", colour=ACCENT, line=ACCENT)
    _legend(axes)
    return figure


def shrinkage(result: Protected, model: str = "adjusted") -> "Figure":
    table = result.strata(model=model).filter(~pl.col("suppressed")).sort("n", descending=True, maintain_order=True)
    factor, unit = _units(result, "outcome", "%")
    side = 3.4
    figure = canvas.page(result.overview, side + 0.8)
    axes = canvas.panel(figure, (WIDTH - side) / 2, 0.65, side, side)
    simple, shrunken = (factor * _numbers(table[name]) for name in ("observed", "estimate"))
    if len(table):
        area = np.clip(8_000 / len(table), 6, 130) * _numbers(table["n"]) / table["n"][0] + 3
        style: dict[str, Any] = {"facecolors": MID + "99", "edgecolors": DARK, "linewidths": 0.5}
        axes.scatter(simple, shrunken, area, rasterized=len(table) > canvas.MOST_VECTORS, **style)
    ends = (*axes.get_xlim(), *axes.get_ylim())
    limits = min(ends), max(ends)
    axes.plot(limits, limits, color=GREY, linewidth=0.7, linestyle="--", zorder=0)
    axes.set(xlim=limits, ylim=limits)
    axes.locator_params(nbins=6)
    observed = wording.quantity(result.overview).replace("expected score", "mean score", 1)
    axes.set_xlabel(canvas.axis_label(f"Observed {observed}", unit, WIDTH), **font())
    axes.set_ylabel(canvas.axis_label(f"Shrunken estimate, {model} model", unit, side), **font())
    return figure


def matrix_key(result: Protected) -> str:
    """How to read the matrix under a ranked figure, for its caption."""
    shown = canvas.matrix_dimensions(result.overview)
    key = "The marks under each stratum show its identities."
    if result.overview.strata > canvas.MOST_DOTS:
        key = "Under each run of neighbouring strata, a darker shade means that more of them have that identity."
    left_out = ", ".join(each.name for each in result.overview.dimensions if each not in shown)
    return wording.sentences(key if shown else "", f"Too many categories to show: {left_out}." if left_out else "")


def _units(result: Protected, scale: str, percent: str) -> tuple[int, str]:
    """What to multiply the values by, and their unit."""
    link = result.overview.link
    if scale == "link" and link != "identity":
        return 1, f"{link} scale"
    return (100, percent) if wording.is_probability(result.overview) else (1, "")


def _with_intervals(result: Protected, text: str) -> str:
    named = wording.interval_name(result.overview)
    return f"{text}, with {named}" if named else text


def _numbers(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def _ranked(result: Protected, table: pl.DataFrame, label: str, unit: str, hidden: int) -> tuple["Figure", "Axes"]:
    """Empty axes with a place for each row of `table`, above their identities. The last `hidden` have no value."""
    dimensions = canvas.matrix_dimensions(result.overview)
    margin, below = canvas.matrix_size(dimensions)
    left, height, count = max(margin, 0.95), 2.7, len(table)
    figure = canvas.page(result.overview, below + height + 0.5)
    axes = canvas.panel(figure, left, below + 0.15, WIDTH - left - 0.08, height)
    axes.set(xlim=(-0.5 - count / 150, count - 0.5 + count / 150), xticks=[])
    axes.locator_params(axis="y", nbins=6)
    axes.grid(axis="y", color=PALE, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.set_ylabel(canvas.axis_label(label, unit, height), **font())
    if hidden:
        key = f"Fewer than {result.min_cell} people: hidden"
        axes.axvspan(count - hidden - 0.5, count - 0.5, color="#dddddd", linewidth=0, label=key)
    if dimensions:
        canvas.draw_matrix(axes, dimensions, table)
    return figure, axes


def _estimates(
    axes: "Axes",
    table: pl.DataFrame,
    factor: int,
    chosen: pl.Series,
    key: str,
    *,
    marker: str = "o",
    colour: str = DARK,
    line: str = MID,
) -> None:
    x = _numbers(chosen.arg_true())
    estimate, low, high = (factor * _numbers(table[c].filter(chosen)) for c in ("estimate", "conf_low", "conf_high"))
    size = float(np.clip(260 / len(table), 1.6, 5))
    dense = len(table) > canvas.MOST_VECTORS
    depth = -0.5 if marker == "x" else 0  # predictions for hidden strata must not cover the estimates
    canvas.whiskers(axes, x, low, high, color=line, linewidth=size / 3, rasterized=dense, zorder=2 + depth)
    if marker != "o" and not dense:  # the exceptions must stand out among hundreds
        size = max(size, 3.2)
    edge = 0.8 if marker == "x" else 0
    axes.plot(x, estimate, marker, ms=size, mew=edge, color=colour, label=key, rasterized=dense, zorder=3 + depth)


def _legend(axes: "Axes") -> None:
    where: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1}
    legend = axes.legend(ncols=3, frameon=False, fontsize=7, handlelength=1, columnspacing=1.2, **where)
    for handle in legend.get_lines():
        handle.set_markersize(4.5)


_FIGURES: dict[str, Callable[..., "Figure"]] = {
    "variance": variance,
    "strata": strata,
    "interactions": interactions,
    "shrinkage": shrinkage,
}
