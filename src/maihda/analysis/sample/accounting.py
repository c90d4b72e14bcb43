"""Who is in the analysis, and how large the strata are."""

import math
from itertools import pairwise

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.coefficients import BAYES
from maihda.analysis.overview import Overview
from maihda.analysis.sample.weighting import sampling
from maihda.arrays import Ints
from maihda.data.cleaning.times import to_series
from maihda.data.sample import Sample
from maihda.model.design.cells import Cells
from maihda.model.pair import Pair

SIZE_BANDS = (1, 5, 10, 20, 30, 50, 100)


def possible_strata(sample: Sample) -> int:
    return math.prod(len(dimension.labels) for dimension in sample.dimensions)


def sample_table(cells: Cells) -> pl.DataFrame:
    sample = cells.sample
    analysed, people = sample.rows_read - sum(count for _, count in sample.exclusions), cells.n_people
    rows = [("rows read", sample.rows_read), *sample.exclusions, ("rows analysed", analysed)]
    if people != analysed:
        rows.append(("people analysed", people))
    rows += [("strata observed", sample.n_strata), ("strata possible", min(possible_strata(sample), 2**63 - 1))]
    return pl.DataFrame(rows, {"item": pl.String, "count": pl.Int64}, orient="row")


def sizes_table(sizes: Ints) -> pl.DataFrame:
    bands = np.searchsorted(SIZE_BANDS, sizes, "right") - 1
    names = [f"{low}–{high - 1}" for low, high in pairwise(SIZE_BANDS)] + [f"{SIZE_BANDS[-1]} or more"]
    strata = np.bincount(bands, minlength=len(names))
    people = np.bincount(bands, sizes, len(names)).astype(np.int64)
    return tables.table({"size": names, "strata": strata, "share": strata / strata.sum(), "people": people})


def overview(pair: Pair) -> Overview:
    cells, sample, spec, time = pair.cells, pair.cells.sample, pair.spec, pair.cells.sample.time
    return Overview(
        outcome=sample.outcome.name,
        family=sample.outcome.family,
        link=sample.outcome.transform or sample.outcome.link,
        event=sample.outcome.event,
        event_was_named=bool(spec.event),
        unit=cells.response.unit,
        dimensions=tables.dimensions(sample),
        covariates={covariate.name: covariate.coding for covariate in cells.covariates},
        people=cells.n_people,
        strata=sample.n_strata,
        possible_strata=possible_strata(sample),
        estimation=BAYES if spec.is_bayes else pair.null.fit.likelihood.name,
        intervals=spec.intervals if spec.draws else None,
        level=spec.level,
        converged=all(model.fit.optimum.converged for model in pair.models),
        source=sample.source,
        observations=cells.n_observations,
        contexts=tuple((context.name, context.levels) for context in sample.contexts),
        slopes=tuple(column.name for column in sample.slopes),
        slope_terms=tuple(name.term for variable in cells.axes.slopes for name in variable.names),
        time=time.name if time else None,
        baseline=str(to_series(np.array([time.reference]), time)[0]).removesuffix(".0") if time else None,
        sampling=sampling(pair),
        imputations=sample.copy.levels if sample.copy else None,
        transform=sample.outcome.transform,
        unequal_spread=any(model.allows_for_spread for model in pair.models),
        labels={**sample.labels, **spec.labels},
        time_unit="year" if time and time.is_date else None,
    )
