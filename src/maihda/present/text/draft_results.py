"""What was found, in a paper's words. Each function yields one paragraph's sentences, some of them empty."""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

from maihda.analysis import across_groups as across
from maihda.analysis.tables import INTERVAL
from maihda.disclosure.protected import Protected
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.document import PERCENT, Finding, Style, resolving
from maihda.present.further_analyses import FURTHER
from maihda.present.sections.strata_section import highest_first
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, interval_name, intervals_are
from maihda.present.text.group_words import compared, group_gap, lowest_first
from maihda.present.text.measure_names import MEASURES, median_ratios
from maihda.present.text.number_styles import difference_style, outcome_style, sample_style
from maihda.present.text.prose import counted, listed, sentences
from maihda.present.text.scales import UNIT_WORDS, on_latent, on_link, points, ratio_name
from maihda.present.text.slope_units import slope_name, slopes_shown
from maihda.present.text.wording import fixed_part, identities, named, where

_NUMBERS = {"null": "Model 1", "adjusted": "Model 2"}


_MOST_NAMED = 6  # groups


def doubts(result: Protected) -> Iterator[str]:
    failed = [_NUMBERS[name] for name in result.fits().filter(~pl.col("converged"))["model"]]
    if failed:
        yield f"{listed(failed)} {estimated(result.overview).failed}, so these results should not be relied on."


def boundaries(result: Protected) -> Iterator[str]:
    overview = result.overview
    for model, levels in result.fits().drop_nulls("boundary").select("model", "boundary").iter_rows():
        among = listed(wording.level_name(overview, level) for level in levels.split(", "))
        if wording.slope_terms(overview):
            yield f"{_NUMBERS[model]} was a boundary fit, with a variance of zero or a correlation of ±1 {among}."
        else:
            yield f"{_NUMBERS[model]} was a boundary fit: the variance {among} was estimated at zero."


def sample(result: Protected) -> Iterator[str]:
    overview = result.overview
    read, dropped, reasons = wording.exclusions(overview, [result])
    if reasons:
        records = "records in all the data sets" if overview.imputations else "records"
        yield f"Of {read:,} {records}, we excluded {dropped:,} ({reasons})."
    yield _left_out([result])
    observations = f"{overview.observations:,} observations of " if overview.time else ""
    possible = f" of the {overview.possible_strata:,} possible" if overview.possible_strata > overview.strata else ""
    yield f"We analysed {observations}{overview.people:,} people (Table 1) in {overview.strata:,}{possible} strata."
    sizes = result.sizes()
    small = int(sizes.head(2)["strata"].sum())
    if small:
        yield (
            f"Of these, {overview.strata - small:,} ({PERCENT.text(1 - small / overview.strata)}) had 10 or "
            "more people (Table 2)."
        )
    else:
        yield "Every stratum had 10 or more people (Table 2)."
    mean, sd = result.characteristics().select("outcome", "outcome_sd").row(0)
    if mean is not None:
        style, what = sample_style(result), UNIT_WORDS[overview.unit].observed
        spread = "" if sd is None else f"SD {style.text(sd)}; "
        yield (
            f"Overall, the {'weighted ' if result.spec.weights else ''}{what} of {wording.outcome_name(overview)} "
            f"was {style.text(mean)} ({spread}Figure 1)."
        )


def _left_out(results: Collection[Protected]) -> str:
    eligible, left_out = sum(each.eligible for each in results), sum(each.left_out for each in results)
    return (
        f"Of the {eligible:,} eligible people, we left out {left_out:,} whose outcomes could otherwise have been "
        "worked out from our results."
        if left_out
        else ""
    )


def variation(result: Protected) -> Iterator[str]:
    overview, terms = result.overview, fixed_part(result)
    if vpc := result.measure("vpc", "null"):
        share = PERCENT.text(*vpc)
        if overview.intervals:
            share = share.replace("(", f"({interval_name(overview, of_variances=True).removesuffix('s')} ")
        yield f"In Model 1 (Table 3) the VPC{where(overview)} was {share}{on_latent(overview)}."
    if result.crude and (crude := result.crude.measure("vpc", "null")):
        doubt = "" if result.crude.fits()["converged"][0] else ", but that model did not converge"
        yield f"Without the covariates it was {PERCENT.text(*crude)}{doubt}."
    for name, _ in overview.contexts:
        share = PERCENT.text(*result.shares().filter(model="null", level=name).select(INTERVAL).row(0))
        yield f"A further {share} of the variance lay between the groups of {named(overview, name)}."
    for _, name, value in median_ratios(result):
        yield f"The {name} between strata was {value}."
    if auc := result.measure("auc", "null"):
        known = ", from strata and covariates together," if overview.covariates or where(overview) else ""
        yield f"The AUC{known} was {MEASURES['auc'].style.text(*auc)}."
    pcv, left = result.measure("pcv", "adjusted"), result.measure("vpc", "adjusted")
    if pcv is None:
        yield (
            f"The PCV was undefined, because there was next to no variance between strata for the {terms} to "
            "account for."
        )
    elif pcv[0] < 0:
        yield (
            f"Adding the {terms} in Model 2 did not reduce the variance between strata: the PCV was "
            f"{PERCENT.text(*pcv)}."
        )
    else:
        rest = f", leaving a VPC of {PERCENT.text(*left)}" if left else ""
        yield (
            f"In Model 2 the {terms} accounted for {PERCENT.text(*pcv)} of the variance between strata (the PCV){rest}."
        )
    yield from boundaries(result)
    if pcv and pcv[0] > 0.9995:
        yield "That does not show that there are no interactions."


