"""How an effect, or the rate of change, differs between strata."""

from dataclasses import replace
from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import PERCENT, Column, Figure, Finding, Section, Style, Table, resolving
from maihda.present.figures import curve_figures, ranked_figures
from maihda.present.sections.shared_columns import flags, interval, side_by_side, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are
from maihda.present.text.number_styles import variance_style
from maihda.present.text.prose import capital, sentences
from maihda.present.text.scales import LINK_WORDS, ratio_name
from maihda.present.text.slope_units import slope_name, slopes_shown
from maihda.present.text.wording import fixed_part

_MOST_IN_SUMMARY = 2  # effects


def slopes(result: Protected) -> Section:
    overview = result.overview
    if not overview.slopes:
        return Section()
    rows = result.measures().filter(
        pl.col("measure").is_in(["slope_variance", "pcv_slope"]), pl.col("term").is_in(overview.slope_terms)
    )
    keys = (
        rows.select("term", "measure")
        .unique()
        .sort(pl.col("term").cast(pl.Enum(overview.slope_terms)), "measure", descending=[False, True])
    )
    names = {"slope_variance": "variance of the effect between strata", "pcv_slope": "additive share of it (slope PCV)"}
    labels = pl.Series([f"{wording.term_name(overview, term)}: {names[name]}" for term, name in keys.iter_rows()])
    styles = tuple(
        PERCENT if name == "pcv_slope" else variance_style(rows.filter(term=term, measure=name))
        for term, name in keys.iter_rows()
    )
    table = Table(
        "slope-measures",
        "How far the effects differ between strata",
        (Column("", labels), *side_by_side(rows, keys, styles)),
        sentences(
            f"The slope PCV is the share that the {fixed_part(result)} account for.",
            intervals_are(overview, of_variances=True),
        ),
    )
    whole = Section(tables=(table,), data={"slopes": result.slopes, "along": result.along})
    whole = sum((in_each_stratum(result, term, "Effect") for term in overview.slope_terms), whole)
    whole = sum((_along(result, place, name) for place, name in enumerate(overview.slopes, 1)), whole)
    findings = (replace(each, in_summary=place < _MOST_IN_SUMMARY) for place, each in enumerate(whole.findings))
    return replace(whole, findings=tuple(findings))


def in_each_stratum(result: Protected, term: str, label: str) -> Section:
    """One term's slopes: their range and additive share, a figure, and a table for the supplement."""
    overview = result.overview
    table, what = slopes_shown(result, term), slope_name(result, term)
    what += " at baseline" if term == overview.time and result.spec.degree > 1 else ""
    what += _against(result, term)
    name = f"slopes-{wording.slope_terms(overview).index(term) + 1}"
    shown = table.drop_nulls("estimate").sort("estimate", maintain_order=True)
    ratios = ratio_name(overview)
    width = shown.select((pl.col("conf_high") - pl.col("conf_low")).median()).item()
    size = width or shown.select((pl.col("estimate") - (1 if ratios else 0)).abs().max()).item()
    style = replace(resolving(size, 2, at_least=2 if ratios else 0), signed=not ratios)
    meaning = (
        f"The additive part is what the {fixed_part(result)} predict, and the interaction is "
        f"the stratum's own {'divided by' if ratios else 'minus'} that."
    )
    if wording.has_levels(overview):
        within = "a person" if overview.time else "a context"
        meaning = sentences(meaning, LINK_WORDS[overview.link].conditional.format(within=within))
    flagged = (
        f"A stratum is flagged when its interaction's interval excludes {'1' if ratios else 'zero'}."
        if overview.intervals
        else ""
    )
    figure = Figure(
        name,
        f"{capital(what)} in every stratum",
        ranked_figures.note(result, "Estimates from the adjusted model, from lowest to highest.", meaning, flagged),
        partial(ranked_figures.slopes, result, term),
    )
    columns = (
        *who(result, table),
        interval("Adjusted model", table, style),
        interval("Additive part", table, style, "expected"),
        interval("Interaction", table, style, "interaction"),
        flags(table),
    )
    note = sentences(meaning, flagged, intervals_are(overview))
    every = Table(name, figure.caption, columns, note, supplement=True)
    if len(shown) < 2:
        return Section(tables=(every,), figures=(figure,))
    lowest, highest = shown.row(0, named=True), shown.row(-1, named=True)
    pcv = result.measure("pcv_slope", "adjusted", term)
    if pcv is None:
        additive = "the additive share of that is undefined"
    elif pcv[0] < 0:
        additive = f"the {fixed_part(result)} do not account for that variation (slope PCV {PERCENT.text(*pcv)})"
    else:
        additive = f"{PERCENT.text(*pcv)} of that variation is additive"
    count = int(shown["flagged"].sum())
    finding = Finding(
        label,
        f"The {what} runs from {style.text(lowest['estimate'])} to {style.text(highest['estimate'])} "
        f"across {'the strata shown' if result.hidden else 'strata'}; {additive}.",
        sentences(
            wording.highest_and_lowest(overview, style, highest, lowest),
            f"{count or 'None'} of them clearly {'departs' if count <= 1 else 'depart'} from the additive part."
            if overview.intervals
            else "",
            "An effect here is an association, unless the design makes it causal." if term != overview.time else "",
        ),
    )
    return Section((finding,), (every,), (figure,))


