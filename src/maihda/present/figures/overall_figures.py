"""Figures of the analysis as a whole: its variance, its contrasts and its shrinkage."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.disclosure.protected import Protected
from maihda.errors import MaihdaError
from maihda.present.document import PERCENT, Column
from maihda.present.figures import canvas, dot_plot, ranked_figures
from maihda.present.figures.canvas import DARK, GREY, MID, font, numbers
from maihda.present.sections.shared_columns import interval, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import with_intervals
from maihda.present.text.number_styles import outcome_style
from maihda.present.text.prose import capital
from maihda.present.text.scales import UNIT_WORDS, is_probability, units
from maihda.spec.report_options import Selection

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def splits_between(result: Protected) -> bool:
    """Whether the PCV is a share, which a bar can show."""
    pcv = result.measure("pcv", "adjusted")
    return pcv is not None and pcv[0] >= 0


def variance(result: Protected) -> "Figure":
    overview = result.overview
    bars = [("All variation", "Between strata", "Within strata", result.measure("vpc", "null"))]
    if wording.has_levels(overview):
        shares = result.shares().filter(model="null").select("level", "estimate", "conf_low", "conf_high")
        bars = [
            ("" if row else "All variation", capital(wording.level_name(overview, level)), "", (share, low, high))
            for row, (level, share, low, high) in enumerate(shares.iter_rows())
        ]
    places = [0.8 * row for row in range(len(bars))]
    if splits_between(result):
        pcv, rest = result.measure("pcv", "adjusted"), "The rest" if result.spec.effects else "Interactions"
        bars.append(("Variation\nbetween strata", capital(wording.fixed_part(result)), rest, pcv))
        places.append(places[-1] + 1.1)
    height = 0.75 * (places[-1] + 1)
    bottom, lift = (0.65, 0.41) if canvas.is_narrow() else (0.5, 0.21)  # a narrow page stacks a bar's two labels
    figure = canvas.page(overview, height + bottom + 0.1)
    label = with_intervals(overview, f"Share (%){wording.where(overview)}", of_variances=True)
    axes = canvas.panel(
        figure, 1.15, bottom, canvas.width() - 1.35, height, across=canvas.axis_label(label, "", canvas.width() - 1.35)
    )
    for row, (whole, part, rest, value) in zip(places, bars, strict=True):
        share, low, high = value or (0.0, None, None)
        axes.barh(row, [100 * share, 100 - 100 * share], 0.3, [0, 100 * share], color=[DARK, "#cfd9e3"])
        axes.text(-1.5, row, whole, **font(ha="right", va="center", weight="bold"))
        axes.text(0, row - 0.21, f"{part}: {PERCENT.text(share, low, high)}", **font(color=DARK))
        if rest:
            axes.text(100, row - lift, f"{rest}: {PERCENT.text(1 - share)}", **font(ha="right"))
        if low is not None and high is not None:
            axes.plot([100 * max(low, 0), 100 * high], [row + 0.24] * 2, "|-", color="black", lw=1, clip_on=False)
    axes.set(xlim=(0, 100), ylim=(places[-1] + 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    return figure


def contrasts(result: Protected, versus: Selection | None = None) -> "Figure":
    """Each category against its reference or, with `versus`, every stratum against that."""
    if versus is not None:
        return ranked_figures.against(result, versus)
    overview, table = result.overview, result.contrasts().filter(contrast="dimension", measure="difference")
    pairs = table.select("group", "versus").iter_rows()
    names = [f"{group} vs {other.removeprefix(group.split('=')[0] + '=')}" for group, other in pairs]
    labels, left, pitch = canvas.row_labels(names, 0.22, room=3.6)
    factor, unit = units(overview, "outcome", "percentage points")
    height, width = pitch * len(table) + 0.2, canvas.width() - left - 0.3
    figure = canvas.page(overview, height + 0.75)
    label = f"Difference in {wording.quantity(overview)}{wording.where(overview)}"
    axes = canvas.panel(figure, left, 0.65, width, height, across=canvas.axis_label(label, unit, width))
    dot_plot.dots(axes, factor * canvas.limits(table), absent=[" hidden"] * len(table), at_zero=True)
    dot_plot.label_rows(axes, labels)
    return figure


def shrinkage(result: Protected, model: str = "adjusted") -> "Figure":
    if result.overview.time:
        raise MaihdaError(
            'In a panel the observed means cover all times and the estimates only one. Plot "trajectories" instead.'
        )
    table = result.strata(model=model).filter(~pl.col("suppressed")).sort("n", descending=True, maintain_order=True)
    factor, unit = units(result.overview, "outcome", "%")
    side = min(3.4, canvas.width() - 1)
    figure = canvas.page(result.overview, side + 0.8)
    observed = result.overview.unit if is_probability(result.overview) else UNIT_WORDS[result.overview.unit].observed
    axes = canvas.panel(
        figure,
        max(0.85, (canvas.width() - side) / 2),
        0.65,
        side,
        side,
        across=canvas.axis_label(
            f"Observed {observed} of {wording.outcome_name(result.overview)}", unit, canvas.width()
        ),
        up=canvas.axis_label(f"Shrunken estimate, {model} model", unit, side),
    )
    simple, shrunken = (factor * numbers(table[name]) for name in ("observed", "estimate"))
    if len(table):
        area = np.clip(8_000 / len(table), 6, 130) * numbers(table["n"]) / table["n"][0] + 3
        style: dict[str, Any] = {"facecolors": MID + "99", "edgecolors": DARK, "linewidths": 0.5}
        axes.scatter(simple, shrunken, area, rasterized=len(table) > canvas.MOST_VECTORS, **style)
    shown = outcome_style(result)
    columns = (*who(result, table), Column("Observed", table["observed"], shown), interval("Estimate", table, shown))
    canvas.make_pointable(axes, simple, shrunken, columns, is_ranked=False)
    ends = (*axes.get_xlim(), *axes.get_ylim())
    limits = min(ends), max(ends)
    axes.plot(limits, limits, color=GREY, linewidth=0.7, linestyle="--", zorder=0)
    axes.set(xlim=limits, ylim=limits)
    axes.locator_params(nbins=6)
    return figure
