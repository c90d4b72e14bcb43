"""Names and phrases that several tables, figures and findings share."""

from collections import Counter
from collections.abc import Collection, Sequence
from importlib.metadata import version
from typing import Any

import polars as pl

from maihda.analysis.overview import Overview
from maihda.disclosure.protected import Protected
from maihda.present.document import Style
from maihda.present.text.prose import capital, counted, sentences

MODELS = {"null": "Null model", "adjusted": "Adjusted model"}
ALL_MODELS = MODELS | {"structured": "Structured model", "random": "Random-effects model"}
METHODS = {
    "simple": "Simple means",
    "null": "Null MAIHDA",
    "adjusted": "Adjusted MAIHDA",
    "structured": "Structured MAIHDA",
    "main_effects": "Main effects",
    "main_effects_logistic": "Main effects, logistic",
    "saturated": "Saturated regression",
    "regression": "Chosen interactions",
    "cart": "CART",
    "ctree": "CTree",
    "chaid": "CHAID",
    "forest": "Random forest",
    "null_conventional": "Null, conventional",
    "adjusted_conventional": "Adjusted, conventional",
}


SHOW_ALL = "To show everything, use --min-cell 0 (in Python, min_cell=0)."


def software(seed: int) -> str:
    return f"maihda {version('maihda')}, seed {seed}"


def method_names(methods: pl.Series) -> pl.Series:
    return methods.replace(METHODS)


def hidden_strata(number: int, min_cell: int) -> str:
    return f"Own results are hidden for {counted(number, 'stratum', 'strata')} of fewer than {min_cell} people."


def too_few(result: Protected) -> str:
    """How many a small stratum has. One that people were left out of may have more who are eligible."""
    return f"fewer than {result.min_cell} people{' analysed' if result.shrunk else ''}"


def why_hidden(result: Protected) -> str:
    """A figure's key for the strata that have no estimate of their own."""
    return capital(too_few(result)) if result.has_strata else f"Would reveal fewer than {result.min_cell} people"


def small_cells(results: Sequence[Protected]) -> str:
    """What was done to protect the small cells of some analyses, or nothing if there was no need."""
    min_cell = results[0].min_cell
    with_strata = [result for result in results if result.has_strata]
    said = []
    if len(with_strata) < len(results):
        said.append(
            f"So many strata have fewer than {min_cell} people that any coefficient or stratum's result would reveal "
            "them, so only measures of the whole sample are shown."
        )
    if small := sum(result.hidden - result.shrunk for result in with_strata):
        said.append(hidden_strata(small, min_cell))
    if shrunk := sum(result.shrunk for result in with_strata):
        said.append(
            f"Own results are hidden for {counted(shrunk, 'stratum', 'strata')} that had {min_cell} or more people "
            "until some were left out."
        )
    if shuffled := sum(result.shuffled for result in results):
        said.append(
            f"So that no case can be placed, {shuffled:,} people of a minority with few cases were dealt at random "
            "among its own small strata, which leaves the minority's own numbers as they were."
        )
    if left_out := sum(result.left_out for result in results):
        eligible = sum(result.eligible for result in results)
        said.append(
            f"The models use {eligible - left_out:,} of the {eligible:,} eligible people, so that the others' outcomes "
            "cannot be worked out; Python's tables use all, and differ a little."
        )
    if any(result.is_rounded for result in results):
        said.append("Saved numbers are rounded, well within their standard errors.")
    return sentences(*said, SHOW_ALL) if said else ""


def further_sample(result: Protected) -> str:
    """A sentence on the smaller sample, if any, of the methods that tell pairs of dimensions apart."""
    if result.further_people == result.overview.people:
        return ""
    return f"This uses {result.further_people:,} people, as it would reveal the outcomes of others in small strata."


def named(overview: Overview, column: str, longest: int = 60) -> str:
    """A column by its variable label, if that fits and no other column could be meant."""
    label = overview.labels.get(column, column)
    others = [text for name, own in overview.labels.items() if name != column for text in (name, own)]
    return label if len(label) <= longest and label not in others else column


def heading(overview: Overview, column: str) -> str:
    """A column's name where room is short: in a table or a figure."""
    return named(overview, column, 24)


