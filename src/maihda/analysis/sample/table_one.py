"""The analysed sample as a paper describes it: its variables, and the spread of its outcome."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.arrays import Floats, Ints, number_groups, or_ones
from maihda.data.cleaning import times
from maihda.data.sample import Factor, Numeric
from maihda.model.design.cells import Cells

MOST_TIMES = 12  # to list one by one
BINS, TAIL = 40, 0.005
_SCHEMA = {
    **dict.fromkeys(("role", "variable", "category"), pl.String),
    **dict.fromkeys(("n", "observations"), pl.Int64),
    **dict.fromkeys(("share", "mean", "sd", "outcome", "outcome_sd"), pl.Float64),
}


def characteristics(cells: Cells) -> pl.DataFrame:
    sample = cells.sample
    everyone = Factor("", ("",), np.zeros(len(sample.stratum), np.intp))
    parts = [_categories(cells, "sample", everyone).with_columns(variable=None, category=None)]
    parts += [
        _categories(cells, "dimension", Factor(d.name, d.labels, d.codes[sample.stratum])) for d in sample.dimensions
    ]
    for role, column in _further(cells):
        parts.append(_categories(cells, role, column) if isinstance(column, Factor) else _number(cells, role, column))
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *parts, _outcome(cells)], how="diagonal_relaxed")


def distribution(cells: Cells) -> pl.DataFrame:
    """Bins of one width, and beyond them two open tails. Categories are bins of no width, at their scores."""
    response, outcome = cells.response, cells.sample.outcome
    if response.has_cases or outcome.labels:
        rows, scores = _outcome(cells), np.array(outcome.scores or (0, 1), float)
        return rows.select("category", low=pl.Series(scores), high=pl.Series(scores), n="n", share=_of_all(cells))
    values = response.scores if outcome.exposure is None else response.scores / outcome.exposure
    edges = _edges(values, response.people)
    codes = np.searchsorted(edges, values, "right")
    weight = np.bincount(codes, response.population, len(edges) + 1)
    columns = {"low": np.r_[np.nan, edges], "high": np.r_[edges, np.nan]}
    counts = {"n": _whole(_people(cells, codes, len(weight))[0]), "share": weight / weight.sum()}
    return tables.table({"category": pl.Series([None] * len(weight), dtype=pl.String)} | columns | counts)


def _of_all(cells: Cells) -> pl.Series:
    """Each outcome category's share of the observations, which in a panel is not its share of the people."""
    response = cells.response
    if response.has_cases:
        share = _ratio(cells, np.zeros(len(cells.sample.stratum), np.intp))[0]
        return pl.Series([1 - share, share])
    weight = np.bincount(response.outcome.values.astype(np.intp), response.population)
    return pl.Series(weight / weight.sum())


def _further(cells: Cells) -> Iterator[tuple[str, Factor | Numeric]]:
    sample = cells.sample
    yield from (("covariate", as_shown(column)) for column in sample.covariates)
    yield from (("slope", as_shown(column)) for column in sample.slopes)
    if time := sample.time:
        distinct, codes = np.unique(time.values, return_inverse=True)
        if len(distinct) <= MOST_TIMES:
            yield "time", Factor(time.name, tuple(times.label(value, time) for value in distinct), codes)
        elif not time.is_date:
            yield "time", Numeric(time.name, time.values)


def as_shown(column: Factor | Numeric) -> Factor | Numeric:
    """A number with two values marks a category."""
    if isinstance(column, Factor):
        return column
    low, high = column.values.min(), column.values.max()
    is_high = column.values == high
    if not (is_high | (column.values == low)).all():
        return column
    return Factor(column.name, (f"{low:g}", f"{high:g}"), is_high.astype(np.intp))


