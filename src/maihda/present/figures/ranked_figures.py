"""Figures that rank every stratum above the matrix of its identities."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.disclosure.protected import Protected
from maihda.errors import MaihdaError, unknown
from maihda.present.document import Column, Style, resolving
from maihda.present.figures import canvas
from maihda.present.figures.canvas import ACCENT, DARK, GREY, MID, numbers
from maihda.present.sections.shared_columns import interval, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are, with_intervals
from maihda.present.text.number_styles import difference_style, outcome_style
from maihda.present.text.prose import capital, sentences
from maihda.present.text.scales import ratio_name, units
from maihda.present.text.slope_units import slope_name, slopes_shown
from maihda.spec.report_options import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def strata(result: Protected, model: str = "adjusted", scale: str = "outcome") -> "Figure":
    overview = result.overview
    # A small stratum stands at its additive prediction, so that its place says nothing of its own data.
    table = result.strata(model=model, scale=scale)
    table = table.sort(pl.coalesce("estimate", "expected"), nulls_last=True, maintain_order=True)
    factor, unit = units(result.overview, scale, "%")
    figure, axes = frame(
        result,
        table,
        capital(wording.quantity(overview) + wording.where(overview)),
        unit,
        table["expected"].null_count(),
    )
    _estimates(axes, table, factor, ~table["suppressed"], with_intervals(result.overview, wording.ALL_MODELS[model]))
    small = table["suppressed"] & table["expected"].is_not_null()
    style = outcome_style(result) if scale == "outcome" else _plain_style(table, factor)
    _name_strata(axes, result, table, "Estimate", style, Column("Fixed part", table["expected"], style))
    if small.any():
        predicted = table.with_columns(estimate="expected", conf_low="expected_low", conf_high="expected_high")
        key = f"{wording.why_hidden(result)}: fixed part only"
        _estimates(axes, predicted, factor, small, key, marker="x", colour=ACCENT, line="#f0c5a6")
    legend(axes)
    return figure


def interactions(result: Protected, scale: str = "outcome", model: str = "adjusted") -> "Figure":
    table = result.interactions(scale=scale, model=model).sort("estimate", nulls_last=True, maintain_order=True)
    factor, unit = units(result.overview, scale, "percentage points")
    what = "Additive interaction" if scale == "additive" else "Interaction"
    figure, axes = frame(
        result, table, f"{what} in {wording.quantity(result.overview)}", unit, table["estimate"].null_count()
    )
    style = _plain_style(table, factor) if scale == "link" else difference_style(result)
    _name_strata(axes, result, table, f"{what} ({unit})" if unit else what, style)
    _departures(
        axes, table, factor, with_intervals(result.overview, wording.ALL_MODELS[model]), "Interval excludes zero"
    )
    legend(axes)
    return figure


def slopes(result: Protected, term: str | None = None, scale: str = "link") -> "Figure":
    overview, terms = result.overview, wording.slope_terms(result.overview)
    if not terms:
        raise MaihdaError("This analysis has no stratum slopes. Fit one with `slopes`, or with `person` and `time`.")
    if term is not None and term not in terms:
        raise unknown("slope", term, terms)
    term = term or terms[0]
    table = slopes_shown(result, term, scale).sort("estimate", nulls_last=True, maintain_order=True)
    factor, unit = units(overview, scale, "percentage points") if scale == "outcome" else (1, "")
    label = capital(slope_name(result, term, scale))
    figure, axes = frame(result, table, label, unit, table["estimate"].null_count())
    _name_strata(axes, result, table, f"{label} ({unit})" if unit else label, _plain_style(table, factor))
    ratios = scale == "link" and ratio_name(overview) and table["estimate"].is_not_null().any()
    _departures(axes, table, factor, with_intervals(overview, "Adjusted model"), "Flagged", null=1 if ratios else 0)
    size, dense = float(np.clip(400 / len(table), 2, 11)), len(table) > canvas.MOST_VECTORS
    additive = factor * numbers(table["expected"])
    axes.plot(additive, "_", ms=size, mew=0.9, color="black", label="Additive part", rasterized=dense, zorder=2.5)
    if ratios:
        canvas.ratio_axis(axes)
    legend(axes)
    return figure


def against(result: Protected, versus: Selection | None) -> "Figure":
    """Every stratum's difference from one stratum or set."""
    table = result.contrasts(versus=versus).filter(measure="difference")
    table = table.sort("estimate", nulls_last=True, maintain_order=True)
    factor, unit = units(result.overview, "outcome", "percentage points")
    label = f"Difference in {wording.quantity(result.overview)}"
    figure, axes = frame(result, table, label, unit, table["estimate"].null_count())
    _name_strata(axes, result, table, f"Difference ({unit})" if unit else "Difference", difference_style(result))
    key = with_intervals(result.overview, f"Against {canvas.short(table['versus'][0], 48)}")
    _departures(axes, table.with_columns(flagged=False), factor, key, "")
    legend(axes)
    return figure