def shares_table(result: Protected, rows: pl.DataFrame, place: Column, name: str, caption: str) -> Table:
    """The stratum variance, the VPC and the PCV at each value of a column."""
    variance = variance_style(rows.filter(measure="variance"))
    columns = (
        place,
        interval("VPC", rows.filter(measure="vpc", model="null"), PERCENT),
        interval("PCV", rows.filter(measure="pcv", model="adjusted"), PERCENT),
        interval("Stratum variance, null", rows.filter(measure="variance", model="null"), variance),
        interval("Stratum variance, adjusted", rows.filter(measure="variance", model="adjusted"), variance),
    )
    return Table(name, caption, columns, shares_note(result, "Brackets"))


def shares_note(result: Protected, shown_as: str) -> str:
    return sentences(
        "The VPC is the null model's share of variation between strata; "
        f"the PCV is the share of that which the {fixed_part(result)} account for.",
        "Where the VPC is near zero, the PCV says little.",
        intervals_are(result.overview, shown_as, of_variances=True),
    )


def places(heading: str, values: pl.Series) -> Column:
    """Times or a column's values, with the digits that tell them apart. A year has no comma."""
    if not values.dtype.is_numeric():
        return Column(heading, values)
    whole = (values % 1 == 0).all()
    style = Style() if whole else resolving(values.sort().diff().drop_nulls().to_numpy().min(initial=100), 2)
    return Column(heading, pl.Series([style.text(value).replace(",", "") for value in values]))


def _against(result: Protected, term: str) -> str:
    """A category's effect is measured from the one category that has no term."""
    overview = result.overview
    if term == overview.time or term in overview.slopes:
        return ""
    rows = result.along().drop_nulls("value").with_columns(term=pl.format("{}={}", "variable", "value"))
    own = rows.filter(variable=rows.filter(term=term)["variable"][0])
    return f" (against {own.filter(~pl.col('term').is_in(overview.slope_terms))['value'][0]})"


def _along(result: Protected, number: int, variable: str) -> Section:
    rows = result.along().filter(variable=variable)
    first = rows.filter(measure="vpc", model="null")
    numeric = not first["at"].has_nulls()
    name, caption = f"along-{number}", f"The VPC and the PCV {'along' if numeric else 'by'} {variable}"
    table = shares_table(result, rows, places(variable, first["at" if numeric else "value"]), name, caption)
    note = shares_note(result, "Bands" if numeric else "Lines")
    return Section(
        tables=(table,), figures=(Figure(name, caption, note, partial(curve_figures.along, result, variable)),)
    )
