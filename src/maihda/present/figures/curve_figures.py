"""Figures along time or along a slope's column."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.disclosure.protected import Protected
from maihda.errors import MaihdaError, unknown
from maihda.present.figures import canvas, fonts
from maihda.present.figures.canvas import DARK, GREY, MID, font, short
from maihda.present.text import wording
from maihda.present.text.prose import capital
from maihda.present.text.scales import units

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 24  # with more strata than this, a panel is a category
_MOST_CHOSEN_PANELS = 200
_ACROSS = 4
_LINE = 0.125  # inches for a line of a panel's title


def over_time(result: Protected) -> "Figure":
    return _shares(result, result.over_time(), "time", str(result.overview.time))


def along(result: Protected, variable: str | None = None) -> "Figure":
    table, names = result.along(), result.overview.slopes
    if variable is not None and variable not in names:
        raise unknown("slope column", variable, names)
    table = table.filter(variable=variable or names[0])
    return _shares(result, table, "value" if table["at"].has_nulls() else "at", variable or names[0])


def _shares(result: Protected, table: pl.DataFrame, across: str, label: str) -> "Figure":
    """The VPC and the PCV side by side: curves with bands, or points with lines for categories."""
    categories = table[across].dtype == pl.String
    slanted = categories and sum(fonts.inches(short(each, 20), 8) + 0.12 for each in table[across].unique()) > 2.5
    height, bottom, width = 2.2, 1.3 if slanted else 0.55, canvas.width() / 2 - 0.95
    figure = canvas.page(result.overview, bottom + height + 0.35)
    panels = (
        ("vpc", "null", "Share between strata"),
        ("pcv", "adjusted", f"Share due to {wording.fixed_part(result)}"),
    )
    for place, (name, model, title) in enumerate(panels):
        rows = table.filter(measure=name, model=model)
        axes = canvas.panel(
            figure,
            0.75 + place * canvas.width() / 2,
            bottom,
            width,
            height,
            across=short(label),
            up=f"{name.upper()} (%)",
        )
        estimate, low, high = 100 * canvas.limits(rows)
        if categories:
            x = np.arange(len(rows), dtype=float)
            canvas.whiskers(axes, x, low, high, color=MID, linewidth=1.6)
            axes.plot(x, estimate, "o", color=DARK, markersize=5, clip_on=False)
            slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            axes.set_xticks(x, [short(each, 20) for each in rows[across]], **font(**slant))
            axes.set_xlim(-0.5, len(rows) - 0.5)
        else:
            axes.fill_between(rows[across].to_numpy(), low, high, color=MID, alpha=0.45, linewidth=0)
            axes.plot(rows[across].to_numpy(), estimate, color=DARK)
            _ticks_along(axes, rows[across], 6)
        if name == "vpc":
            axes.set_ylim(bottom=0)
        else:  # a PCV has no lower bound, and one wild value must not flatten the rest
            lowest = np.nanmin([0, *estimate, *low])
            axes.set_ylim(max(-100, 1.05 * lowest), 102)
            if lowest < 0:
                axes.axhline(0, color=GREY, linewidth=0.7)
        if np.isnan(estimate).all():
            axes.text(0.5, 0.5, "Undefined", **font(transform=axes.transAxes, ha="center", color=GREY))
        canvas.rule(axes)
        axes.set_title(canvas.wrapped(title, width + 0.05, 8), y=1, loc="left", **font(weight="bold"))
        axes.yaxis.set_label_coords(-0.45 / width, 0.5)
        axes.xaxis.set_label_coords(0.5, (0.25 - bottom) / height)
    return figure


def by_stratum(result: Protected) -> bool:
    """Whether each trajectory gets a panel of its own by default."""
    return result.overview.strata <= _MOST_PANELS


def trajectories(result: Protected, model: str = "adjusted", scale: str = "outcome", by: str | None = None) -> "Figure":
    """Small panels, each of which picks out one stratum, or one category's strata, from all the others in grey."""
    overview = result.overview
    if by not in (None, "stratum", "category"):
        raise unknown("`by` called", by, ("stratum", "category"))
    single = by == "stratum" if by else by_stratum(result)
    if single and overview.strata > _MOST_CHOSEN_PANELS:
        raise MaihdaError(f'{overview.strata:,} strata are too many for a panel each. Use by="category".')
    table = result.trajectories(model=model, scale=scale)
    times = table["time"].unique().sort()
    strata = table.gather_every(len(times))
    factor, unit = units(overview, scale, "%")
    estimate, low, high = factor * canvas.limits(table).reshape(3, -1, len(times))
    rows = _stratum_panels(result, strata) if single else _category_panels(result, strata)
    across = max(map(len, rows))
    heading = 0.15 + _LINE * len(rows[0][0][0])
    left, bottom, height, gap = 0.9, 0.55, 1.15 if len(rows) > 2 else 1.6, 0.32
    width = (canvas.width() - left + 0.1) / across - gap
    total = len(rows) * (height + heading)
    figure = canvas.page(overview, bottom + total)
    ends = np.concatenate([estimate, low, high] if single else [estimate])
    least, most = (np.nanmin(ends), np.nanmax(ends)) if np.isfinite(ends).any() else (0, 1)
    margin = 0.04 * ((most - least) or abs(most) or 1)
    x, shown = times.to_numpy(), ~strata["suppressed"].to_numpy()
    for row, panels in enumerate(rows):
        for place, (title, chosen) in enumerate(panels):
            foot = bottom + (len(rows) - 1 - row) * (height + heading)
            axes = canvas.panel(figure, left + place * (width + gap), foot, width, height)
            _lines(axes, x, estimate[shown], color="#d2d2d2", linewidth=0.5)
            picked = chosen & shown
            if single and picked.any():
                axes.fill_between(x, low[picked][0], high[picked][0], color=MID, alpha=0.6, linewidth=0, zorder=2)
            _lines(axes, x, estimate[picked], color=DARK, linewidth=float(np.clip(12 / (1 + picked.sum()), 0.4, 1.4)))
            if not picked.any():
                hidden = textwrap.fill(f"{wording.why_hidden(result)}: hidden", 17)
                axes.text(0.5, 0.5, hidden, **font(7, transform=axes.transAxes, ha="center", va="center"))
            axes.set_ylim(least - margin, most + margin)
            axes.locator_params(axis="y", nbins=4)
            _ticks_along(axes, times, 3)
            axes.tick_params(labelsize=7, labelleft=place == 0, labelbottom=row == len(rows) - 1, length=2)
            text = "\n".join(short(line, int((width + 0.2) * 17)) for line in title)
            axes.text(0, 1 + 0.04 / height, text, **font(7, transform=axes.transAxes, va="bottom"))
    tall = figure.get_figheight()
    label = canvas.axis_label(capital(wording.quantity(overview)), unit, total)
    figure.text(0.2 / canvas.width(), (bottom + total / 2) / tall, label, **font(rotation=90, ha="center", va="center"))
    figure.text((1 + left / canvas.width()) / 2, 0.12 / tall, short(str(overview.time)), **font(ha="center"))
    return figure