def note(result: Protected, *meaning: str) -> str:
    """The note under a ranked figure: its `meaning`, and then how to read its lines and its matrix."""
    return sentences(*meaning, intervals_are(result.overview, "Lines"), matrix_key(result))


def matrix_key(result: Protected) -> str:
    """How to read the matrix under a ranked figure, for its caption."""
    key = "The marks under each stratum show its identities."
    if result.overview.strata > canvas.MOST_DOTS:
        key = "Under each run of neighbouring strata, a darker shade means that more of them have that identity."
    return sentences(key if canvas.matrix_dimensions(result.overview) else "", canvas.matrix_lacks(result.overview))


def frame(result: Protected, table: pl.DataFrame, label: str, unit: str, hidden: int) -> tuple["Figure", "Axes"]:
    """Empty axes with a place for each row of `table`, above their identities. The last `hidden` have no value."""
    dimensions = canvas.matrix_dimensions(result.overview)
    margin, below = canvas.matrix_size(dimensions)
    left, height, count = max(margin, 0.95), 2.7, len(table)
    figure = canvas.page(result.overview, below + height + (0.8 if canvas.is_narrow() else 0.5))
    axes = canvas.panel(
        figure, left, below + 0.15, canvas.width() - left - 0.08, height, up=canvas.axis_label(label, unit, height)
    )
    axes.set(xlim=(-0.5 - count / 150, count - 0.5 + count / 150), xticks=[])
    canvas.rule(axes)
    if hidden:
        key = f"{wording.why_hidden(result)}: hidden"
        axes.axvspan(count - hidden - 0.5, count - 0.5, color="#dddddd", linewidth=0, label=key)
    if dimensions:
        canvas.draw_matrix(axes, dimensions, table)
    return figure, axes


def _name_strata(
    axes: "Axes", result: Protected, table: pl.DataFrame, heading: str, style: Style, *more: Column
) -> None:
    columns = (*who(result, table), replace(interval(heading, table, style), missing="hidden"), *more)
    x, y = np.arange(len(table), dtype=float), style.factor * numbers(table["estimate"])
    canvas.make_pointable(axes, x, y, columns, is_ranked=True)


def _plain_style(table: pl.DataFrame, factor: int) -> Style:
    """A style with enough digits to tell the strata apart."""
    spread = table.select(pl.max_horizontal(pl.col("estimate").std(), pl.col("estimate").abs().max() / 1_000))
    return replace(resolving(factor * (spread.item() or 0), 2), factor=factor)


def _departures(axes: "Axes", table: pl.DataFrame, factor: int, key: str, flagged_key: str, null: int = 0) -> None:
    """Estimates about a line at the `null` value, with the flagged strata picked out."""
    axes.axhline(null, color=GREY, linewidth=0.7, zorder=1)
    flagged = table["flagged"].fill_null(False)
    _estimates(axes, table, factor, ~table["suppressed"] & ~flagged, key)
    if flagged.any():
        _estimates(axes, table, factor, flagged, flagged_key, marker="D", colour=ACCENT, line=ACCENT)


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
    x = numbers(chosen.arg_true())
    estimate, low, high = factor * canvas.limits(table.filter(chosen))
    size = float(np.clip(260 / len(table), 1.6, 5))
    dense = len(table) > canvas.MOST_VECTORS
    depth = -0.5 if marker == "x" else 0  # predictions for hidden strata must not cover the estimates
    canvas.whiskers(axes, x, low, high, color=line, linewidth=size / 3, rasterized=dense, zorder=2 + depth)
    if marker != "o" and not dense:  # the exceptions must stand out among hundreds
        size = max(size, 3.2)
    # Filled diamonds would pass for dots in grey.
    look: dict[str, Any] = {"ms": size, "color": colour} | (
        {"mew": 0} if marker == "o" else {"mew": 0.9, "mfc": "white"}
    )
    axes.plot(x, estimate, marker, label=key, rasterized=dense, zorder=3 + depth, **look)


def legend(axes: "Axes") -> None:
    """The key, whose marks stay legible however small those of the strata are."""
    key = canvas.legend(axes, ncols=1 if canvas.is_narrow() else 3, handlelength=1, columnspacing=1.2)
    for handle in key.get_lines():
        handle.set_markersize(4.5)
