"""Collapse a sample's rows to the cells that every model of it is fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.sample import Factor, Sample
from maihda.engine.estimate import Observations
from maihda.engine.layout import Layout, Term
from maihda.errors import MaihdaError
from maihda.model import covariates
from maihda.model.covariates import Covariate
from maihda.model.outcomes import RESPONSES, Response

MAX_VALUES = 400_000_000  # covariate columns × cells


@dataclass(frozen=True)
class Cells:
    sample: Sample
    response: Response
    covariates: tuple[Covariate, ...]
    layout: Layout
    observations: Observations
    cell: Ints | None  # each row's; None if the rows are the cells
    people: Floats | None  # in each cell; None means one

    @property
    def stratum(self) -> Ints:
        return self.layout.terms[0].codes

    @cached_property
    def places(self) -> list[slice]:
        """Each covariate's columns."""
        ends = np.cumsum([0, *(len(covariate.names) for covariate in self.covariates)])
        return [slice(ends[index], ends[index + 1]) for index in range(len(self.covariates))]

    @cached_property
    def sizes(self) -> Ints:
        """The number of people in each stratum."""
        return np.rint(np.bincount(self.stratum, self.people)).astype(np.int64)

    def totals(self, by_row: Floats | None) -> Floats:
        """Each cell's sum; None stands for ones."""
        if self.cell is None:
            return np.ones(len(self.stratum)) if by_row is None else by_row
        return np.bincount(self.cell, by_row).astype(float)


def collapse(sample: Sample) -> Cells:
    response = RESPONSES[sample.outcome.family](sample)
    stratum, people = sample.stratum.astype(np.intp, copy=False), response.people
    raw = [column.codes if isinstance(column, Factor) else column.values for column in sample.covariates]
    cell = example = np.zeros(0, np.intp)
    if response.collapses:
        cell, example = _number_cells(sample, response)
        stratum, people, raw = (
            stratum[example],
            np.bincount(cell, people).astype(float),
            [values[example] for values in raw],
        )

    width = sum(len(column.labels) - 1 if isinstance(column, Factor) else 1 for column in sample.covariates)
    if width * len(stratum) > MAX_VALUES:
        raise MaihdaError(
            f"The covariates need {width:,} columns for {len(stratum):,} rows, and the limit is {MAX_VALUES:,} for the "
            "two multiplied. Merge categories, or use fewer covariates."
        )
    coded, matrix, start = [], np.empty((width, len(stratum))), 0
    for column, values in zip(sample.covariates, raw, strict=True):
        if isinstance(column, Factor):
            covariate = covariates.categorical(column, values, people)
        else:
            covariate = covariates.numeric(column, values, people, stratum, sample)
        category = 0 if covariate.within is None else sample.dimensions[covariate.within].codes[stratum]
        matrix[start : (start := start + len(covariate.names))] = covariate.columns(values, category)
        coded.append(covariate)
    layout = Layout.of([Term(stratum, sample.n_strata)], matrix, response.n_shape)
    observations = response.observations(layout, cell, example)
    return Cells(sample, response, tuple(coded), layout, observations, cell if response.collapses else None, people)


def _number_cells(sample: Sample, response: Response) -> tuple[Ints, Ints]:
    """Each row's cell and one row of each cell, with the cells in the order of their strata."""
    numbers = response.keys() + [column.values for column in sample.covariates if not isinstance(column, Factor)]
    if any(len(np.unique(values[:: len(values) // 2000 + 1])) > 900 for values in numbers):
        example = np.argsort(sample.stratum.astype(np.min_scalar_type(sample.n_strata)), kind="stable")
        cell = np.empty_like(example)  # a continuous column leaves nothing to collapse
        cell[example] = np.arange(len(example))
        return cell, example
    factors = [(column.codes, len(column.labels)) for column in sample.covariates if isinstance(column, Factor)]
    return number_groups([(sample.stratum, sample.n_strata), *factors, *map(number_values, numbers)])
