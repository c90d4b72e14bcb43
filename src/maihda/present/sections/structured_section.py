"""The models in which strata that share a pair of identities learn from each other."""

from dataclasses import replace
from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, P_VALUE, Column, Figure, Finding, Section, Table, resolving
from maihda.present.figures import canvas, ranked_figures, structure_figures
from maihda.present.sections.shared_columns import flags, interval, who
from maihda.present.text import wording
from maihda.present.text.estimation_words import interval_name, intervals_are
from maihda.present.text.number_styles import difference_style, outcome_style
from maihda.present.text.prose import capital, counted, sentences
from maihda.present.text.scales import difference_unit, link_unit, on_link, points

_LISTED = 20
_STRUCTURED = (
    "The structured model has the main effects and a random term for each pair of dimensions, so strata that share "
    "two identities learn from each other."
)
_RANDOM = "The random-effects model is the structured model with the main effects shrunk too, as random terms."


def structured(result: Protected) -> Section:
    table = result.interactions(model="structured")
    note = ranked_figures.note(
        result, _STRUCTURED, "An interaction is a stratum's estimate minus what the main effects predict."
    )
    draw = partial(ranked_figures.interactions, result, model="structured")
    figure = Figure("structured-interactions", "Interaction in every stratum, by the structured model", note, draw)
    section = Section(tables=_flags(result), figures=(figure,), data={"structured_interactions": lambda: table})
    return _pairs(result) + _estimates(result, "structured", _STRUCTURED) + section


def random(result: Protected) -> Section:
    return _estimates(result, "random", _RANDOM)


def _estimates(result: Protected, model: str, meaning: str) -> Section:
    """A further model's estimates, beside the adjusted model's."""
    overview, style, name = result.overview, outcome_style(result), wording.ALL_MODELS[model]
    table, adjusted = result.strata(model=model), result.strata()
    what = capital(wording.quantity(overview)) + wording.where(overview)
    columns = [
        *who(result, table),
        Column("Observed, all times" if overview.time else "Observed", table["observed"], style),
        interval("Adjusted model", adjusted, style),
        interval(name, table, style),
    ]
    moves, findings = (table["estimate"] - adjusted["estimate"]).abs().drop_nulls().sort(), []
    size = replace(difference_style(result), signed=False)
    counts = ""
    if model == "structured" and overview.intervals:
        before, after = result.interactions(), result.interactions(model=model)
        columns += [replace(flags(before), heading="Adjusted flags"), replace(flags(after), heading="Structured flags")]
        counts = (
            f"It flags {counted(int(after['flagged'].sum()), 'stratum', 'strata')} and the adjusted model "
            f"{before['flagged'].sum():,}, with {(before['flagged'] & after['flagged']).sum():,} in common."
            if (before["flagged"] | after["flagged"]).any()
            else "Neither model flags a stratum."
        )
    if len(moves):
        text = (
            f"The {name.lower()}'s estimates differ from the adjusted model's by up to {size.text(moves[-1])}"
            f"{points(overview)}{' in the strata shown' if result.hidden else ''}."
        )
        if size.bare(moves[-1]) == size.bare(0):
            text = f"The {name.lower()}'s estimates are practically the same as the adjusted model's."
        findings.append(Finding(model.capitalize(), sentences(text, counts, wording.further_sample(result)), meaning))
    caption = f"{what} in every stratum, by the {name.lower()}"
    note = ranked_figures.note(result, meaning)
    return Section(
        tuple(findings),
        (Table(model, caption, tuple(columns), sentences(meaning, intervals_are(overview)), supplement=True),),
        (Figure(model, caption, note, partial(ranked_figures.strata, result, model)),),
        {f"{model}_strata": lambda: table},
    )


def _flags(result: Protected) -> tuple[Table, ...]:
    """The strata that either model flags, with the adjusted model's first."""
    before, after = result.interactions(), result.interactions(model="structured")
    keys = pl.DataFrame({"before": before["flagged"], "after": after["flagged"], "size": after["estimate"].abs()})
    keys = keys.with_row_index().filter(pl.col("before") | pl.col("after"))
    if keys.is_empty():
        return ()
    listed = keys.sort("before", "size", descending=True, maintain_order=True)["index"].head(_LISTED)
    before, after, style = before[listed], after[listed], difference_style(result)
    columns = (
        *who(result, before),
        interval("Adjusted model", before, style),
        flags(before),
        interval("Structured model", after, style),
        flags(after),
    )
    caption = "Interactions that either model flags" + (
        f": {len(listed)} of {len(keys):,}" if len(listed) < len(keys) else ""
    )
    note = sentences(
        f"Each stratum's estimate minus that model's fixed part ({difference_unit(result.overview)}).",
        "Those that the adjusted model flags come first. The supplement has both models' estimates for every stratum.",
        intervals_are(result.overview),
    )
    return (Table("structured-flagged", caption, columns, note),)


def _pairs(result: Protected) -> Section:
    overview, effects = result.overview, result.pair_effects()
    table = result.pairs().sort("flagged", "estimate", descending=True, maintain_order=True)
    table = table.with_columns(pair=pl.format("{} × {}", "first", "second"))
    clear, unit = table.filter("flagged")["pair"], link_unit(overview)
    text = f"None of the {len(table)} pairs of dimensions clearly interacts{on_link(overview)}"
    if len(clear):
        verb = "interacts" if len(clear) == 1 else "interact"
        text = (
            f"Of the {len(table)} pairs of dimensions, {len(clear)} clearly {verb}{on_link(overview)}: "
            f"{', '.join(clear)}"
        )
    test = "A pair is flagged by a likelihood-ratio test that allows for the number of pairs (Bonferroni)."
    style = resolving(table.select(pl.max_horizontal("estimate", "conf_high").max()).item(), 3)
    columns = (
        Column("Pair", table["pair"]),
        interval(f"SD ({unit})", table, style),
        Column("p-value", table["p_value"], P_VALUE),
        flags(table),
    )
    note = sentences("The SD is the typical size of a pair's interactions.", test, intervals_are(overview))
    strength = Table("pairs", "Which pairs of dimensions interact", columns, note)
    meaning = (
        f"From the structured model ({unit}). A positive value means that people with both identities are higher "
        "than the main effects predict. Within a pair, each row and each column sums to zero."
    )
    hidden = "Categories that have only small strata are left out." if effects["suppressed"].any() else ""
    columns = (
        Column("", effects["first"] + " = " + effects["first_category"]),
        Column("With", effects["second"] + " = " + effects["second_category"]),
        Column("People", effects["n"], COUNT),
        interval("Interaction", effects, replace(style, signed=True)),
    )
    caption, note = "How each pair of dimensions interacts", sentences(meaning, hidden, intervals_are(overview))
    key = sentences(
        meaning,
        "Darker is larger, white is at or near zero, and flagged pairs have a heavy frame.",
        f"Bold values have {interval_name(overview)} that exclude zero." if overview.intervals else "",
        "A dot marks a combination with nobody in this model." if (effects["n"] == 0).any() else "",
        f"{hidden} They are marked ×." if hidden else "",
        canvas.matrix_lacks(overview),
    )
    return Section(
        (Finding("Pairs", f"{text}.", test),),
        (strength, Table("pair-effects", caption, columns, note, supplement=True)),
        (Figure("pairs", caption, key, partial(structure_figures.pairs, result)),)
        if len(canvas.matrix_dimensions(overview)) > 1
        else (),
        {"pairs": result.pairs, "pair_effects": result.pair_effects},
    )
