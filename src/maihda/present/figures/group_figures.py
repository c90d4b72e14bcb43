"""The figures that set groups side by side."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.analysis.across_groups import COMPARED
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.figures import canvas, fonts
from maihda.present.figures.canvas import ACCENT, DARK, GREY, MID, font, numbers
from maihda.present.text import wording
from maihda.present.text.group_words import absence
from maihda.present.text.prose import capital
from maihda.present.text.scales import units

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Shape, outline and fill. Each differs from the rest in grey too. More groups than these make a heat map.
_MARKS = (("o", DARK, DARK), ("s", ACCENT, "white"), ("^", "#3c8dc5", "#8cc8f0"), ("x", "black", "black"))


def measures(shown: ProtectedGroups) -> "Figure":
    labels, left, pitch = canvas.row_labels(shown.labels, 0.24)
    overview, height = shown.overview, pitch * len(labels) + 0.2
    width, rows = (canvas.width() - left - 0.55) / 2, np.arange(len(labels))
    figure = canvas.page(overview, height + 0.85)
    for place, name in enumerate(COMPARED):
        axes = canvas.panel(figure, left + place * (width + 0.35), 0.55, width, height)
        table = shown.measure(name)
        estimate, low, high = (100 * numbers(table[column]) for column in ("estimate", "conf_low", "conf_high"))
        axes.hlines(rows, low, high, color=MID, linewidth=1.8)
        axes.plot(estimate, rows, "o", color=DARK, markersize=5, clip_on=False)
        for row in rows[np.isnan(estimate)]:
            reason = absence(shown, shown.labels[row])
            axes.text(0.02, row, reason, **font(7, va="center", color=GREY, transform=axes.get_yaxis_transform()))
        axes.set_xlim(np.nanmin([0, *estimate, *low]), 100 if name == "pcv" else None)
        axes.set_yticks(rows, [""] * len(rows) if place else labels, **font())
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.grid(axis="x", color=canvas.PALE, linewidth=0.6)
        axes.set_axisbelow(True)
        title = "Between strata (VPC)" if name == "vpc" else "Of which additive (PCV)"
        axes.set_title(title if name == "vpc" or not shown.spec.effects else "PCV", **font(9, weight="bold"), y=1)
        axes.set_xlabel(wording.with_intervals(overview, "%", of_variances=True), **font())
    return figure


def is_heat_map(shown: ProtectedGroups) -> bool:
    return len(shown.results) > len(_MARKS)


def strata(shown: ProtectedGroups) -> "Figure":
    overview, (keys, tables) = shown.overview, shown.strata()
    factor, unit = units(overview, "outcome", "%")
    values = factor * np.array([numbers(table["estimate"]) for table in tables.values()])
    # Each group's level is taken out, or a stratum would move for being absent from a high or a low group.
    known = np.ma.masked_invalid(values)
    order = np.argsort((known - known.mean(axis=1, keepdims=True)).mean(axis=0).filled(np.inf), kind="stable")
    dimensions, count = canvas.matrix_dimensions(overview), len(keys)
    margin, below = canvas.matrix_size(dimensions)
    names = [canvas.short(label) for label in tables]
    as_map = is_heat_map(shown)
    left = max(margin, 0.25 + max(fonts.inches(name, 7) for name in names) if as_map else 0.95)
    height = 0.17 * len(names) if as_map else 2.9
    figure = canvas.page(overview, below + height + 0.85)
    axes = canvas.panel(figure, left, below + 0.15, canvas.width() - left - 0.08, height)
    label = capital(wording.quantity(overview) + wording.where(overview))
    if as_map:
        mesh = axes.pcolormesh(np.arange(count + 1) - 0.5, np.arange(len(names) + 1) - 0.5, known[:, order])
        mesh.set(cmap="viridis", zorder=2, rasterized=known.size > canvas.MOST_VECTORS)
        axes.set_yticks(range(len(names)), names, **font(7))
        axes.invert_yaxis()
        key = canvas.panel(figure, left, below + height + 0.45, canvas.width() - left - 0.25, 0.09)
        figure.colorbar(mesh, key, orientation="horizontal")
        key.set_title(canvas.axis_label(label, unit, canvas.width() - left), **font(), y=1)
    else:
        _dots(axes, names, [table[order] for table in tables.values()], factor)
        axes.set_ylabel(canvas.axis_label(label, unit, height), **font())
    axes.set(xlim=(-0.5, count - 0.5), xticks=[])
    if dimensions:
        canvas.draw_matrix(axes, dimensions, keys[order])
    return figure


def _dots(axes: "Axes", names: list[str], tables: list[pl.DataFrame], factor: int) -> None:
    count = len(tables[0])
    size, dense = float(np.clip(330 / count / len(tables) ** 0.5, 1.6, 5)), count * len(tables) > canvas.MOST_VECTORS
    handles = []
    for place, (table, (marker, colour, fill)) in enumerate(zip(tables, _MARKS, strict=False)):
        x = np.arange(count) + 0.7 * ((place + 0.5) / len(tables) - 0.5)
        estimate, low, high = (factor * numbers(table[name]) for name in ("estimate", "conf_low", "conf_high"))
        canvas.whiskers(axes, x, low, high, color=colour, alpha=0.4, linewidth=size / 4, rasterized=dense)
        look: dict[str, Any] = {"ms": 0.85 * size, "mew": max(0.4, size / 6), "color": colour, "mfc": fill}
        handles += axes.plot(x, estimate, marker, rasterized=dense, zorder=3, **look)
    canvas.rule(axes)
    where: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1}
    columns = len(names) if fonts.inches("".join(names), 7) + 0.6 * len(names) < canvas.width() - 1 else 2
    legend = axes.legend(handles, names, ncols=columns, frameon=False, fontsize=7, markerscale=4.5 / size, **where)
    for text in legend.get_texts():
        text.update(font(7))