def _categories(cells: Cells, role: str, factor: Factor) -> pl.DataFrame:
    response, codes = cells.response, factor.codes
    people, represented = _people(cells, codes, len(factor.labels))
    observations = np.bincount(codes, response.people)
    columns = {"category": factor.labels, "n": _whole(people), "observations": _whole(observations)}
    columns |= {"share": represented / cells.represented.sum(), "outcome": _ratio(cells, codes)}
    if not response.has_cases and response.outcome.exposure is None:
        columns["outcome_sd"] = _moments(cells, response.scores, codes)[1]
    return tables.table(columns).with_columns(role=pl.lit(role), variable=pl.lit(factor.name))


def _number(cells: Cells, role: str, column: Numeric) -> pl.DataFrame:
    mean, sd = _moments(cells, column.values, np.zeros(len(column.values), np.intp))
    return tables.table({"role": [role], "variable": [column.name], "mean": mean, "sd": sd})


def _outcome(cells: Cells) -> pl.DataFrame:
    """Its categories, if it has any. Its mean is in the first row of the table."""
    outcome = cells.sample.outcome
    if outcome.trials is not None and not cells.sample.person:
        cases = outcome.values @ cells.sample.repeats
        counts = _whole(np.array([cells.n_people - cases, cases]))
        columns = {"category": ("Non-cases", "Cases"), "n": counts, "observations": counts, "share": _of_all(cells)}
        return tables.table(columns).with_columns(role=pl.lit("outcome"), variable=pl.lit(outcome.name))
    if not (outcome.labels or cells.response.has_cases):
        return pl.DataFrame(schema=_SCHEMA)
    codes = outcome.values > 0 if cells.response.has_cases else outcome.values
    factor = Factor(outcome.name, outcome.labels or ("Non-cases", "Cases"), codes.astype(np.intp))
    return _categories(cells, "outcome", factor).drop("outcome", "outcome_sd", strict=False)


def _people(cells: Cells, codes: Ints, levels: int) -> tuple[Floats, Floats]:
    """The distinct people who ever have each code: as counted, and under the sampling weights."""
    person = cells.sample.person
    rows: Ints | slice = number_groups([(person.codes, person.levels), (codes, levels)])[1] if person else slice(None)
    counts = cells.shares * np.bincount(person.codes)[person.codes] if person else cells.shares
    given = cells.response.weights.given
    weighted = counts if given is None else counts * given
    return np.bincount(codes[rows], counts[rows], levels), np.bincount(codes[rows], weighted[rows], levels)


def _ratio(cells: Cells, codes: Ints) -> Floats:
    """The outcome's simple mean, proportion or rate."""
    response = cells.response
    return np.asarray(np.bincount(codes, response.weighted(response.scores)) / np.bincount(codes, response.base))


def _moments(cells: Cells, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
    population, count = cells.response.population, np.bincount(codes, cells.response.people)
    weights = or_ones(population, len(codes))
    total = np.bincount(codes, weights)
    mean = np.bincount(codes, weights * values) / total
    variance = np.bincount(codes, weights * (values - mean[codes]) ** 2) / total
    return mean, np.sqrt(variance * count / np.where(count > 1, count - 1, np.nan))


def _edges(values: Floats, people: Floats | None) -> Floats:
    """Round numbers, which show nobody's own value. Whole numbers lie clear of them."""
    low, high = np.quantile(values, [TAIL, 1 - TAIL], weights=people, method="inverted_cdf")
    count = len(values) if people is None else people.sum()
    width = ((high - low) or np.ptp(values)) / min(BINS, math.sqrt(count) / 2)
    power = 10.0 ** math.floor(math.log10(width))
    width = power * next(step for step in (1, 2, 5, 10) if step * power >= width)
    shift = width * 1e-9  # a value on an edge goes above it, however that edge was rounded
    if (values % 1 == 0).all():
        width, shift = max(width, 1), 0.5
    return np.asarray(np.arange(math.floor(low / width), math.floor(high / width) + 2) * width - shift)


def _whole(counts: Floats) -> Ints:
    return np.asarray(np.rint(counts), np.int64)
