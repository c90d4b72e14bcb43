"""Estimates as dots, with a line for each interval, in labelled rows that run down the page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.arrays import Floats
from maihda.present.figures import canvas
from maihda.present.figures.canvas import DARK, GREY, MID, font

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def label_rows(axes: "Axes", labels: Iterable[str], *, size: float = 8, is_shown: bool = True) -> None:
    """Give the axes a row for each label. Of panels side by side, only the first shows the labels."""
    texts = [label if is_shown else "" for label in labels]
    axes.set_yticks(range(len(texts)), texts, **font(size))
    axes.set_ylim(len(texts) - 0.4, -0.6)


def within_two_errors(estimate: pl.Series, error: pl.Series) -> Floats:
    """The estimates, and limits two standard errors either side, (3, rows)."""
    return np.asarray(canvas.numbers(estimate) + np.outer([0, -2, 2], canvas.numbers(error)))


def dots(
    axes: "Axes",
    values: Floats,
    *,
    absent: Sequence[str] = (),
    looks: Sequence[Mapping[str, Any]] = (),
    size: float = 5,
    line: float = 1.6,
    at_zero: bool = False,
) -> None:
    """Draw `values`, (3, rows): the estimates and their limits. A row that has none shows its word from `absent`.

    `looks` changes the style of each row's dot.
    `at_zero` is for differences: it rules a line at zero, and puts the words there instead of at the left.
    """
    estimate, low, high = values
    if at_zero:
        axes.axvline(0, color=GREY, linewidth=0.7)
    axes.hlines(range(len(estimate)), low, high, color=MID, linewidth=line)
    x, transform = (0, axes.transData) if at_zero else (0.02, axes.get_yaxis_transform())
    for row, value in enumerate(estimate):
        if not np.isnan(value):
            look = {"marker": "o", "color": DARK, **(looks[row] if looks else {})}
            axes.plot(value, row, markersize=size, clip_on=False, **look)
        elif absent:
            axes.text(x, row, absent[row], **font(7, va="center", color=GREY, transform=transform))


def vpc_and_pcv(
    figure: "Figure",
    shares: Sequence[Floats],
    labels: Sequence[str],
    absent: Sequence[str],
    *,
    left: float,
    height: float,
    label_size: float = 8,
    dot_size: float = 5,
) -> None:
    """Add a panel for each of the two `shares`, (3, rows) in percent, with `left` inches for the labels."""
    width = (canvas.width() - left - 0.55) / 2
    for place, (values, most) in enumerate(zip(shares, (None, 100), strict=True)):
        axes = canvas.panel(figure, left + place * (width + 0.35), 0.55, width, height)
        dots(axes, values, absent=absent, size=dot_size, line=1.8)
        label_rows(axes, labels, size=label_size, is_shown=place == 0)
        axes.set_xlim(np.nanmin(values, initial=0), most)
        axes.grid(axis="x", color=canvas.PALE, linewidth=0.6)
        axes.set_axisbelow(True)
