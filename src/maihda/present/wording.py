"""Phrases and number styles that several tables, figures and findings share."""

import math
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version

import polars as pl

from maihda.analysis.coefficients import BAYES
from maihda.analysis.overview import Overview
from maihda.present.document import PERCENT, Style, resolving
from maihda.present.protection import Protected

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
NOT_CONVERGED = "A model did not converge, so these results should not be relied on."
SAMPLER_FAILED = "The sampler failed its checks, so these results should not be relied on."
DIRECTION = "The probability of direction is the posterior probability of the more likely sign."
_LARGEST_LOG_RATIO = 10


def is_bayes(overview: Overview) -> bool:
    return overview.estimation == BAYES


def failure(overview: Overview) -> str:
    return SAMPLER_FAILED if is_bayes(overview) else NOT_CONVERGED


def software(seed: int) -> str:
    return f"maihda {version('maihda')}, seed {seed}"


def method_names(methods: pl.Series) -> pl.Series:
    return methods.replace(METHODS)


def interval_name(overview: Overview, of_variances: bool = False) -> str:
    """The bootstrap serves only the variances and the measures made from them."""
    kind = "credible" if is_bayes(overview) else overview.intervals
    if kind == "bootstrap":
        kind = "parametric bootstrap" if of_variances else "posterior"
    return f"{overview.level * 100:g}% {kind} intervals" if overview.intervals else ""


def intervals_are(overview: Overview, shown_as: str = "Brackets", *, of_variances: bool = False) -> str:
    return f"{shown_as} show {interval_name(overview, of_variances)}." if overview.intervals else ""


