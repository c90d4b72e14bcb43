"""Differences and ratios between categories, strata and sets of strata."""

from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, Column, Figure, Finding, Section, Style, Table
from maihda.present.figures import overall_figures, ranked_figures
from maihda.present.sections.shared_columns import interval, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are
from maihda.present.text.number_styles import difference_style
from maihda.present.text.prose import sentences
from maihda.present.text.scales import is_probability, points
from maihda.present.text.wording import quantity

_RATIO = Style(2)


def contrasts(result: Protected) -> Section:
    versus, group = result.options.versus, result.options.group
    general = result.contrasts()
    tables = [general, result.contrasts(versus=versus, group=group)] if versus else [general]
    rows = pl.concat(tables, how="diagonal_relaxed")
    parts = [_categories(result, rows.filter(contrast="dimension")), _pair(result, rows.filter(contrast="gap"), "Gap")]
    if group:
        parts.append(_pair(result, rows.filter(contrast="sets"), "Contrast"))
    elif versus:
        parts.append(_strata(result, rows.filter(contrast="stratum")))
    return sum(parts, Section(data={"contrasts": lambda: rows}))


def _categories(result: Protected, rows: pl.DataFrame) -> Section:
    caption = "Each category against its reference"
    meaning = sentences(
        _meaning(result),
        "A category is the average of its strata, by their people, so it keeps its own mix of the other identities.",
    )
    note = sentences(meaning, intervals_are(result.overview, "Lines"))
    figure = Figure("contrasts", caption, note, partial(overall_figures.contrasts, result))
    return Section(tables=(_table(result, rows, "contrasts", caption, meaning),), figures=(figure,))


def _pair(result: Protected, rows: pl.DataFrame, label: str) -> Section:
    overview, gap = result.overview, label == "Gap"
    row = rows.filter(measure="difference").row(0, named=True)
    if row["estimate"] is None:
        return Section((Finding(label, _hidden(result)),))
    difference = difference_style(result).of(row) + points(overview)
    ratios = rows.filter(measure="ratio").drop_nulls("estimate").select("estimate", "conf_low", "conf_high")
    size = difference + "".join(f", a ratio of {_RATIO.text(*ratio)}" for ratio in ratios.iter_rows())
    if gap:
        detail = sentences(
            f"The highest estimate is for {row['group']}, and the lowest for {row['versus']}.",
            "The interval allows for other strata being the extremes." if overview.intervals else "",
        )
        return Section((Finding(label, f"The highest stratum against the lowest: {size}.", detail),))
    table = _table(result, rows, "sets", "One set of strata against another", _meaning(result))
    return Section((Finding(label, f"{row['group']} against {row['versus']}: {size}.", _meaning(result)),), (table,))


def _strata(result: Protected, rows: pl.DataFrame) -> Section:
    overview, differences = result.overview, rows.filter(measure="difference")
    versus, shown = rows["versus"][0], differences.drop_nulls("estimate")
    if shown.is_empty():
        return Section((Finding("Contrast", _hidden(result)),))
    caption, style = f"Every stratum against {versus}", difference_style(result)
    note = sentences(
        _meaning(result), "A negative difference means that the stratum is lower.", intervals_are(overview)
    )
    table = Table("versus", caption, (*who(result, differences), *_sizes(result, rows)), note, supplement=True)
    note = ranked_figures.note(result, _meaning(result))
    figure = Figure("versus", caption, note, partial(ranked_figures.against, result, result.options.versus))
    ends = shown["estimate"].sort()
    text = f"Against {versus}, strata differ by {style.text(ends[0])} to {style.text(ends[-1])}{points(overview)}"
    if overview.intervals:
        above, below = (shown["conf_low"] > 0).sum(), (shown["conf_high"] < 0).sum()
        text += f"; of {len(shown):,}, {above:,} clearly higher and {below:,} clearly lower"
    detail = "Clearly means that the interval excludes zero, with no allowance for the number of strata."
    return Section((Finding("Contrast", f"{text}.", detail if overview.intervals else ""),), (table,), (figure,))


def _table(result: Protected, rows: pl.DataFrame, name: str, caption: str, meaning: str) -> Table:
    first, small = rows.filter(measure="difference"), f"<{result.min_cell}"
    columns = (
        Column("Group", first["group"]),
        Column("People", first["n"], COUNT, missing=small),
        Column("Against", first["versus"]),
        Column("People", first["n_versus"], COUNT, missing=small),
        *_sizes(result, rows),
    )
    return Table(name, caption, columns, sentences(meaning, intervals_are(result.overview)))


def _sizes(result: Protected, rows: pl.DataFrame) -> list[Column]:
    heading = "Difference (percentage points)" if is_probability(result.overview) else "Difference"
    columns = [interval(heading, rows.filter(measure="difference"), difference_style(result))]
    ratios = rows.filter(measure="ratio")
    return [*columns, interval("Ratio", ratios, _RATIO)] if ratios["estimate"].is_not_null().any() else columns


def _hidden(result: Protected) -> str:
    return f"Hidden, because it would reveal the outcomes of fewer than {result.min_cell} people."


def _meaning(result: Protected) -> str:
    overview = result.overview
    return f"Contrasts are in the {quantity(overview)}{wording.where(overview)}, from the adjusted model."
