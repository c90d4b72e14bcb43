"""Which effects each cell has, and the sums over cells that the solver starts from.

The term with the most levels, and the terms that it is nested in, form the *chain*, which is eliminated level by
level. All other terms and the covariates are *dense* columns. Arrays keep the levels on their last axis, so that the
small matrices of all levels are worked on at once.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, overload

import numpy as np

from maihda.arrays import Floats, Ints


@dataclass(frozen=True)
class Term:
    """A random intercept, and correlated slopes, for each level of a grouping."""

    codes: Ints  # each cell's level
    levels: int
    slopes: tuple[Floats, ...] = ()  # each cell's value in each column that has a slope
    power: Floats | None = None  # at each cell, the weight of its level's integrated likelihood, which its own includes

    @cached_property
    def weights(self) -> Floats | None:
        """Each level's power."""
        if self.power is None:
            return None
        weights = np.empty(self.levels)
        weights[self.codes] = self.power
        return weights

    @property
    def width(self) -> int:
        return 1 + len(self.slopes)

    @property
    def columns(self) -> tuple[Floats | None, ...]:
        """What each of a level's effects multiplies, at each cell. None stands for the intercept's ones."""
        return (None, *self.slopes)

    @cached_property
    def is_cells(self) -> bool:
        """Whether each level is one cell, in the same order."""
        return len(self.codes) == self.levels and np.array_equal(self.codes, np.arange(self.levels))

    def predictor(self, effect: Floats) -> Floats:
        """The term's part of the (batch, cells) predictor, from (batch, width, levels) effects."""
        eta = effect[:, 0].copy() if self.is_cells else effect[:, 0].take(self.codes, axis=1)
        for position, column in enumerate(self.slopes, 1):
            eta += effect[:, position].take(self.codes, axis=1) * column
        return eta

    def parents_in(self, other: "Term") -> Ints | None:
        """Each level's level of `other`, if this term is nested in it."""
        parents = np.zeros(self.levels, np.intp)
        parents[self.codes] = other.codes
        return parents if np.array_equal(parents[self.codes], other.codes) else None


class Linear(NamedTuple):
    """Z'r for a value r of each cell."""

    local: Floats  # (chain columns, levels of the first term in the chain)
    dense: Floats  # (dense columns,)


class Quadratic(NamedTuple):
    """Z'WZ for a weight W of each cell."""

    local: Floats  # (chain columns + dense columns, chain columns, levels of the first term in the chain)
    dense: Floats  # (dense columns, dense columns)