def mixed_intervals_are(overview: Overview) -> str:
    """Where variances stand among other results."""
    if overview.intervals != "bootstrap":
        return intervals_are(overview)
    return (
        f"Brackets show {interval_name(overview, True)} for variances and the measures made from them, and "
        "posterior intervals for the rest."
    )


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def listed(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def hidden_strata(number: int, min_cell: int) -> str:
    if not number:
        return ""
    return (
        f"Own results are hidden for {counted(number, 'stratum', 'strata')} of fewer than {min_cell} people. To show "
        "them, use --min-cell 0 (in Python, min_cell=0)."
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def named(overview: Overview, column: str, longest: int = 60) -> str:
    """A column by its variable label, if that fits and no other column could be meant."""
    label = overview.labels.get(column, column)
    others = [text for name, own in overview.labels.items() if name != column for text in (name, own)]
    return label if len(label) <= longest and label not in others else column


def heading(overview: Overview, column: str) -> str:
    """The same where room is short: in a table or a figure."""
    return named(overview, column, 24)


def introduced(overview: Overview, column: str) -> str:
    """The label with the column's name, which terms and notes use."""
    label = named(overview, column)
    return column if label == column else f"{label} ({column})"


def outcome_name(overview: Overview) -> str:
    """With its event, unless that goes without saying: a number of cases, or the yes of a labelled column."""
    name = named(overview, overview.outcome)
    is_plain = overview.event in (None, overview.outcome) or (name != overview.outcome and not overview.event_was_named)
    return name if is_plain else f"{name} = {overview.event}"


def exclusion(overview: Overview, reason: str) -> str:
    """A row of the sample's accounting, with the label of a column that was missing."""
    return {f"missing {name}": f"missing {named(overview, name)}" for name in overview.labels}.get(reason, reason)


def quantity(overview: Overview) -> str:
    """What a stratum's estimate is, such as "probability of diabetes = Yes"."""
    return f"{overview.unit} of {outcome_name(overview)}"


def observed_unit(overview: Overview) -> str:
    return {"probability": "prevalence", "expected score": "mean score"}.get(overview.unit, overview.unit)


def is_probability(overview: Overview) -> bool:
    return overview.unit == "probability"


def fixed_part(result: Protected) -> str:
    return "chosen fixed effects" if result.spec.effects else "main effects"


def step_name(order: int) -> str:
    """A step of the ladder."""
    words = {0: "Null model", 1: "Main effects", 2: "Two-way", 3: "Three-way", 4: "Four-way", 5: "Five-way"}
    return words.get(order, f"{order}-way") + " interactions" * (order > 1)


def link_unit(overview: Overview) -> str:
    return f"units of {overview.outcome}" if overview.link == "identity" else f"{overview.link} scale"


def outcome_style(result: Protected) -> Style:
    if is_probability(result.overview):
        rare = (result.strata()["estimate"].drop_nulls() < 0.02).all()
        return replace(PERCENT, decimals=2) if rare else PERCENT
    estimate = pl.col("estimate")
    # Enough digits to tell strata apart, but not so many as to show rounding error where they are all alike.
    spread = pl.max_horizontal(estimate.max() - estimate.min(), estimate.abs().max() / 100)
    return resolving(result.strata().select(spread).item(), 3)


def difference_style(result: Protected) -> Style:
    return replace(outcome_style(result), suffix="", signed=True)


def difference_unit(overview: Overview) -> str:
    return "percentage points" if is_probability(overview) else f"difference in {overview.unit}"


def identities(overview: Overview, row: dict[str, object]) -> str:
    return ", ".join(f"{heading(overview, each.name)} = {row[each.column]}" for each in overview.dimensions)


def measure(
    result: Protected, name: str, model: str, term: str | None = None
) -> tuple[float, float | None, float | None] | None:
    """A measure's estimate and limits, or None if it is undefined or does not apply."""
    rows = result.measures().filter(pl.col("estimate").is_not_null(), measure=name, model=model)
    rows = rows.filter(term=term) if term else rows
    return rows.select("estimate", "conf_low", "conf_high").row(0) if len(rows) else None


def with_intervals(overview: Overview, text: str, *, of_variances: bool = False) -> str:
    return f"{text}, with {interval_name(overview, of_variances)}" if overview.intervals else text


def units(overview: Overview, scale: str, percent: str) -> tuple[int, str]:
    """What to multiply a figure's values by, and their unit."""
    if scale == "link" and overview.link != "identity":
        return 1, f"{overview.link} scale"
    return (100, percent) if is_probability(overview) else (1, "")


def likelihood_name(overview: Overview) -> str:
    name = "log pseudo-likelihood" if overview.sampling else "log-likelihood"
    return capital("mean " * bool(overview.imputations) + name)


def scale_of_interaction(overview: Overview) -> str:
    link = overview.link
    departure = {
        "identity": "adding effects in the outcome's units",
        "logit": "multiplying odds, not from adding risks",
        "log": f"multiplying {'rates' if overview.unit == 'rate' else 'means'}, not from adding them",
    }.get(link, f"adding effects on the {link} scale")
    return f"An interaction depends on the scale: here it is a departure from {departure}."


def latent_scale(overview: Overview) -> str:
    return "log scale" if overview.link == "log" else f"latent {overview.link} scale"


def variance_style(rows: pl.DataFrame) -> Style:
    return resolving(rows.select(pl.max_horizontal(pl.col("estimate", "conf_high").abs()).max()).item(), 4)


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


def ratio_name(overview: Overview) -> str | None:
    """What an exponentiated coefficient is, if it means anything."""
    return {"logit": "odds ratio", "log": "rate ratio" if overview.unit == "rate" else "mean ratio"}.get(overview.link)


def readable_step(rows: pl.DataFrame) -> float:
    """The amount of a column, 1 or a smaller power of ten, per which these log ratios make readable ratios."""
    size = rows.select(pl.max_horizontal(pl.col("estimate", "conf_low", "conf_high").abs()).median()).item()
    return 10.0 ** -math.ceil(math.log10(size)) if size and _LARGEST_LOG_RATIO < size < math.inf else 1.0


def slope_step(result: Protected, term: str, scale: str = "link") -> float:
    overview = result.overview
    if scale != "link" or not ratio_name(overview) or term not in (overview.time, *overview.slopes):
        return 1.0
    return readable_step(result.slopes().filter(term=term))


def slope_name(result: Protected, term: str, scale: str = "link") -> str:
    """What a stratum's slope is, such as "odds ratio per unit of bmi"."""
    overview, step = result.overview, slope_step(result, term, scale)
    category = term != overview.time and term not in overview.slopes
    what = f"{'difference' if term != overview.time else 'change'} in {outcome_name(overview)}"
    if scale == "link" and overview.link != "identity":
        what = ratio_name(overview) or f"{what} on the {overview.link} scale"
    if step != 1:
        unit = overview.time_unit if term == overview.time else None
        return f"{what} per {step:g} {unit or f'of {term}'}"
    if term == overview.time:
        return f"{what} per {overview.time_unit or f'unit of {term}'}"
    return f"{what} for {term_name(overview, term)}" if category else f"{what} per unit of {term}"


def slopes_shown(result: Protected, term: str, scale: str = "link") -> pl.DataFrame:
    """One term's slopes, as ratios where the link allows."""
    table = result.slopes(scale=scale).filter(term=term)
    ratios, values = scale == "link" and ratio_name(result.overview), pl.col(pl.Float64).exclude("p_direction")
    return table.with_columns((values * slope_step(result, term, scale)).exp()) if ratios else table
