"""Collapse a sample's rows to the cells that every model of it is fitted on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.sample import Factor, Grouping, Numeric, Sample, Time, unfold
from maihda.engine.estimate import Observations
from maihda.engine.layout import Layout, Term
from maihda.errors import MaihdaError
from maihda.model.design import covariates
from maihda.model.design.axes import Axes
from maihda.model.design.covariates import Covariate
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.outcomes import Response, respond
from maihda.model.survey.weight_scaling import weigh
from maihda.spec import Spec

if TYPE_CHECKING:
    from maihda.model.survey.design_variance import DesignVariance

MAX_VALUES = 400_000_000  # covariate columns × cells
MAX_CROSSED_LEVELS = 5000  # of all terms that the largest is not nested in
MAX_CROSSED_VALUES = 100_000_000  # those times the largest term's
PROBE, DISTINCT = 2000, 900  # a column with so many distinct values among so many rows would not collapse


@dataclass(frozen=True)
class Cells:
    """The layout's terms are the strata, then the contexts, then the people of a panel.

    People are counted in several ways: `people` by cell and `shares` by row; and by stratum `headcounts`, `sizes` (the
    same, whole), `represented` (under the weights) and `effective_sizes` (what they are worth).
    """

    sample: Sample
    response: Response
    covariates: tuple[Covariate, ...]
    axes: Axes
    layout: Layout
    observations: Observations
    cell: Ints | None  # each row's; None if the rows are the cells
    people: Floats | None  # in each cell, counted at each occasion; None means one
    is_deflated: bool  # whether each stratum's weights are divided by its design effect
    design_variance: "DesignVariance | None" = None  # what intervals must allow for, if there are weights or clusters
    copies: "tuple[Cells, ...]" = ()  # imputed ones, which these cells hold stacked
    parts: "dict[str, Cells]" = field(default_factory=dict)  # of the outcome, beyond the one that these cells model

    @property
    def stratum(self) -> Ints:
        return self.layout.terms[0].codes

    @cached_property
    def levels(self) -> dict[str, list[int]]:
        """Each term's name, and the entries of a position that its effects multiply."""
        levels = {"stratum": self.axes.of_stratum} | {context.name: [0] for context in self.sample.contexts}
        return levels | ({"person": self.axes.of_person} if self.sample.person else {})

    @cached_property
    def main_effects(self) -> DimensionTerms:
        return DimensionTerms(self.sample.dimensions, tuple((index,) for index in range(len(self.sample.dimensions))))

    @cached_property
    def places(self) -> list[slice]:
        """Each covariate's columns."""
        ends = np.cumsum([0, *(len(covariate.names) for covariate in self.covariates)])
        return [slice(ends[index], ends[index + 1]) for index in range(len(self.covariates))]

    @cached_property
    def headcounts(self) -> Floats:
        """The number of distinct people in each stratum, which as an average over imputed copies need not be whole."""
        if self.sample.person:
            return np.bincount(self.sample.stratum, self.shares).astype(float)
        return np.bincount(self.stratum, self.people).astype(float)

    @cached_property
    def sizes(self) -> Ints:
        return np.maximum(np.rint(self.headcounts), 1).astype(np.int64)

    @property
    def n_people(self) -> int:
        return round(float(self.headcounts.sum()))

    @cached_property
    def shares(self) -> Floats:
        return self.sample.headcount

    @cached_property
    def represented(self) -> Floats:
        """The number of people in each stratum under the sampling weights."""
        given = self.response.weights.given
        return self.headcounts if given is None else np.bincount(self.sample.stratum, self.shares * given)

    @cached_property
    def effective_sizes(self) -> Floats:
        """The sizes of simple random samples that would give each stratum's mean as well."""
        if self.copies:
            return np.asarray(np.mean([copy.effective_sizes for copy in self.copies], axis=0))
        return self.design_variance.effective_sizes if self.design_variance else self.kish_sizes

    @property
    def kish_sizes(self) -> Floats:
        """The same if only the weights mattered."""
        sizes = self.response.weights.kish_sizes
        return self.headcounts if sizes is None else sizes

    @property
    def has_likelihood(self) -> bool:
        """Not if it is a pseudo-likelihood or an average over copies, for which information criteria do not hold."""
        return self.response.weights.scaled is None and not self.design_variance and not self.copies

    @cached_property
    def n_observations(self) -> int:
        return len(self.stratum) if self.people is None else round(self.people.sum())

    def totals(self, by_row: Floats | None) -> Floats:
        """Each cell's sum; None stands for ones."""
        if self.cell is None:
            return np.ones(len(self.stratum)) if by_row is None else by_row
        return np.bincount(self.cell, by_row).astype(float)


