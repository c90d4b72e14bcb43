"""Estimates as dots, with a line for each interval, in labelled rows that run down the page."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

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


def dots(
    axes: "Axes", values: Floats, *, absent: Sequence[str], size: float = 5, line: float = 1.6, at_zero: bool = False
) -> None:
    """Draw `values`, (3, rows): the estimates and their limits. A row that has none shows its word from `absent`.

    `at_zero` is for differences: it rules a line at zero, and puts the words there instead of at the left.
    """
    estimate, low, high = values
    rows = np.arange(len(estimate))
    if at_zero:
        axes.axvline(0, color=GREY, linewidth=0.7)
    axes.hlines(rows, low, high, color=MID, linewidth=line)
    axes.plot(estimate, rows, "o", color=DARK, markersize=size, clip_on=False)
    x, transform = (0, axes.transData) if at_zero else (0.02, axes.get_yaxis_transform())
    for row in rows[np.isnan(estimate)]:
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
