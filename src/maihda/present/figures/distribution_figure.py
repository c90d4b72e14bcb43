"""The outcome among individuals, above the strata's means on the same axis."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from maihda.arrays import Floats
from maihda.disclosure.protected import Protected
from maihda.present.figures import canvas
from maihda.present.figures.canvas import DARK, MID, font, numbers
from maihda.present.text import wording
from maihda.present.text.scales import UNIT_WORDS, is_probability, units

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEFT, _HEIGHT = 0.85, 1.55  # inches


def drawn(result: Protected) -> pl.DataFrame:
    return result.distribution().filter(~pl.col("suppressed"), pl.col("low").is_finite(), pl.col("high").is_finite())


def distributions(result: Protected) -> "Figure":
    from matplotlib import ticker

    overview, bins = result.overview, drawn(result)
    factor, unit = units(overview, "outcome", "%")
    figure, width = canvas.page(overview, 2 * _HEIGHT + 1.6), canvas.width() - _LEFT - 0.3
    upper, lower = (canvas.panel(figure, _LEFT, bottom, width, _HEIGHT) for bottom in (_HEIGHT + 1.3, 0.55))
    low, high, shares = factor * numbers(bins["low"]), factor * numbers(bins["high"]), 100 * numbers(bins["share"])
    outcome = wording.named(overview, overview.outcome)
    if bins["category"].is_not_null().any():
        upper.bar(low, shares, 0.1 * factor if is_probability(overview) else _gap(low), color=MID)
        upper.set_xticks(low, [canvas.short(label, 110 // len(low)) for label in bins["category"]], **font())
        outcome = wording.outcome_name(overview)
    else:
        upper.bar(low, shares, high - low, align="edge", color=MID, edgecolor="white", linewidth=0.4)
        outcome = UNIT_WORDS[overview.unit].values.format(outcome=outcome)
    means = factor * numbers(result.strata()["observed"].drop_nulls())
    if len(means):
        span = float(np.ptp(np.r_[low, high, means]))
        count = int(np.clip(np.ptp(means) / (span or 1) * min(80, 6 * np.sqrt(len(means))), 1, 80)) + 1
        lower.hist(means, count, color=DARK, edgecolor="white", linewidth=0.4)
    ends = (*upper.get_xlim(), *lower.get_xlim()) if len(bins) else lower.get_xlim()
    observed = f"Observed {UNIT_WORDS[overview.unit].observed} of {wording.outcome_name(overview)}"
    for axes, title, across, up in (
        (
            upper,
            "A. Observations" if overview.time else "A. Individuals",
            canvas.axis_label(outcome, "", width),
            "Observations (%)" if overview.time else "People (%)",
        ),
        (lower, "B. Strata", canvas.axis_label(observed, unit, width), "Number of strata"),
    ):
        axes.set_xlim(min(ends), max(ends))
        axes.text(0, 1.04, title, transform=axes.transAxes, **font(9, weight="bold"))
        axes.set_xlabel(across, **font())
        axes.set_ylabel(up, **font())
        canvas.rule(axes)
    lower.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
    return figure


def _gap(scores: Floats) -> float:
    return 0.6 * float(np.diff(scores).min()) if len(scores) > 1 else 0.6
