"""The figures that set groups side by side."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.analysis.across_groups import COMPARED
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.figures import canvas, dot_plot, fonts
from maihda.present.figures.canvas import ACCENT, DARK, font, numbers
from maihda.present.text import wording
from maihda.present.text.estimation_words import with_intervals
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
    height = pitch * len(labels) + 0.2
    figure = canvas.page(shown.overview, height + 0.85)
    shares = [100 * canvas.limits(shown.measure(name)) for name in COMPARED]
    dot_plot.vpc_and_pcv(
        figure, shares, labels, [absence(shown, each) for each in shown.labels], left=left, height=height
    )
    titles = ("Between strata (VPC)", "PCV" if shown.spec.effects else "Of which additive (PCV)")
    for axes, title in zip(figure.axes, titles, strict=True):
        axes.set_title(title, **font(9, weight="bold"), y=1)
        axes.set_xlabel(with_intervals(shown.overview, "%", of_variances=True), **font())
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
        estimate, low, high = factor * canvas.limits(table)
        canvas.whiskers(axes, x, low, high, color=colour, alpha=0.4, linewidth=size / 4, rasterized=dense)
        look: dict[str, Any] = {"ms": 0.85 * size, "mew": max(0.4, size / 6), "color": colour, "mfc": fill}
        handles += axes.plot(x, estimate, marker, rasterized=dense, zorder=3, **look)
    canvas.rule(axes)
    columns = len(names) if fonts.inches("".join(names), 7) + 0.6 * len(names) < canvas.width() - 1 else 2
    canvas.legend(axes, handles, names, ncols=columns, markerscale=4.5 / size)