def introduced(overview: Overview, column: str) -> str:
    """The label with the column's name, which terms and notes use."""
    label = named(overview, column)
    return column if label == column else f"{label} ({column})"


def outcome_name(overview: Overview) -> str:
    """The outcome with its event, unless that is plain: a number of cases, or the yes of a labelled column."""
    name = named(overview, overview.outcome)
    is_plain = overview.event in (None, overview.outcome) or (name != overview.outcome and not overview.event_was_named)
    return name if is_plain else f"{name} = {overview.event}"


def exclusion(overview: Overview, reason: str) -> str:
    """A row of the sample's accounting, with the label of a column that was missing."""
    return {f"missing {name}": f"missing {named(overview, name)}" for name in overview.labels}.get(reason, reason)


def excluded(result: Protected) -> dict[str, int]:
    """The number of rows that were not analysed, by reason."""
    counts = result.sample().rows()
    return dict(counts[1 : [item for item, _ in counts].index("rows analysed")])


def exclusions(overview: Overview, results: Collection[Protected]) -> tuple[int, int, str]:
    """The rows that some analyses read, the rows that they left out, and the reasons with their counts."""
    reasons = sum((Counter(excluded(result)) for result in results), Counter[str]())
    account = "; ".join(f"{exclusion(overview, reason)}: {count:,}" for reason, count in reasons.items())
    return sum(result.sample()["count"][0] for result in results), reasons.total(), account


def covariate(results: Collection[Protected], name: str) -> str:
    """A covariate with its coding, unless that differs between the analyses."""
    first, *others = (result.overview for result in results)
    is_shared = all(other.covariates.get(name) == first.covariates[name] for other in others)
    return f"{named(first, name)} ({first.covariates[name]})" if is_shared else named(first, name)


def quantity(overview: Overview) -> str:
    """What a stratum's estimate is, such as "probability of diabetes = Yes"."""
    return f"{overview.unit} of {outcome_name(overview)}"


def fixed_part(result: Protected) -> str:
    return "chosen fixed effects" if result.spec.effects else "main effects"


def step_name(order: int) -> str:
    """A step of the ladder."""
    words = {0: "Null model", 1: "Main effects", 2: "Two-way", 3: "Three-way", 4: "Four-way", 5: "Five-way"}
    return words.get(order, f"{order}-way") + (" interactions" if order > 1 else "")


def step_label(order: int) -> str:
    """A step in a table or a figure, where each after the first adds to the one above."""
    return f"+ {step_name(order)}" if order else step_name(order)


def identities(overview: Overview, row: dict[str, object]) -> str:
    return ", ".join(f"{heading(overview, each.name)} = {row[each.column]}" for each in overview.dimensions)


def highest_and_lowest(overview: Overview, style: Style, highest: dict[str, Any], lowest: dict[str, Any]) -> str:
    """Two rows of a table of strata, each with its identities."""
    top, bottom = (f"{style.of(row)} for {identities(overview, row)}" for row in (highest, lowest))
    return f"The highest is {top}. The lowest is {bottom}."


def stratum_slopes(result: Protected) -> list[str]:
    """The columns, time among them, whose effects differ by stratum."""
    time = result.overview.time
    return [time, *result.overview.slopes] if time and result.spec.stratum_slope else list(result.overview.slopes)


def where(overview: Overview) -> str:
    """Where a model with slopes is summarised, as a phrase to append: " at baseline"."""
    places = ["baseline"] if overview.time else []
    places += [f"the {'mean' if name in overview.slope_terms else 'average mix'} of {name}" for name in overview.slopes]
    return f" at {' and '.join(places)}" if places else ""


def has_levels(overview: Overview) -> bool:
    """Whether the variation divides further than between and within strata."""
    return bool(overview.contexts or overview.time)


def level_name(overview: Overview, level: str) -> str:
    within = "within people" if overview.time else "among individuals" if overview.contexts else "within strata"
    names = {"stratum": "between strata", "person": "between people", "residual": within}
    return names.get(level, f"between {level} groups")


def slope_terms(overview: Overview) -> list[str]:
    return [term for term in (overview.time, *overview.slope_terms) if term]


def term_name(overview: Overview, term: str) -> str:
    for name in overview.slopes:
        if term.startswith(f"{name}="):
            return f"{name} = {term.removeprefix(f'{name}=')}"
    return term