def collapse(sample: Sample, spec: Spec, like: Cells | None = None, design_effects: Floats | None = None) -> Cells:
    """Covariates are coded as in `like`, so that the coefficients of both mean the same."""
    response = respond(sample, weigh(sample, spec.weight_scaling, design_effects))
    cell, people, population = None, response.people, response.population
    example: slice | Ints = slice(None)
    if response.collapses:
        cell, example = _number_cells(sample, response)
        people = np.bincount(cell, people).astype(float)
        population = people if response.weights.given is None else np.bincount(cell, population)
    known = {covariate.name: covariate for covariate in (*like.covariates, *like.axes.variables)} if like else {}
    stratum = sample.stratum[example].astype(np.intp, copy=False)
    _refuse_too_wide(sample, len(stratum))

    def coded(column: Factor | Numeric | Time) -> tuple[Covariate, Floats]:
        values = (column.codes if isinstance(column, Factor) else column.values)[example]
        if column.name in known:
            covariate = known[column.name]
        elif isinstance(column, Factor):
            covariate = covariates.categorical(column, values, population)
        elif isinstance(column, Time):
            covariate = covariates.polynomial(column, values, population, spec.degree)
        else:
            covariate = covariates.numeric(column, values, population, stratum, sample)
        category = 0 if covariate.within is None else sample.dimensions[covariate.within].codes[stratum]
        return covariate, covariate.columns(values, category)

    adjusting = [coded(column) for column in sample.covariates]
    time, slopes = [coded(sample.time)] if sample.time else [], [coded(column) for column in sample.slopes]
    axes = Axes(time[0][0] if time else None, tuple(covariate for covariate, _ in slopes), spec.stratum_slope)
    along = [row for _, columns in time + slopes for row in columns]

    def term(codes: Ints, levels: int, entries: list[int]) -> Term:
        return Term(codes.astype(np.intp, copy=False), levels, tuple(along[entry - 1] for entry in entries[1:]))

    terms = [term(stratum, sample.n_strata, axes.of_stratum)]
    terms += [
        term(group.codes[example], group.levels, axes.of_person if group is sample.person else [0])
        for group in _groupings(sample)
    ]
    if sample.person and response.weights.scaled is not None:
        terms[-1] = replace(terms[-1], power=response.weights.scaled[example])
    fixed = [columns for _, columns in adjusting + (time if axes.of_fixed else [])]
    matrix = fixed[0] if len(fixed) == 1 else np.concatenate([np.empty((0, len(stratum))), *fixed])
    layout = Layout.of(terms, matrix, response.n_shape)
    _refuse_too_crossed(sample, layout)
    observations = response.observations(layout, cell, example)
    coded_covariates = tuple(covariate for covariate, _ in adjusting)
    return Cells(
        sample, response, coded_covariates, axes, layout, observations, cell, people, design_effects is not None
    )


def unfolded(sample: Sample) -> Sample:
    """Cases out of trials as a row of cases and a row of others, since it is people who were sampled, not rows."""
    if sample.outcome.trials is None:
        return sample
    rows, values, people = unfold(sample.outcome.values, sample.outcome.trials, sample.repeats)
    sample = sample.take(rows)
    return replace(sample, outcome=replace(sample.outcome, values=values, trials=None), frequency=people)


def _groupings(sample: Sample) -> list[Grouping]:
    return [*sample.contexts, sample.person] if sample.person else [*sample.contexts]


def _number_cells(sample: Sample, response: Response) -> tuple[Ints, Ints]:
    """Each row's cell and one row of each cell, with the cells in the order of their strata."""
    columns = (*sample.covariates, *sample.slopes)
    numbers = response.keys() + [column.values for column in columns if not isinstance(column, Factor)]
    if sample.person or any(len(np.unique(values[:: len(values) // PROBE + 1])) > DISTINCT for values in numbers):
        example = np.argsort(sample.stratum.astype(np.min_scalar_type(sample.n_strata)), kind="stable")
        cell = np.empty_like(example)  # nothing to collapse
        cell[example] = np.arange(len(example))
        return cell, example
    factors = [(column.codes, len(column.labels)) for column in columns if isinstance(column, Factor)]
    contexts = [(context.codes, context.levels) for context in sample.contexts]
    return number_groups([(sample.stratum, sample.n_strata), *contexts, *factors, *map(number_values, numbers)])


def _refuse_too_wide(sample: Sample, cells: int) -> None:
    width = sum(len(column.labels) - 1 if isinstance(column, Factor) else 1 for column in sample.covariates)
    if width * cells > MAX_VALUES:
        raise MaihdaError(
            f"The covariates need {width:,} columns for {cells:,} rows, and the limit is {MAX_VALUES:,} for the "
            "two multiplied. Merge categories, or use fewer covariates.",
            keyword="covariates",
        )


def _refuse_too_crossed(sample: Sample, layout: Layout) -> None:
    if not layout.dense_terms:
        return
    values = layout.leaf.levels * sum(layout.terms[index].width for index in layout.chain) * layout.n_dense
    if layout.n_indicators > MAX_CROSSED_LEVELS or values > MAX_CROSSED_VALUES:
        names = ["the strata", *(repr(group.name) for group in _groupings(sample))]
        largest, *crossed = (
            f"{names[index]} ({layout.terms[index].levels:,} levels)"
            for index in (layout.chain[0], *layout.dense_terms)
        )
        raise MaihdaError(
            f"Crossing {largest} with {' and '.join(crossed)} needs too much memory. The limits are "
            f"{MAX_CROSSED_LEVELS:,} effects for all but the largest grouping, and {MAX_CROSSED_VALUES:,} for those "
            "times the largest's. Use coarser contexts, or fewer.",
            keyword="context",
        )
