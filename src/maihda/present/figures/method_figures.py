"""Figures that set the methods side by side."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import P_VALUE
from maihda.present.figures import canvas, dot_plot
from maihda.present.figures.canvas import ACCENT, DARK, GREY, MID, font, numbers
from maihda.present.text import wording
from maihda.present.text.scales import units

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUBSETS = {"all": "All strata", "small strata": "Small strata"}
_ACROSS = 4


def benchmark(result: Protected) -> pl.Series:
    """The adjusted model's estimates, on the same people as the other methods if it is among them."""
    compared = result.compare().filter(method="adjusted")
    return (compared if len(compared) else result.strata())["estimate"]


def compare(result: Protected) -> "Figure":
    """A panel for each method, against the adjusted model, all on one scale."""
    overview, table = result.overview, result.compare()
    factor, unit = units(overview, "outcome", "%")
    adjusted, panels = factor * numbers(benchmark(result)), table.partition_by("method", maintain_order=True)
    across = min(len(panels), _ACROSS)
    down, pitch = math.ceil(len(panels) / across), min(2.6, (canvas.width() - 0.85) / across)
    side, left = pitch - 0.14, (canvas.width() + 0.75 - across * pitch) / 2
    height = down * (side + 0.3)
    figure = canvas.page(overview, height + 0.6)
    values = np.concatenate([adjusted[np.isfinite(adjusted)], factor * numbers(table["estimate"].drop_nulls())])
    least, most = (values.min(), values.max()) if len(values) else (0, 1)
    margin = 0.06 * (most - least) or 1
    limits, is_dense = (least - margin, most + margin), len(table) > canvas.MOST_VECTORS
    for place, own in enumerate(panels):
        row, column = divmod(place, across)
        axes = canvas.panel(figure, left + column * pitch, 0.6 + (down - 1 - row) * (side + 0.3), side, side)
        estimate, low, high = factor * canvas.limits(own)
        if own["status"][0] is None:
            axes.plot(limits, limits, color=GREY, linewidth=0.6, linestyle="--")
            canvas.whiskers(axes, adjusted, low, high, color=MID, linewidth=0.5, rasterized=is_dense)
            axes.plot(adjusted, estimate, "o", color=DARK, ms=2.2, mew=0, rasterized=is_dense)
        else:
            reason = textwrap.fill(f"No estimates. {own['status'][0]}", 26, max_lines=8, placeholder="…")
            axes.text(0.5, 0.5, reason, transform=axes.transAxes, **font(6.5, ha="center", va="center", color=ACCENT))
        axes.set(xlim=limits, ylim=limits)
        axes.locator_params(nbins=4)
        axes.tick_params(labelsize=7, labelleft=not column, labelbottom=place + across >= len(panels))
        axes.set_title(wording.METHODS[own["method"][0]], y=1, pad=3, **font(weight="bold"))
    inches = figure.dpi_scale_trans
    label = canvas.axis_label(f"Adjusted MAIHDA's {wording.quantity(overview)}", unit, canvas.width())
    figure.text(left + across * pitch / 2, 0.3, label, transform=inches, **font(ha="center", va="top"))
    label, upright = (
        f"Each method's estimate ({unit})" if unit else "Each method's estimate",
        font(rotation=90, ha="center", va="center"),
    )
    figure.text(left - 0.6, 0.45 + height / 2, label, transform=inches, **upright)
    return figure


def cross_validate(result: Protected) -> "Figure":
    """Differences are drawn, because their errors are far smaller than those of the errors themselves."""
    table = result.cross_validate()
    order = table.filter(subset="all").sort("error", nulls_last=True, maintain_order=True)["method"]
    height = 0.24 * len(order) + 0.1
    figure, subsets = canvas.page(result.overview, height + 0.9), table.partition_by("subset", maintain_order=True)
    for place, own in enumerate(subsets):
        width = (canvas.width() - 1.6) / len(subsets)
        axes = canvas.panel(
            figure,
            1.6 + place * width,
            0.6,
            width - 0.25,
            height,
            across="Error above the best method's (%)",
            title=f"{SUBSETS[own['subset'][0]]} ({own['n'][0]:,} people)",
        )
        own = own.sort(pl.col("method").cast(pl.Enum(order)))
        lowest = own["error"].min()
        scale = 100 / lowest if isinstance(lowest, float) and lowest else 1
        values = scale * dot_plot.within_two_errors(own["difference"], own["difference_error"])
        dot_plot.dots(axes, values, absent=[" failed"] * len(own), size=4.5, at_zero=True)
        axes.plot(values[0, own["best"].to_numpy()], own["best"].arg_true(), "D", color=ACCENT, markersize=5.5)
        dot_plot.label_rows(axes, wording.method_names(order), is_shown=place == 0)
        axes.locator_params(axis="x", nbins=5)
    return figure


def importance(result: Protected) -> "Figure":
    table = result.importance().sort("permutation", descending=True, maintain_order=True)
    labels, left, pitch = canvas.row_labels(table["variable"], 0.28)
    height = pitch * len(labels) + 0.1
    width, figure = (canvas.width() - left - 0.55) / 2, canvas.page(result.overview, height + 0.85)
    for place, (name, meaning) in enumerate(
        (("impurity", "Fall in impurity at its splits"), ("permutation", "Rise in error when shuffled"))
    ):
        axes = canvas.panel(
            figure, left + place * width, 0.55, width - 0.25, height, across=meaning, title=f"By {name}"
        )
        axes.barh(range(len(table)), numbers(table[name]), 0.6, color=DARK if place else MID)
        axes.axvline(0, color=GREY, linewidth=0.7)
        dot_plot.label_rows(axes, labels, is_shown=place == 0)
        axes.locator_params(axis="x", nbins=4)
    beside: dict[str, Any] = font(va="center", transform=axes.get_yaxis_transform())
    for row, p_value in enumerate(table["p_value"].drop_nulls()):
        axes.text(1.03, row, f"p = {P_VALUE.text(p_value)}".replace("= <", "< "), **beside)
    return figure
