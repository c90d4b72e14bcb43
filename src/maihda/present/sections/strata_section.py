"""The strata one by one: their estimates and their interactions."""

from dataclasses import replace

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, Column, Figure, Finding, Section, Style, Table
from maihda.present.figures import overall_figures, ranked_figures
from maihda.present.sections.shared_columns import direction, flags, interval, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import DIRECTION_IS, estimated, intervals_are
from maihda.present.text.number_styles import difference_style, outcome_style
from maihda.present.text.prose import capital, counted, sentences
from maihda.present.text.scales import difference_unit, on_link, scale_of_interaction
from maihda.present.text.wording import fixed_part, quantity

_LISTED_INTERACTIONS = 20


def estimates(result: Protected) -> Section:
    overview, style = result.overview, outcome_style(result)
    ordered, averaged = highest_first(result), _averaged(result)
    what = quantity(overview) + wording.where(overview)
    figure = Figure(
        "strata",
        f"{capital(what)} in every stratum",
        ranked_figures.note(result, "Estimates from the adjusted model, from lowest to highest.", averaged),
        lambda: ranked_figures.strata(result),
    )
    if len(ordered) < 2:
        return Section(figures=(figure,))
    highest, lowest = ordered.row(0, named=True), ordered.row(-1, named=True)
    finding = Finding(
        "Range",
        f"Across {'the strata shown' if result.hidden else 'strata'}, the {what} runs from "
        f"{style.text(lowest['estimate'])} to {style.text(highest['estimate'])}.",
        wording.highest_and_lowest(overview, style, highest, lowest),
    )
    return Section((finding,), figures=(figure,))


def highest_first(result: Protected) -> pl.DataFrame:
    return result.strata().filter(~pl.col("suppressed")).sort("estimate", descending=True, maintain_order=True)


def extremes(result: Protected) -> Section:
    """A screen has room for fewer strata than a page, and for their estimates alone."""
    overview, style, ordered = result.overview, outcome_style(result), highest_first(result)
    if len(ordered) < 2:
        return Section()
    note = sentences(
        f"The {quantity(overview)}{wording.where(overview)}, predicted by the adjusted model.",
        _averaged(result),
        f"Ranks are among the {len(ordered):,} strata of {result.min_cell} or more people." if result.hidden else "",
        intervals_are(overview),
    )

    def at_each_end(count: int, heading: str, with_observed: bool) -> Table:
        ends = ordered if len(ordered) <= 2 * count else pl.concat([ordered.head(count), ordered.tail(count)])
        observed = [Column("Observed", ends["observed"], style)] if with_observed else []
        columns = (Column("Rank", ends["rank"], COUNT), *who(result, ends), *observed, interval(heading, ends, style))
        return Table("extremes", "The highest and lowest strata", columns, note)

    table = at_each_end(6, f"Predicted {overview.unit}", with_observed=not overview.time)
    short = at_each_end(3, capital(overview.unit), with_observed=False)
    room = not (wording.slope_terms(overview) or result.options.include)  # their findings fill the screen
    return Section(tables=(replace(table, in_summary=room, short=short),))


def _averaged(result: Protected) -> str:
    return "Estimates are averaged over the whole sample's covariates." if result.overview.covariates else ""


