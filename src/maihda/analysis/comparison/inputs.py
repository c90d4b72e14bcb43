"""A sample as the single-level methods see it: plain columns, with no strata."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maihda.arrays import Floats, Ints, or_ones
from maihda.data.sample import Factor, Numeric, Sample, unfold

Column = Factor | Numeric
GRID_ROWS = 100_000
FEWEST_PROFILES, MOST_PROFILES = 8, 256


def values_of(column: Column) -> Ints | Floats:
    return column.codes if isinstance(column, Factor) else column.values


@dataclass(frozen=True)
class Inputs:
    sample: Sample
    continuous: bool  # whether a dimension that was cut into groups enters as the number that it was cut from

    @cached_property
    def columns(self) -> list[Column]:
        """The dimensions, then the covariates and slope columns, with a value for each row."""
        sample, raw = self.sample, {column.name: column for column in self.sample.unbinned if self.continuous}
        dimensions = [
            raw.get(factor.name) or replace(factor, codes=factor.codes[sample.stratum]) for factor in sample.dimensions
        ]
        return [*dimensions, *sample.covariates, *sample.slopes]

    @cached_property
    def people(self) -> Floats:
        return or_ones(self.sample.observations, len(self.sample.stratum))

    def individuals(self) -> tuple[Ints, Floats, Floats]:
        """Rows of identical people: the sample's row, their outcome and their number."""
        outcome = self.sample.outcome
        if outcome.trials is None:
            return np.arange(len(self.people)), outcome.values, self.people
        return unfold(outcome.values, outcome.trials, self.sample.repeats)

    @cached_property
    def grid(self) -> list[Ints | Floats]:
        """Equally many profiles for each stratum in turn, whose mean prediction is the stratum's estimate.

        A continuous dimension takes the stratum's own values. Covariates take the whole sample's, the same for every
        stratum. Both are evenly spaced quantiles, paired at random.
        """
        sample, count, rng = self.sample, len(self.sample.dimensions), np.random.default_rng(0)
        varies = len(self.columns) > count or any(isinstance(column, Numeric) for column in self.columns)
        size = int(np.clip(GRID_ROWS // sample.n_strata, FEWEST_PROFILES, MOST_PROFILES)) if varies else 1
        shares, grid = (np.arange(size) + 0.5) / size, []
        for factor, column in zip(sample.dimensions, self.columns, strict=False):
            if isinstance(column, Factor):
                grid.append(np.repeat(factor.codes, size))
                continue
            order, totals = np.lexsort((column.values, sample.stratum)), np.bincount(sample.stratum, self.people)
            places = np.cumsum(totals)[:, None] - totals[:, None] * rng.permutation(shares)
            grid.append(column.values[order[np.cumsum(self.people[order]).searchsorted(places.ravel())]])
        if others := [values_of(column) for column in self.columns[count:]]:
            order = np.lexsort(sorted(others, key=lambda values: -len(np.unique(values[:1000]))))
            rows = order[np.cumsum(self.people[order]).searchsorted(shares * self.people.sum())]
            grid += [np.tile(values[rows], sample.n_strata) for values in others]
        return grid

    def by_stratum(self, values: Floats) -> Floats:
        """The mean of each stratum's profiles, on the last axis."""
        return np.asarray(values.reshape(*values.shape[:-1], self.sample.n_strata, -1).mean(axis=-1))
