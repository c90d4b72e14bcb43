"""Every stratum by every method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from maihda.analysis.comparison.methods import MULTILEVEL, REGRESSIONS, TREES
from maihda.disclosure.protected import Protected
from maihda.present.document import P_VALUE, Column, Figure, Finding, Section, Style, Table, resolving
from maihda.present.figures import method_figures
from maihda.present.sections.shared_columns import interval, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import interval_name, level
from maihda.present.text.number_styles import difference_style, outcome_style
from maihda.present.text.prose import capital, sentences, span
from maihda.present.text.scales import is_probability
from maihda.present.text.wording import METHODS, method_names

EVIDENCE = "in published simulations"
SOURCE = "The published simulations are of binary outcomes, by Mahendran, Lizotte and Bauer (2022)."
_LARGE = 250  # people in the average stratum: about 50,000 in their 192
_FAMILIES = {
    "simple means and MAIHDA": ("simple", *MULTILEVEL),
    "single-level regressions": REGRESSIONS,
    "trees and a forest": (*TREES, "forest"),
}


def is_large(result: Protected) -> bool:
    return result.overview.people >= _LARGE * result.overview.strata


def cited(cautions: Iterator[str]) -> tuple[str, ...]:
    notes = tuple(cautions)
    return (*notes, SOURCE) if any(EVIDENCE in note for note in notes) else notes


def failures(table: pl.DataFrame) -> tuple[Finding, ...]:
    """A finding for each reason that made some methods fail."""
    failed = table.drop_nulls("status").group_by("status", maintain_order=True)
    return tuple(
        Finding("Failed", f"{', '.join(METHODS[name] for name in names)}: {reason}")
        for reason, names in failed.agg(pl.col("method").unique(maintain_order=True)).iter_rows()
    )


def compare(result: Protected) -> Section:
    overview, table, style = result.overview, result.compare(), outcome_style(result)
    adjusted = pl.concat([method_figures.benchmark(result)] * table["method"].n_unique())
    summary = (
        table.with_columns(distance=(pl.col("estimate") - adjusted).abs())
        .group_by("method", maintain_order=True)
        .agg(
            pl.col("distance").mean(),
            pl.col("status").first(),
            lowest=pl.col("estimate").min(),
            highest=pl.col("estimate").max(),
            width=(pl.col("conf_high") - pl.col("conf_low")).median(),
        )
    )
    size = replace(difference_style(result), signed=False)
    columns = (
        Column("Method", method_names(summary["method"])),
        Column("Lowest stratum", summary["lowest"], style),
        Column("Highest stratum", summary["highest"], style),
        Column("Distance from adjusted MAIHDA", summary["distance"], size),
        Column("Median interval width", summary["width"], size),
        *([Column("Why it failed", summary["status"], missing="")] if summary["status"].count() else []),
    )
    note = sentences(
        "The distance is the mean absolute difference over the strata.",
        "Distances and widths are in percentage points." if is_probability(overview) else "",
        "Hidden strata are left out." if result.hidden else "",
        wording.further_sample(result),
        "A narrow interval is not an accurate one if its model leaves out interactions." if overview.intervals else "",
        "The supplement has every stratum.",
    )
    key = sentences(
        "Each dot is a stratum. On the dashed line a method agrees with the adjusted model.",
        _intervals(result, "Lines"),
        "Hidden strata are left out." if result.hidden else "",
    )
    caption = f"{capital(wording.quantity(overview))} by each method"
    return Section(
        (*_finding(result, summary, size), *failures(table)),
        (Table("compare", caption, columns, note), *_by_stratum(result), *_coefficients(result)),
        (Figure("compare", caption, key, partial(method_figures.compare, result)),),
        {"compare": result.compare, "compare_coefficients": result.compare_coefficients},
        cited(_cautions(result, set(summary.filter(pl.col("status").is_null())["method"]))),
    )


def _finding(result: Protected, summary: pl.DataFrame, size: Style) -> Iterator[Finding]:
    others = summary.filter(pl.col("method") != "adjusted").drop_nulls("distance").sort("distance", maintain_order=True)
    ends = [f"{size.text(row['distance'])} ({METHODS[row['method']]})" for row in others.iter_rows(named=True)]
    if ends:
        unit = ", in percentage points," if is_probability(result.overview) else ""
        text = f"The other methods' mean distance from the adjusted model's stratum estimates{unit} is {span(ends)}."
        yield Finding("Methods", text, "Agreement is not accuracy: cross-validation shows which method predicts best.")


def _intervals(result: Protected, shown_as: str) -> str:
    overview = result.overview
    text = (
        f"{shown_as} show {interval_name(overview)} for MAIHDA, and confidence intervals for simple means and "
        "regressions. Trees and forests have none."
    )
    return text if overview.intervals else ""


def _by_stratum(result: Protected) -> Iterator[Table]:
    table, style = result.compare().filter(pl.col("status").is_null()), outcome_style(result)
    for place, (family, members) in enumerate(_FAMILIES.items(), 1):
        if parts := table.filter(pl.col("method").is_in(members)).partition_by("method", maintain_order=True):
            columns = (*who(result, parts[0]), *(interval(METHODS[own["method"][0]], own, style) for own in parts))
            caption = f"{capital(wording.quantity(result.overview))} in every stratum, by {family}"
            note = _intervals(result, "Brackets") if any(column.has_limits for column in columns) else ""
            yield Table(f"compare-{place}", caption, columns, note, supplement=True)


def _coefficients(result: Protected) -> Iterator[Table]:
    table, is_binary = result.compare_coefficients(), is_probability(result.overview)
    if table.is_empty():
        return
    terms, errors = table.select("term").unique(maintain_order=True), dict(table.select("term", "std_error").rows())
    styles = tuple(resolving(errors[term], 1, at_least=2) for term in terms["term"])
    columns = [Column("", terms["term"])]
    for own in table.partition_by("method", maintain_order=True):
        method, own = own["method"][0], terms.join(own, on="term", how="left", maintain_order="left")
        ratio = ": odds ratio" if method == "main_effects_logistic" else ": risk ratio" if is_binary else ""
        columns += [interval(METHODS[method] + ratio, own, styles), Column("p-value", own["p_value"], P_VALUE)]
    note = sentences(
        "Risk ratios are from modified Poisson regression, with robust errors." if is_binary else "",
        "The intercept is a baseline, not a ratio." if is_binary else "",
        "Each category is against the one not listed, and numbers are centred on their means.",
        "A regression that would reveal a small stratum is hidden." if table["suppressed"].any() else "",
        f"Brackets show {level(result.overview)} confidence intervals.",
    )
    yield Table("compare-coefficients", "Coefficients of the regressions", tuple(columns), note, supplement=True)


def tree_cautions(shown: set[str]) -> Iterator[str]:
    if "cart" in shown:
        yield f"CART is here for comparison only: {EVIDENCE} it estimated strata and picked variables poorly."
    if shown & set(TREES):
        yield (
            "A single tree is unstable, and its estimates have no intervals. Another sample may give other groups and "
            "cut points, so check them against other data and against what is known of the people concerned."
        )


def _cautions(result: Protected, shown: set[str]) -> Iterator[str]:
    needy = ("simple", "saturated", "regression", "ctree", "chaid", "forest")
    if not is_large(result) and (names := [METHODS[method] for method in needy if method in shown]):
        yield (
            f"The average stratum has {result.overview.people / result.overview.strata:,.0f} people. Some methods "
            f"needed larger samples to be accurate {EVIDENCE}, where MAIHDA did well at every size: {', '.join(names)}."
        )
    if {"main_effects", "main_effects_logistic"} <= shown:
        yield (
            "The main-effects regression multiplies risks and the logistic one multiplies odds, so any difference "
            "between those two is due to the link alone."
        )
    if "regression" in shown:
        yield "A test of an interaction term neither proves nor disproves that identities intersect in people's lives."
    if result.spec.bins and shown - {"simple", "chaid", *MULTILEVEL}:
        yield "Regressions, CART, CTree and the forest use the numbers that a dimension was cut from, not its groups."
    yield from tree_cautions(shown)