_Panel = tuple[list[str], Any]  # its title's lines, and which strata it picks out


def _stratum_panels(result: Protected, strata: pl.DataFrame) -> list[list[_Panel]]:
    dimensions, places = result.overview.dimensions, np.arange(len(strata))
    return _wrapped(
        [
            (
                [f"{wording.heading(result.overview, each.name)}: {row[each.column]}" for each in dimensions],
                places == place,
            )
            for place, row in enumerate(strata.iter_rows(named=True))
        ]
    )


def _category_panels(result: Protected, strata: pl.DataFrame) -> list[list[_Panel]]:
    """Each dimension starts a row."""
    rows = [
        row
        for each in canvas.matrix_dimensions(result.overview)
        for row in _wrapped([([f"{each.name}: {to}"], (strata[each.column] == to).to_numpy()) for to in each.labels])
    ]
    return rows or [[(["All strata"], np.ones(len(strata), bool))]]


def _wrapped(panels: list[_Panel]) -> list[list[_Panel]]:
    across = math.ceil(len(panels) / math.ceil(len(panels) / _ACROSS))
    return [panels[start : start + across] for start in range(0, len(panels), across)]


def _lines(axes: "Axes", x: Any, heights: Any, **style: Any) -> None:
    """A line for each row of `heights`, drawn as a few broken lines."""
    for part in np.array_split(heights, 1 + len(heights) // 1_000):
        broken = np.column_stack([part, np.full(len(part), np.nan)]).ravel()
        dense = heights.size > 2 * canvas.MOST_VECTORS
        axes.plot(np.tile(np.append(x, x[-1]), len(part)), broken, rasterized=dense, **style)


def _ticks_along(axes: "Axes", values: pl.Series, most: int) -> None:
    from matplotlib import dates, ticker

    x = values.to_numpy()
    axes.set_xlim(x.min(), x.max())
    if values.dtype == pl.Date:
        locator = dates.AutoDateLocator(minticks=2, maxticks=most)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=bool((x % 1 == 0).all())))
        axes.ticklabel_format(axis="x", useOffset=False)
