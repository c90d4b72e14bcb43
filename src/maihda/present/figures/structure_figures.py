"""Figures of where the variation between strata comes from: which order, which dimension, which pair."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.analysis.tables import INTERVAL
from maihda.disclosure.protected import Protected
from maihda.errors import MaihdaError
from maihda.present.document import PERCENT, resolving
from maihda.present.figures import canvas, dot_plot, fonts
from maihda.present.figures.canvas import DARK, GREY, MID, font, numbers, short
from maihda.present.text import wording
from maihda.present.text.scales import link_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_GAP = 0.8  # between heat maps, in cells
_SHADES = ("#1f5c99", "#ffffff", "#9c4000")  # the ends are equally dark, so that in grey darkness is size


def depth(result: Protected) -> "Figure":
    """The ladder, drawn as SDs because beside the null model's variance the later ones would be too small to see."""
    overview, table = result.overview, result.depth()
    height = 0.42 * len(table) + 0.1
    figure = canvas.page(overview, height + 0.7)
    label = canvas.axis_label(
        f"SD left between strata{wording.where(overview)}", link_unit(overview), canvas.width() - 2
    )
    axes = canvas.panel(figure, 1.7, 0.6, canvas.width() - 3.6, height, across=label)
    looks = [{"markerfacecolor": DARK if left else "white", "zorder": 3} for left in table["variance_left"]]
    dot_plot.dots(axes, np.sqrt(canvas.limits(table)), looks=looks, size=6, line=2)
    for place, row in enumerate(table.iter_rows(named=True)):
        weight = "bold" if row["selected"] else "normal"
        state = {True: "Variation is left", False: "No clear variation is left", None: "Could not be fitted"}
        text = state[row["variance_left"]] + ("" if row["pcv"] is None else f"\nPCV {PERCENT.text(row['pcv'])}")
        axes.text(1.04, place, text, transform=axes.get_yaxis_transform(), **font(va="center", weight=weight))
    dot_plot.label_rows(axes, map(wording.step_label, table["order"]))
    axes.set(xlim=(0, None), ylim=(len(table) - 0.5, -0.5))
    return figure


def contributions(result: Protected, order: Sequence[str] | None = None) -> "Figure":
    table = result.contributions(order=order).filter(pl.col("method") != "cumulative")
    titles = {"shapley": "Averaged over orders (Shapley)", "alone": "Alone", "stepwise": "Added in this order"}
    labels, left, pitch = canvas.row_labels(table.filter(method="shapley")["dimension"], 0.3, room=1.4)
    height, rows = pitch * len(labels) + 0.1, np.arange(len(labels))
    width, figure = (canvas.width() - left) / 3, canvas.page(result.overview, height + 0.85)
    least, most = np.nanmin(100 * canvas.limits(table), initial=0), np.nanmax(100 * canvas.limits(table), initial=1)
    for place, (method, title) in enumerate(titles.items()):
        axes = canvas.panel(figure, left + place * width, 0.55, width - 0.2, height, title=title)
        estimate, low, high = 100 * canvas.limits(table.filter(method=method))
        axes.barh(rows, estimate, 0.6, color=MID)
        axes.hlines(rows, low, high, color="black", linewidth=1)
        axes.axvline(0, color=GREY, linewidth=0.7)
        for row, value, end in zip(rows.tolist(), estimate, np.fmax(np.fmax(high, estimate), 0), strict=True):
            axes.text(end, row, f" {value:z.1f}", **font(7, va="center"))
        dot_plot.label_rows(axes, labels, is_shown=place == 0)
        axes.set_xlim(least, most + 0.2 * (most - least))
        if place == 1:
            axes.set_xlabel(f"Share of the variance between strata{wording.where(result.overview)} (%)", **font())
    return figure