def interactions(result: Protected) -> Section:
    overview, table = result.overview, result.interactions()
    flagged = table.filter("flagged")
    meaning = f"An interaction is a stratum's estimate minus what the {fixed_part(result)} predict for it."
    figure = Figure(
        "interactions",
        f"Interaction in every stratum{wording.where(overview)}",
        ranked_figures.note(result, meaning, scale_of_interaction(overview)),
        lambda: ranked_figures.interactions(result),
    )
    if not overview.intervals or result.hidden == len(table):
        return Section(figures=(figure,))
    shown = f"{len(table) - result.hidden:,} strata{' shown' if result.hidden else ''}"
    verb = "departs" if len(flagged) <= 1 else "depart"
    finding = Finding(
        "Interactions",
        f"{f'{len(flagged):,}' if len(flagged) else 'None'} of the {shown} clearly {verb} "
        f"from what the {fixed_part(result)} predict{on_link(overview)}{wording.where(overview)}.",
        sentences(
            "A stratum is flagged when its interaction's interval excludes zero.",
            "Flags are per stratum, with no allowance for their number, so some may be chance."
            if len(flagged)
            else "A stratum without a flag may still have an interaction, above all if it is small.",
            scale_of_interaction(overview),
        ),
    )
    return Section((finding,), flagged_table(result, table, "flagged", "interaction", meaning), (figure,))


def flagged_table(result: Protected, table: pl.DataFrame, name: str, what: str, meaning: str) -> tuple[Table, ...]:
    """The largest flagged interactions, if there are any."""
    overview = result.overview
    flagged = table.filter("flagged").sort(pl.col("estimate").abs(), descending=True, maintain_order=True)
    if flagged.is_empty():
        return ()
    listed = flagged.head(_LISTED_INTERACTIONS)
    caption = f"Strata whose {what} is flagged{wording.where(overview)}"
    if len(listed) < len(flagged):
        caption += f": the largest {len(listed)} of {len(flagged):,}"
    heading = f"{capital(what)} ({difference_unit(overview)})"
    columns = (*who(result, listed), interval(heading, listed, difference_style(result)), *direction(listed))
    note = sentences(meaning, intervals_are(overview), DIRECTION_IS if estimated(overview).is_sampled else "")
    return (Table(name, caption, columns, note),)


def shrinkage(result: Protected) -> Section:
    if result.overview.time:  # the observed means cover all times, and the estimates only the first
        return Section()
    others = result.overview.covariates or result.overview.slopes or result.overview.contexts
    note = sentences(
        "Each circle is a stratum, and larger circles have more people.",
        "The adjusted model moves a stratum from its observed value, on the diagonal, "
        f"towards what the {fixed_part(result)} predict: the fewer its people, the further.",
        "The estimates also allow for the model's other columns, and the observed values do not." if others else "",
        f"Not drawn: {counted(result.hidden, 'small stratum', 'small strata')}." if result.hidden else "",
    )
    figure = Figure(
        "shrinkage", "Simple (observed) values and shrunken estimates", note, lambda: overall_figures.shrinkage(result)
    )
    return Section(figures=(figure,))


def every_stratum(result: Protected) -> Section:
    overview, style, table = result.overview, outcome_style(result), result.strata()
    interaction = result.interactions()
    columns = (
        *who(result, table),
        Column("Observed, all times" if overview.time else "Observed", table["observed"], style),
        Column("Null model", result.strata(model="null")["estimate"], style),
        Column("Fixed part", table["expected"], style),
        interval("Adjusted model", table, style),
        interval("Interaction", interaction, difference_style(result)),
        flags(interaction),
        Column("Rank", table["rank"], COUNT, (table["rank_low"], table["rank_high"])),
        Column("Reliability", table["reliability"], Style(2)),
    )
    note = sentences(
        f"The {quantity(overview)}: as observed, from the null model, from the adjusted model's "
        f"{fixed_part(result)} alone (fixed part), and from the adjusted model in full.",
        f"The models' values are{wording.where(overview)}; the observed ones are not."
        if wording.where(overview)
        else "",
        _averaged(result),
        f"The interaction ({difference_unit(overview)}) is the full estimate minus the fixed part.",
        f"Rank 1 is the highest estimate{' among the strata shown' if result.hidden else ''}.",
        "Reliability is the weight that the adjusted model gives to a stratum's own data.",
        intervals_are(overview),
        f"Strata of {wording.too_few(result)} show at most the fixed part." if result.hidden else "",
    )
    return Section(tables=(Table("strata", "Every stratum", columns, note, supplement=True),))