def change(result: Protected) -> Iterator[str]:
    overview = result.overview
    if overview.time:
        vpc = result.over_time().filter(measure="vpc", model="null")
        first, last = (PERCENT.text(*vpc.select(INTERVAL).row(end)) for end in (0, -1))
        yield f"The VPC was {first} at the first time observed and {last} at the last."
    for term in wording.slope_terms(overview):
        if term == overview.time and not result.spec.stratum_slope:
            continue
        slopes, ratios = (
            slopes_shown(result, term).drop_nulls("estimate").sort("estimate"),
            ratio_name(overview),
        )
        if len(slopes) > 1:
            style = resolving(slopes["estimate"][-1] - slopes["estimate"][0], 2, at_least=2 if ratios else 0)
            low, high = (style.text(*slopes.select(INTERVAL).row(end)) for end in (0, -1))
            at = " at baseline" if term == overview.time and result.spec.degree > 1 else ""
            yield f"Across strata, the {slope_name(result, term)}{at} ranged from {low} to {high}."
        pcv = result.measure("pcv_slope", "adjusted", term)
        share = f"was {PERCENT.text(*pcv)}" if pcv else "was undefined"
        yield f"The PCV of the slopes on {named(overview, wording.term_name(overview, term))} {share}."


def strata(result: Protected) -> Iterator[str]:
    overview, ordered, style = result.overview, highest_first(result), outcome_style(result)
    if len(ordered) < 2:
        return

    def of_stratum(row: dict[str, Any], style: Style, unit: str = "") -> str:
        value, limits = style.parts(*(row[name] for name in INTERVAL))
        return sentences(value + unit, limits, f"in the stratum with {identities(overview, row)}")

    low, high = (of_stratum(ordered.row(end, named=True), style) for end in (-1, 0))
    among = f"Among the {len(ordered):,} strata of {result.min_cell} or more people, the" if result.hidden else "The"
    yield (
        f"{among} predicted {wording.quantity(overview)}{where(overview)} ranged from {low}, to {high} (Table "
        "4, Figure 2)."
    )
    if not overview.intervals:
        return
    flagged = result.interactions().filter("flagged").sort(pl.col("estimate").abs(), descending=True)
    scale = on_link(overview)
    count = f"{len(flagged):,}" if len(flagged) else "None"
    yield f"{f'In all, {count}' if len(flagged) else count} of these {len(ordered):,} strata departed from what the"
    yield f"{fixed_part(result)} predict{scale}{where(overview)} with an interval that excluded zero (Figure 3)."
    if len(flagged):
        unit = points(overview)
        largest = of_stratum(flagged.row(0, named=True), difference_style(result), unit)
        which = "The largest departure" if len(flagged) > 1 else "The departure"
        measured = f", as a difference in {overview.unit}," if scale and not unit else ""
        yield f"{which}{measured} was {largest}."


def further(result: Protected, name: str, findings: tuple[Finding, ...]) -> Iterator[str]:
    """The report's own findings, less their advice to the analyst."""
    if sentence := FURTHER[name].results:
        yield sentence(result)
    else:
        yield from (each.text for each in findings if each.label != "Caution" and not each.text.startswith("Not avail"))


def groups(shown: ProtectedGroups) -> Iterator[str]:
    overview = shown.overview
    people = sum(result.overview.people for result in shown.results.values())
    yield f"We analysed {people:,} people in {counted(len(shown.results), 'group', 'groups')} (Table 1)."
    yield _left_out(shown.results.values())
    yield (f"There are no results for {listed(shown.reasons)}." if shown.reasons else "")
    yield intervals_are(overview, of_variances=True)
    for name in across.COMPARED:
        values = [f"{PERCENT.text(*value)} in {group}" for group, value in lowest_first(shown, name)]
        if len(values) > _MOST_NAMED:
            yield f"The {name.upper()}{where(overview)} ranged from {values[0]} to {values[-1]}."
        elif values:
            yield f"The {name.upper()}{where(overview)} was {listed(values)}."
        if len(own := compared(shown, name)) == 1:
            yield group_gap(shown, own.row(0, named=True), "was")
        elif len(own):
            yield (
                f"The interval of its difference excluded zero for {own['is_clear'].sum() or 'none'} of "
                f"the {len(own):,} pairs of groups, with no correction for their number."
            )
