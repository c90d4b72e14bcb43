"""Departures from adding up in the outcome's own units."""

from functools import partial

from maihda.disclosure.protected import Protected
from maihda.present.document import Figure, Finding, Section, Table
from maihda.present.figures import ranked_figures
from maihda.present.sections.shared_columns import direction, flags, interval, who
from maihda.present.sections.strata_section import flagged_table
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are
from maihda.present.text.number_styles import difference_style
from maihda.present.text.prose import sentences
from maihda.present.text.scales import UNIT_WORDS, difference_unit, is_linear, on_link, points


def additive(result: Protected) -> Section:
    overview, table = result.overview, result.interactions(scale="additive")
    data = {"additive_interactions": lambda: table}
    if is_linear(overview) and not result.spec.effects:
        text = "This model already adds effects in the outcome's units, so its interactions are the additive ones."
        return Section((Finding("Additive", text),), data=data)
    added, where = UNIT_WORDS[overview.unit].plural, wording.where(overview)
    caution = (
        (
            f"The estimates were shrunk towards adding up{on_link(overview)}, so with little data these "
            "departures partly reflect that assumption."
        )
        if not is_linear(overview)
        else ""
    )
    definition = (
        f"An additive interaction is a stratum's estimate minus the sum of main effects on {added} that best fits "
        "all the strata's estimates."
    )
    meaning, style = sentences(definition, caution), difference_style(result)
    shown, findings = table.drop_nulls("estimate"), []
    if len(shown):
        ends, count = shown["estimate"].sort(), int(shown["flagged"].sum())
        text = (
            f"Departures from adding {added}{where} run from {style.text(ends[0])} to {style.text(ends[-1])}"
            + points(overview)
        )
        if overview.intervals:
            text += f"; {count or 'none'} of the {len(shown):,} strata{' shown' if result.hidden else ''} clearly "
            text += "departs" if count <= 1 else "depart"
        findings.append(Finding("Additive", sentences(f"{text}.", caution), definition))
    caption = f"Departure from adding {added} in every stratum{where}"
    heading = f"Additive interaction ({difference_unit(overview)})"
    columns = (*who(result, table), interval(heading, table, style), *direction(table), flags(table))
    every = Table("additive", caption, columns, sentences(meaning, intervals_are(overview)), supplement=True)
    note = ranked_figures.note(result, meaning)
    return Section(
        tuple(findings),
        (*flagged_table(result, table, "additive-flagged", "additive interaction", meaning), every),
        (Figure("additive", caption, note, partial(ranked_figures.interactions, result, "additive")),),
        data,
    )
