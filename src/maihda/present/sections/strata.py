"""The strata one by one: their estimates and their interactions."""

import polars as pl

from maihda.present import figures, wording
from maihda.present.document import COUNT, Column, Figure, Finding, Section, Style, Table
from maihda.present.protection import Protected
from maihda.present.wording import capital, counted, fixed_part, identities, intervals_are, quantity, sentences

_EXTREMES = 3  # at each end
_LISTED_INTERACTIONS = 20


def estimates(result: Protected) -> Section:
    overview, style = result.overview, wording.outcome_style(result)
    ranked = result.strata().filter(~pl.col("suppressed")).sort("estimate", descending=True, maintain_order=True)
    averaged = "Estimates are averaged over the whole sample's covariates." if overview.covariates else ""
    figure = Figure(
        "strata",
        f"{capital(quantity(overview))} in every stratum",
        sentences(
            "Estimates from the adjusted model, from lowest to highest.",
            averaged,
            intervals_are(overview, "Lines"),
            figures.matrix_key(result),
        ),
        lambda: figures.strata(result),
    )
    findings, tables = [], [_every_stratum(result, averaged)]
    if len(ranked) >= 2:
        lowest, highest = (
            f"{style.text(row['estimate'], row['conf_low'], row['conf_high'])} for {identities(overview, row)}"
            for row in (ranked.row(-1, named=True), ranked.row(0, named=True))
        )
        low, high = style.text(ranked["estimate"][-1]), style.text(ranked["estimate"][0])
        among = "the strata shown" if result.hidden else "strata"
        text = f"Across {among}, the {quantity(overview)} runs from {low} to {high}."
        findings.append(Finding("Range", text, f"The highest is {highest}. The lowest is {lowest}."))
        ends = ranked if len(ranked) <= 2 * _EXTREMES else pl.concat([ranked.head(_EXTREMES), ranked.tail(_EXTREMES)])
        columns = (
            Column("Rank", ends["rank"], COUNT),
            *_who(result, ends),
            _interval(capital(overview.unit), ends, style),
        )
        note = sentences(f"The {quantity(overview)}, from the adjusted model.", averaged, intervals_are(overview))
        tables.append(Table("extremes", "The highest and lowest strata", columns, note, in_summary=True))
    return Section(tuple(findings), tuple(tables), (figure,))


def interactions(result: Protected) -> Section:
    overview, table = result.overview, result.interactions()
    flagged = table.filter("flagged").sort(pl.col("estimate").abs(), descending=True, maintain_order=True)
    meaning = f"An interaction is a stratum's estimate minus what the {fixed_part(result)} predict for it."
    figure = Figure(
        "interactions",
        "Interaction in every stratum",
        sentences(meaning, _scale(result), intervals_are(overview, "Lines"), figures.matrix_key(result)),
        lambda: figures.interactions(result),
    )
    if not overview.intervals or result.hidden == overview.strata:
        return Section(figures=(figure,))
    shown = f"{len(table) - result.hidden:,} strata{' shown' if result.hidden else ''}"
    on_scale = "" if overview.link == "identity" else f" on the {overview.link} scale"
    verb = "departs" if len(flagged) <= 1 else "depart"
    finding = Finding(
        "Interactions",
        f"{f'{len(flagged):,}' if len(flagged) else 'None'} of the {shown} clearly {verb} "
        f"from what the {fixed_part(result)} predict{on_scale}.",
        sentences(
            "A stratum is flagged when its interaction's interval excludes zero.",
            "Flags are per stratum, with no allowance for their number, so some may be chance."
            if len(flagged)
            else "A stratum without a flag may still have an interaction, above all if it is small.",
            _scale(result),
        ),
    )
    if flagged.is_empty():
        return Section((finding,), figures=(figure,))
    listed = flagged.head(_LISTED_INTERACTIONS)
    caption = "Strata whose interaction is flagged"
    if len(listed) < len(flagged):
        caption += f": the largest {len(listed)} of {len(flagged):,}"
    heading = f"Interaction ({wording.difference_unit(overview)})"
    columns = (*_who(result, listed), _interval(heading, listed, wording.difference_style(result)))
    note = sentences(meaning, intervals_are(overview))
    return Section((finding,), (Table("flagged", caption, columns, note),), (figure,))


def shrinkage(result: Protected) -> Section:
    note = sentences(
        "Each circle is a stratum, and larger circles have more people.",
        "The adjusted model moves a stratum from its observed value, on the diagonal, "
        f"towards what the {fixed_part(result)} predict: the fewer its people, the further.",
        "The estimates also allow for the covariates, and the observed values do not."
        if result.overview.covariates
        else "",
        f"Not drawn: {counted(result.hidden, 'small stratum', 'small strata')}." if result.hidden else "",
    )
    figure = Figure(
        "shrinkage", "Simple (observed) values and shrunken estimates", note, lambda: figures.shrinkage(result)
    )
    return Section(figures=(figure,))


def _every_stratum(result: Protected, averaged: str) -> Table:
    overview, style, table = result.overview, wording.outcome_style(result), result.strata()
    interaction = result.interactions()
    columns = (
        *_who(result, table),
        Column("Observed", table["observed"], style),
        Column("Null model", result.strata(model="null")["estimate"], style),
        Column("Fixed part", table["expected"], style),
        _interval("Adjusted model", table, style),
        _interval("Interaction", interaction, wording.difference_style(result)),
        Column("Flagged", interaction["flagged"].replace_strict({True: "yes", False: ""}, return_dtype=pl.String)),
        Column("Rank", table["rank"], COUNT, (table["rank_low"], table["rank_high"])),
        Column("Reliability", table["reliability"], Style(2)),
    )
    note = sentences(
        f"The {quantity(overview)}: as observed, from the null model, from the adjusted model's "
        f"{fixed_part(result)} alone (fixed part), and from the adjusted model in full.",
        averaged,
        f"The interaction ({wording.difference_unit(overview)}) is the full estimate minus the fixed part.",
        f"Rank 1 is the highest estimate{' among the strata shown' * bool(result.hidden)}.",
        "Reliability is the weight that the adjusted model gives to a stratum's own data.",
        intervals_are(overview),
        f"Strata of fewer than {result.min_cell} people show at most the fixed part." if result.hidden else "",
    )
    return Table("strata", "Every stratum", columns, note, supplement=True)


def _who(result: Protected, table: pl.DataFrame) -> list[Column]:
    columns = [Column(each.name, table[each.column]) for each in result.overview.dimensions]
    return [*columns, Column("People", table["n"], COUNT, missing=f"<{result.min_cell}")]


def _interval(heading: str, table: pl.DataFrame, style: Style) -> Column:
    return Column(heading, table["estimate"], style, (table["conf_low"], table["conf_high"]))


def _scale(result: Protected) -> str:
    link = result.overview.link
    departure = {
        "identity": "adding effects in the outcome's units",
        "logit": "multiplying odds, not from adding risks",
        "log": f"multiplying {'rates' if result.overview.unit == 'rate' else 'means'}, not from adding them",
    }.get(link, f"adding effects on the {link} scale")
    return f"An interaction depends on the scale: here it is a departure from {departure}."