@dataclass(frozen=True)
class Layout:
    """The terms and covariates of the cells, sorted into the chain and the dense columns.

    The dense columns are, in order: the indicators of the terms outside the chain, the covariates and the shape.
    """

    terms: tuple[Term, ...]  # the strata come first
    covariates: Floats  # (columns, cells)
    n_shape: int  # the family's own parameters are the last dense columns
    chain: tuple[int, ...]  # places in `terms`, from the leaf outward
    children: tuple[Ints, ...]  # for each later term in the chain, how many levels of the one before each level has

    @classmethod
    def of(cls, terms: list[Term], covariates: Floats, n_shape: int) -> Self:
        """Choose the chain, and renumber its levels so that those with one parent are adjacent."""
        sizes = [(term.power is None, -term.levels * term.width) for term in terms]  # only the first can be weighted
        by_size = sorted(range(len(terms)), key=sizes.__getitem__)
        chain = by_size[:1]
        for index in by_size[1:]:
            if chain[-1] != 0 and terms[chain[-1]].parents_in(terms[index]) is not None:
                chain.append(index)
        children: list[Ints] = []
        for child, parent in zip(chain[-2::-1], chain[:0:-1], strict=True):
            parents = terms[child].parents_in(terms[parent])
            assert parents is not None
            terms[child] = replace(
                terms[child], codes=np.argsort(np.argsort(parents, kind="stable"))[terms[child].codes]
            )
            children.insert(0, np.bincount(parents))
        return cls(tuple(terms), covariates, n_shape, tuple(chain), tuple(children))

    @cached_property
    def leaf(self) -> Term:
        """The first term of the chain, whose levels lie within those of all the others."""
        return self.terms[self.chain[0]]

    @cached_property
    def dense_terms(self) -> dict[int, slice]:
        """The dense columns of each term outside the chain: all levels' intercepts, then each slope."""
        places, start = {}, 0
        for index, term in enumerate(self.terms):
            if index not in self.chain:
                places[index] = slice(start, start := start + term.levels * term.width)
        return places

    @cached_property
    def n_indicators(self) -> int:
        """The number of dense columns that belong to terms."""
        return max((place.stop for place in self.dense_terms.values()), default=0)

    @cached_property
    def n_dense(self) -> int:
        return self.n_indicators + len(self.covariates) + self.n_shape

    @cached_property
    def _chain_columns(self) -> list[Floats | None]:
        return [column for index in self.chain for column in self.terms[index].columns]

    @cached_property
    def _indicators(self) -> list[tuple[Ints, Floats | None]]:
        """For each column of each dense term, every cell's dense column and its value there."""
        return [
            (place.start + position * self.terms[index].levels + self.terms[index].codes, column)
            for index, place in self.dense_terms.items()
            for position, column in enumerate(self.terms[index].columns)
        ]

    @cached_property
    def _crossings(self) -> list[Ints]:
        """Each cell's place in a flat (dense column, leaf level) table."""
        return [place * self.leaf.levels + self.leaf.codes for place, _ in self._indicators]

    def linear(self, values: Floats, shape: Floats | float = 0.0) -> Linear:
        """Z'r for the (cells,) `values` r. `shape` is the (shape,) part that belongs to the family's parameters."""
        local = np.array([self._by_leaf(_times(values, column)) for column in self._chain_columns])
        dense = np.zeros(self.n_dense)
        if self.n_dense:
            dense[: self.n_indicators] = self._by_indicator(values)
            dense[self.n_indicators : self.n_dense - self.n_shape] = self.covariates @ values
            dense[self.n_dense - self.n_shape :] = shape
        return Linear(local, dense)

    def quadratic(self, weights: Floats | None, cross: Floats | None = None, shape: Floats | float = 0.0) -> Quadratic:
        """Z'WZ for (cells,) `weights`, or for ones.

        `cross` is the (shape, cells) weight between eta and the shape, and `shape` the (shape, shape) total.
        """
        width, first, last = len(self._chain_columns), self.n_indicators, self.n_dense - self.n_shape
        local = np.zeros((width + self.n_dense, width, self.leaf.levels))
        dense = np.zeros((self.n_dense, self.n_dense))
        for i, column in enumerate(self._chain_columns):
            weighted = _times(weights, column)
            for j in range(i + 1):
                local[i, j] = local[j, i] = self._by_leaf(_times(weighted, self._chain_columns[j]))
            for crossing, (_, other) in zip(self._crossings, self._indicators, strict=True):
                table = np.bincount(crossing, _times(weighted, other), first * self.leaf.levels)
                local[width : width + first, i] += table.reshape(first, -1)
        for place, column in self._indicators:
            for other_place, other in self._indicators:
                table = np.bincount(place * first + other_place, _times(_times(weights, column), other), first**2)
                dense[:first, :first] += table.reshape(first, first)
        weighted_columns = (covariate if weights is None else weights * covariate for covariate in self.covariates)
        for index, values in enumerate(itertools.chain(weighted_columns, () if cross is None else cross), first):
            local[width + index], sums = self.linear(values)
            dense[index, :last] = dense[:last, index] = sums[:last]
        dense[last:, last:] = shape
        return Quadratic(local, dense)

    def predictor(self, effects: list[Floats], coefficients: Floats) -> Floats:
        """The (batch, cells) predictor, from each term's (batch, width, levels) and (batch, covariates) effects."""
        eta = self.terms[0].predictor(effects[0])
        for term, effect in zip(self.terms[1:], effects[1:], strict=True):
            eta += term.predictor(effect)
        if len(self.covariates):
            eta += coefficients @ self.covariates
        return eta

    def variance(self, covariance: Quadratic) -> Floats:
        """The (cells,) variance of the predictor, from the entries of the effects' covariance that a Quadratic has."""
        width, first, last = len(self._chain_columns), self.n_indicators, self.n_dense - self.n_shape
        local, dense, leaf = covariance.local, covariance.dense, self.leaf.codes
        total = np.einsum("cn,cn->n", dense[first:last, first:last] @ self.covariates, self.covariates)
        for i, column in enumerate(self._chain_columns):
            inner = np.zeros(len(leaf))
            for j, other in enumerate(self._chain_columns):
                inner += _times(local[j, i][leaf], other)
            for crossing, (_, other) in zip(self._crossings, self._indicators, strict=True):
                inner += _times(2 * local[width : width + first, i].take(crossing), other)
            for index, covariate in enumerate(self.covariates):
                inner += 2 * local[width + first + index, i][leaf] * covariate
            total += _times(inner, column)
        for place, column in self._indicators:
            inner = 2 * np.einsum("cn,cn->n", dense[first:last].take(place, axis=1), self.covariates)
            for other_place, other in self._indicators:
                inner += _times(dense[place, other_place], other)
            total += _times(inner, column)
        return np.asarray(total)

    def to_parents(self, stage: int, values: Floats) -> Floats:
        """Sum the last axis over the levels of the chain's term at `stage` that share a level of the next."""
        return np.add.reduceat(values, self._first_children[stage], axis=-1)

    def to_children(self, stage: int, values: Floats) -> Floats:
        """Repeat the last axis, from the levels of the next term in the chain to those of the term at `stage`."""
        return np.repeat(values, self.children[stage], axis=-1)

    @cached_property
    def _first_children(self) -> list[Ints]:
        return [np.cumsum(counts) - counts for counts in self.children]

    def _by_leaf(self, values: Floats | None) -> Floats:
        return np.bincount(self.leaf.codes, values, self.leaf.levels)

    def _by_indicator(self, values: Floats) -> Floats:
        totals = np.zeros(self.n_indicators)
        for place, column in self._indicators:
            totals += np.bincount(place, _times(values, column), self.n_indicators)
        return totals


@overload
def _times(values: Floats, column: Floats | None) -> Floats: ...
@overload
def _times(values: None, column: Floats | None) -> Floats | None: ...
def _times(values: Floats | None, column: Floats | None) -> Floats | None:
    return values if column is None else column if values is None else values * column
