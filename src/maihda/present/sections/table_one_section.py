"""The sample as a paper's first table and figure show it."""

from dataclasses import replace
from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, PERCENT, Column, Figure, Section, Style, Table, resolving
from maihda.present.figures import distribution_figure
from maihda.present.sections.shared_columns import grouped
from maihda.present.text import wording
from maihda.present.text.number_styles import sample_style
from maihda.present.text.prose import counted, sentences
from maihda.present.text.scales import FAMILY_WORDS, UNIT_WORDS, is_probability


def characteristics(result: Protected) -> Section:
    overview, table = result.overview, result.characteristics()
    weighted = bool(result.spec.weights)
    variables = [wording.named(overview, name) if name else "Whole sample" for name in table["variable"]]
    if overview.event is not None:
        variables[-2:] = [wording.outcome_name(overview)] * 2
    labels = [
        f"{label or ''} (hidden)".strip() if hidden else label
        for label, hidden in table.select("category", "suppressed").iter_rows()
    ]
    columns = [
        Column("Variable", grouped(variables)),
        Column("Category", pl.Series(labels, dtype=pl.String), missing=""),
        Column("People", table["n"], COUNT, missing=""),
        Column("Weighted %" if weighted else "%", table["share"], replace(PERCENT, suffix=""), missing=""),
    ]
    if overview.time:
        columns.append(Column("Observations", table["observations"], COUNT, missing=""))
    if table["mean"].is_not_null().any():
        styles = tuple(resolving(sd, 2, at_least=1) for sd in table["sd"])
        columns += [Column("Mean", table["mean"], styles, missing=""), Column("SD", table["sd"], styles, missing="")]
    style = sample_style(result)
    styles = tuple(_rounded(style, decimals) for decimals in table["decimals"])
    heading = "%" if is_probability(overview) else UNIT_WORDS[overview.unit].observed
    name = wording.outcome_name(overview)
    name = name if len(name) <= 30 else "Outcome"
    columns.append(
        Column(f"{name}, {heading}", table["outcome"], tuple(replace(s, suffix="") for s in styles), missing="")
    )
    if table["outcome_sd"].is_not_null().any():
        columns.append(Column(f"{name}, SD", table["outcome_sd"], styles, missing=""))
    is_coarse = table["decimals"].is_not_null().any()
    note = sentences(
        f"The outcome is {wording.outcome_name(overview)}." if name == "Outcome" else "",
        "SD, standard deviation." if any(column.heading.endswith("SD") for column in columns) else "",
        f"Counts are unweighted; all other figures are weighted by {result.spec.weights}." if weighted else "",
        "A person counts in every category that they were ever in; means are over observations."
        if overview.time
        else "",
        f"Figures are pooled over {overview.imputations} imputed copies, and counts rounded."
        if overview.imputations
        else "",
        f"Rows are hidden if they have, or would reveal, fewer than {result.min_cell} people."
        if table["suppressed"].any()
        else "",
        "Some outcomes are rounded further, where subtraction would reveal a small stratum's." if is_coarse else "",
    )
    described = Table("characteristics", "Characteristics of the sample", tuple(columns), note)
    data = {"characteristics": result.characteristics, "distribution": result.distribution}
    return Section(tables=(described,), figures=(_figure(result),), data=data)


def _rounded(style: Style, decimals: int | None) -> Style:
    if decimals is None:
        return style
    return replace(style, decimals=max(min(style.decimals, decimals - 2 if style.factor == 100 else decimals), 0))


def _figure(result: Protected) -> Figure:
    overview, left_out = result.overview, 1 - float(distribution_figure.drawn(result)["share"].sum())
    who = "observations" if overview.time else "people"
    share = "under 0.1%" if left_out < 0.001 else PERCENT.text(left_out)
    places = ["in the extreme tails"] if not FAMILY_WORDS[overview.family].has_categories else []
    places += [f"in bars that would reveal fewer than {result.min_cell} people"] if result.min_cell > 1 else []
    note = sentences(
        f"Panel A shows the {who}, and panel B the strata's observed",
        "values over all times," if overview.time else "values,",
        "on the same horizontal scale.",
        f"Both use the weights in {result.spec.weights}." if result.spec.weights else "",
        f"Not drawn: {share} of the {who}, {' or '.join(places)}." if left_out > 1e-9 else "",
        f"Panel B leaves out {counted(result.hidden, 'small stratum', 'small strata')}." if result.hidden else "",
    )
    caption = f"Distribution of {wording.named(overview, overview.outcome)} among individuals and among strata"
    return Figure("distributions", caption, note, partial(distribution_figure.distributions, result))
