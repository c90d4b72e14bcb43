"""Any number of models in one table, as journals print them: coefficients, variances, measures and numbers."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from maihda.analysis.tables import INTERVAL
from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, DIRECTION, P_VALUE, PERCENT, Column, Section, Style, Table, resolving
from maihda.present.sections.shared_columns import grouped
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, mixed_intervals_are
from maihda.present.text.measure_names import MEASURES
from maihda.present.text.number_styles import variance_style
from maihda.present.text.prose import capital, sentences
from maihda.present.text.scales import FAMILY_WORDS, are_latent, coefficients_are, ratio_name
from maihda.present.text.slope_units import readable_step, slope_step
from maihda.present.text.wording import fixed_part, named, where

_HEADINGS = {"crude": "Crude model"} | wording.ALL_MODELS
_REFERENCE = Style(suffix=" (reference)")

_POWERS = str.maketrans({"^": "", "2": "²", "3": "³", "4": "⁴", "5": "⁵"})

_Part = tuple[str, str | None]  # of a term: a column, and its category if it has any


class _Row(NamedTuple):
    group: str
    label: str
    style: Style
    values: Mapping[str, tuple[float | None, ...]]  # an interval, by model
    test: float | None = None


def models(result: Protected, further: tuple[str, ...] = ()) -> Section:
    """`further` names the models that the report has beside the usual two."""
    tables = {name: [getattr(result, name)()] for name in ("coefficients", "variances", "measures")}
    data = {}
    if crude := result.crude:
        for name, own in tables.items():
            own.append(getattr(crude, name)().filter(model="null").with_columns(model=pl.lit("crude")))
            data[f"crude_{name}"] = getattr(crude, name)
    for model in further:
        tables["coefficients"].append(result.coefficients(model=model))
        tables["variances"].append(result.variances(model=model))
    coefficients, variances, measures = (pl.concat(own, how="diagonal_relaxed") for own in tables.values())
    names = [name for name in _HEADINGS if name in variances["model"]]
    rows = [
        *_coefficients(result, coefficients),
        *_variances(result, variances),
        *_measures(measures),
        *_numbers(result, [name for name in names if name not in further or not wording.further_sample(result)]),
    ]
    columns = [Column("", grouped([row.group for row in rows])), Column("", pl.Series([row.label for row in rows]))]
    for name in names:
        values = [row.values.get(name, (None,) * 3) for row in rows]
        estimate, low, high = pl.DataFrame(values, dict.fromkeys(INTERVAL, pl.Float64), orient="row")
        columns.append(Column(_HEADINGS[name], estimate, tuple(row.style for row in rows), (low, high), missing=""))
    heading, style = (
        ("Probability of direction", DIRECTION) if estimated(result.overview).is_sampled else ("p-value", P_VALUE)
    )
    columns.append(Column(heading, pl.Series([row.test for row in rows], dtype=pl.Float64), style, missing=""))
    outcome, scale = wording.outcome_name(result.overview), coefficients_are(result.overview)
    caption = f"Multilevel models of {outcome}: {scale}, variances and measures"
    note = sentences(*_models_are(result, further), *_notes(result, coefficients, measures))
    return Section(tables=(Table("models", caption, tuple(columns), note),), data=data)


def _by_model(rows: pl.DataFrame) -> dict[str, tuple[float | None, ...]]:
    return {row[0]: row[1:] for row in rows.select("model", *INTERVAL).iter_rows()}


def _coefficients(result: Protected, rows: pl.DataFrame) -> Iterator[_Row]:
    as_ratios = bool(ratio_name(result.overview))
    steps = _steps(result, rows) if as_ratios else {}
    step = pl.col("term").replace_strict(steps, default=1.0) if steps else pl.lit(1.0)
    rows = rows.with_columns(pl.col(*INTERVAL, "std_error") * step)
    if as_ratios:
        rows = rows.with_columns(pl.col(*INTERVAL).clip(upper_bound=700).exp())
    by_term = {term: _by_model(own) for (term,), own in rows.partition_by("term", as_dict=True).items()}
    terms = rows.filter(model="adjusted")  # it has every term, in the order to show
    simple = {
        term: (variable if category is not None else term, category)
        for term, variable, category in terms.drop_nulls("variable").select("term", "variable", "category").iter_rows()
    }
    categories = result.characteristics().drop_nulls("category")
    parsed = [(_parts(term["term"], simple), term) for term in terms.iter_rows(named=True)]
    for columns, members in groupby(parsed, lambda each: [name for name, _ in each[0]]):
        group, own = " × ".join(_column_name(result, name) for name in columns), []
        for parts, term in members:
            name = term["term"]
            label = " × ".join(category for _, category in parts if category is not None)
            if not parts:
                group, _, label = (part.replace("|", " | ") for part in capital(name).partition(" "))
            label = sentences(label, f"(per {steps[name]:g})" if name in steps else "")
            test = term.get("p_direction", term["p_value"])
            own.append(_Row(group, label, _precision(term, as_ratios), by_term[name], test))
        finest = max((row.style for row in own), key=lambda style: style.decimals)
        own = [row._replace(style=finest) for row in own]
        factors = [name for name, category in parts if category is not None]
        if len(factors) == 1:
            compared = {category for name, category in simple.values() if name == factors[0]}
            labels = categories.filter(variable=factors[0])["category"]
            null = dict.fromkeys(own[0].values, (1.0 if as_ratios else 0.0, None, None))
            own[:0] = [_Row(group, label, _REFERENCE, null) for label in labels if label not in compared]
        yield from own


def _precision(term: Mapping[str, Any], as_ratio: bool) -> Style:
    """A style with enough decimals to show the standard error, and two digits of a small ratio."""
    decimals = resolving(max(term["estimate"], 1e-4), 2).decimals if as_ratio and term["estimate"] else 0
    return resolving(term["std_error"], 1, at_least=max(decimals, 2))


def _parts(term: str, simple: Mapping[str, _Part]) -> list[_Part]:
    """The simple terms whose product this is. Labels may have colons too, so it cannot just be split."""
    if term in simple:
        return [simple[term]]
    for place in (index for index, letter in enumerate(term) if letter == ":"):
        if term[:place] in simple and (rest := _parts(term[place + 1 :], simple)):
            return [simple[term[:place]], *rest]
    return []


def _column_name(result: Protected, name: str) -> str:
    overview = result.overview
    if overview.time and name.startswith(f"{overview.time}^"):
        return named(overview, overview.time) + name.removeprefix(overview.time).translate(_POWERS)
    return named(overview, wording.term_name(overview, name))


def _steps(result: Protected, rows: pl.DataFrame) -> dict[str, float]:
    """The terms in a numeric column whose unit is far too large for a ratio, and the amount to use instead."""
    numeric = rows.filter(pl.col("variable").is_not_null(), pl.col("category").is_null())["term"]
    steps = {term: readable_step(rows.filter(term=term)) for term in numeric}
    for slope in wording.slope_terms(result.overview):
        own = [term for term in rows["term"] if term == slope or term.endswith(f":{slope}")]
        steps |= dict.fromkeys(own, slope_step(result, slope))
    return {term: step for term, step in steps.items() if step != 1}


def _variances(result: Protected, rows: pl.DataFrame) -> Iterator[_Row]:
    for level in rows.partition_by("level", maintain_order=True):
        among, terms = wording.level_name(result.overview, level["level"][0]), level["term"].unique(maintain_order=True)
        simple: dict[str, _Part] = {}
        for term in sorted(terms, key=len):
            simple |= {} if _parts(term, simple) else {term: (term, None)}
        for term in terms:
            own, names = level.filter(term=term), [_column_name(result, name) for name, _ in _parts(term, simple)]
            row = _Row("Variance", capital(among), variance_style(own), _by_model(own))
            if len(terms) > 1:
                label = f"{'Covariance' if len(names) > 1 else 'Variance'}: {' and '.join(names)}"
                row = row._replace(group=capital(among), label=label)
            yield row


def _measures(rows: pl.DataFrame) -> Iterator[_Row]:
    for name, shown in MEASURES.items():
        if len(own := rows.filter(measure=name)):
            yield _Row(*shown.row or (shown.name, ""), shown.style, _by_model(own))
    for term, own in rows.filter(measure="pcv_slope").partition_by("term", as_dict=True).items():
        yield _Row("PCV of the slope", str(term[0]), PERCENT, _by_model(own))


def _numbers(result: Protected, names: list[str]) -> Iterator[_Row]:
    overview = result.overview
    counts = [("Observations", overview.observations)] if overview.time else []
    counts += [("People", overview.people), ("Strata", overview.strata)]
    counts += [(f"{named(overview, name)} groups", levels) for name, levels in overview.contexts]
    for label, count in counts:
        yield _Row("Number", label, COUNT, dict.fromkeys(names, (count, None, None)))


def _models_are(result: Protected, further: tuple[str, ...]) -> Iterator[str]:
    overview = result.overview
    covariates = "the covariates and " if overview.covariates else ""
    levels = ["stratum", *(name for name, _ in overview.contexts), *(["person"] if overview.time else [])]
    varying = " and ".join(wording.stratum_slopes(result))
    slopes = f", with slopes on {varying} that differ by stratum" if varying else ""
    products = f" and their products with {varying}" if varying else ""
    yield (
        f"The null model (Model 1) has {covariates}a random effect for each {' and each '.join(levels)}{slopes}; "
        f"the adjusted model (Model 2) adds the {fixed_part(result)} of the dimensions{products}."
    )
    if result.crude:
        yield "The crude model is the null model without the covariates, on the same rows."
        if not result.crude.fits()["converged"][0]:
            yield "It did not converge, and should not be relied on."
    for model in further:
        terms = "each pair of dimensions" if model == "structured" else "each dimension and each pair of them"
        yield f"The {_HEADINGS[model].lower()} has a random term for {terms}; its stratum variance is what they leave."
    if further and wording.further_sample(result):
        yield f"With those terms, {result.further_people:,} people can be analysed without revealing any."


def _notes(result: Protected, coefficients: pl.DataFrame, measures: pl.DataFrame) -> Iterator[str]:
    overview, as_ratios = result.overview, bool(ratio_name(result.overview))
    yield "VPC, variance partition coefficient; PCV, proportional change in variance from the null model" + (
        "; AUC, area under the ROC curve." if "auc" in measures["measure"] else "."
    )
    for name, coding in overview.covariates.items():
        yield (f"{named(overview, name)} is{coding.rpartition('linear,')[2]}." if "centred" in coding else "")
    yield (
        "Variances and the VPC are of the outcome's logarithm."
        if overview.transform
        else are_latent(overview, "Variances and the VPC")
    )
    yield (f"Baseline is {overview.time} = {overview.baseline}." if overview.time else "")
    if where(overview):
        # The user's coding puts the intercept here, which may be far from the data.
        places = [f"{name} = {0 if name in overview.slope_terms else 'its reference'}" for name in overview.slopes]
        origin = " and ".join((["baseline"] if overview.time else []) + places)
        yield f"The intercept, its variances and the dimensions' own terms are at {origin}."
        yield f"The VPC, the PCV and any median ratio are{where(overview)}."
    yield (f"Terms in {overview.time} are per {overview.time_unit}." if overview.time_unit else "")
    yield ("The intercept is a baseline, not a ratio." if as_ratios and "intercept" in coefficients["term"] else "")
    yield FAMILY_WORDS[overview.family].ratios if as_ratios else ""
    yield ("Terms that would reveal small strata are hidden." if coefficients["estimate"].has_nulls() else "")
    yield ("The PCV is undefined: strata hardly differ." if result.measure("pcv", "adjusted") is None else "")
    yield mixed_intervals_are(overview)
    yield estimated(overview).tests.format(exponentiated=", exponentiated" if as_ratios else "")