def pairs(result: Protected) -> "Figure":
    """A triangle of heat maps that share their rows, their columns and one scale."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize
    from matplotlib.patches import Rectangle

    overview, effects, dimensions = result.overview, result.pair_effects(), canvas.matrix_dimensions(result.overview)
    if len(dimensions) < 2:
        raise MaihdaError("The dimensions have too many categories to draw their pairs. Use pair_effects().")
    across, down = dimensions[:-1], dimensions[1:]
    (*xs, wide), (*ys, tall) = (
        accumulate((len(each.labels) + _GAP for each in side), initial=0.0) for side in (across, down)
    )
    left, below = (
        0.3 + max(fonts.inches(short(text, 32), 8) for each in side for text in (each.name, *each.labels))
        for side in (down, across)
    )
    cell = min(0.5, (canvas.width() - left - 1.0) / wide)
    row_height = min(cell, 0.28)
    left += (canvas.width() - left - 1.0 - cell * wide) / 2
    figure = canvas.page(overview, below + row_height * tall + 0.15)
    axes = canvas.panel(figure, left, below, cell * wide, row_height * tall)
    axes.set(xlim=(-0.1, wide - 0.1), ylim=(tall - _GAP + 0.1, -_GAP + 0.1))
    axes.set_axis_off()
    # A floor from the intervals keeps effects that were shrunk to nothing from looking large.
    largest = effects.select(
        pl.max_horizontal(pl.col("estimate").abs(), (pl.col("conf_high") - pl.col("conf_low")) / 2)
    )
    reach = max(float(np.nanmax(numbers(largest.to_series()), initial=0)), 1e-9)
    shades = ScalarMappable(Normalize(-reach, reach), LinearSegmentedColormap.from_list("", _SHADES))
    flagged = set(result.pairs().filter("flagged").select("first", "second").iter_rows())
    names = {each.column: each.name for each in overview.dimensions}  # those drawn may be variable labels
    for place, (first, x) in enumerate(zip(across, xs, strict=True)):
        for second, y in zip(down[place:], ys[place:], strict=True):
            pair = names[first.column], names[second.column]
            own, shape = effects.filter(first=pair[0], second=pair[1]), (len(first.labels), len(second.labels))
            values = numbers(own.select(pl.when(pl.col("n") > 0).then("estimate")).to_series()).reshape(shape).T
            edges = x + np.arange(shape[0] + 1), y + np.arange(shape[1] + 1)
            axes.pcolormesh(
                *edges, values, cmap=shades.cmap, vmin=-reach, vmax=reach, edgecolors="#dddddd", linewidth=0.3
            )
            _annotate(axes, own, (x, y), shape[1], reach, cell)
            colour, line = ("black", 2.0) if pair in flagged else ("#999999", 0.5)
            axes.add_patch(Rectangle((x, y), *shape, fill=False, edgecolor=colour, linewidth=line, zorder=3))
    small, bold = min(7, 70 * row_height), font(7, weight="bold", va="center")
    for first, second, x, y in zip(across, down, xs, ys, strict=True):
        name = short(first.name, 18)  # over its column, whose top is in this row; a long one runs on to the right
        axes.text(x + max(len(first.labels) - fonts.inches(name, 8) / cell, 0) / 2, y - 0.4, name, **bold)
        axes.text(-0.25, y - 0.25, short(second.name, 32), ha="right", **bold)
        for place, label in enumerate(second.labels):
            axes.text(-0.25, y + place + 0.5, short(label, 32), **font(small, ha="right", va="center"))
        for place, label in enumerate(first.labels):
            upright = font(small, rotation=90, ha="center", va="top")
            axes.text(x + place + 0.5, tall - _GAP + 0.25, short(label, 32), **upright)
    key = canvas.panel(figure, left + cell * wide + 0.1, below, 0.12, min(row_height * tall, 2.2))
    key.tick_params(labelsize=7)
    figure.colorbar(shades, cax=key)
    key.set_ylabel(f"Interaction ({short(link_unit(overview), 24)})", **font(7))
    key.yaxis.set_label_coords(0.62 / 0.12, 0.5)
    return figure


def _annotate(
    axes: "Axes", effects: pl.DataFrame, corner: tuple[float, float], rows: int, reach: float, cell: float
) -> None:
    """Each cell's value or, where that does not fit, its sign."""
    style = resolving(reach, 2)
    fits = cell >= 0.062 * (len(style.bare(reach)) + 1)
    for index, (people, value, low, high) in enumerate(effects.select("n", *INTERVAL).iter_rows()):
        look: dict[str, Any] = {"color": GREY}
        if value is None or not people:
            text = "×" if value is None else "·"
        else:
            number = style.bare(abs(value))
            sign = "" if number == style.bare(0) else "+" if value > 0 else "−"
            text = (sign + number if sign else "0") if fits else sign
            is_clear = low is not None and (low > 0 or high < 0)
            look = {
                "color": "white" if abs(value) > 0.7 * reach else "black",
                "weight": "bold" if is_clear else "normal",
            }
        x, y = np.add(corner, divmod(index, rows)) + 0.5
        axes.text(x, y, text, **font(6.5 if fits else 8, ha="center", va="center", **look))
