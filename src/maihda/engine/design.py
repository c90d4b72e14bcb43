"""A model's effects: the layout of its cells, and the effects that belong to whole strata.

Effects of the dimensions are the same for everyone in a stratum, so they are kept for each stratum, as `features`,
and never for each cell. The null and the adjusted model then share one layout and one pass over the data.
The package's docstring defines the other terms.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.engine.layout import Layout


@dataclass(frozen=True)
class Design:
    """The solver's dense unknowns are, in order: terms outside the chain, pooled features, coefficients, shape.

    The coefficients are those of the other features, the intercept first, and then those of the covariates.
    """

    layout: Layout
    features: Floats  # (features, the stratum term's width, strata)
    pooled: tuple[int, ...] = ()  # the sizes of leading blocks of features that are random, each with one variance

    @cached_property
    def featured(self) -> list[Any]:
        """The solver's note of the last quadratic that it combined with the features, and of the result."""
        return [None, None]

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The size of each covariance matrix: the layout's terms, then the pooled blocks."""
        return (*(term.width for term in self.layout.terms), *[1] * len(self.pooled))

    @cached_property
    def n_theta(self) -> int:
        """The length of theta, which has the lower triangle of each term's Cholesky factor."""
        return sum(width * (width + 1) // 2 for width in self.widths)

    @cached_property
    def n_random(self) -> int:
        """The number of dense unknowns that are random effects. They come first."""
        return self.layout.n_indicators + sum(self.pooled)

    @cached_property
    def n_dense(self) -> int:
        return self.layout.n_dense + len(self.features)

    @cached_property
    def of_features(self) -> slice:
        """The features' place among the dense unknowns. The next three give other parts' places."""
        return slice(self.layout.n_indicators, self.layout.n_indicators + len(self.features))

    @cached_property
    def of_covariates(self) -> slice:
        return slice(self.of_features.stop, self.of_shape.start)

    @cached_property
    def of_coefficients(self) -> slice:
        return slice(self.n_random, self.of_shape.start)

    @cached_property
    def of_shape(self) -> slice:
        return slice(self.n_dense - self.layout.n_shape, self.n_dense)

    @cached_property
    def dense_terms(self) -> dict[int, slice]:
        """The place among the dense unknowns of each term outside the chain, and of each pooled block."""
        places, start = dict(self.layout.dense_terms), self.layout.n_indicators
        for index, size in enumerate(self.pooled, len(self.layout.terms)):
            places[index] = slice(start, start := start + size)
        return places

    @cached_property
    def flat_features(self) -> Floats:
        """The features as (features, width × strata)."""
        return self.features.reshape(len(self.features), -1)

    @cached_property
    def lift(self) -> Floats:
        """The (layout's dense columns, dense unknowns) matrix that takes the unknowns to the columns' coefficients."""
        lift = np.zeros((self.layout.n_dense, self.n_dense))
        columns = np.arange(self.layout.n_dense)
        lift[columns, np.where(columns < self.layout.n_indicators, columns, columns + len(self.features))] = 1
        if 0 in self.layout.dense_terms:
            lift[self.layout.dense_terms[0], self.of_features] = self.flat_features.T
        return lift

    @cached_property
    def triangles(self) -> list[tuple[slice, Ints, Ints]]:
        """For each term, its part of theta and the rows and columns of its Cholesky factor that these fill."""
        triangles, start = [], 0
        for width in self.widths:
            rows, columns = _triangle(width)
            triangles.append((slice(start, start := start + len(rows)), rows, columns))
        return triangles

    def roots(self, theta: Floats) -> list[Floats]:
        """Each term's (batch, width, width) lower Cholesky factor, from (batch, n_theta). Signs do not matter."""
        roots: list[Floats] = []
        for width, (place, rows, columns) in zip(self.widths, self.triangles, strict=True):
            if width == 1:
                roots.append(theta[:, place, None])
            else:
                roots.append(np.zeros((len(theta), width, width)))
                roots[-1][:, rows, columns] = theta[:, place]
        return roots

    def theta(self, roots: list[Floats]) -> Floats:
        """The inverse of `roots`, with or without a batch."""
        parts = [root[..., rows, columns] for root, (_, rows, columns) in zip(roots, self.triangles, strict=True)]
        return np.concatenate(parts, axis=-1)

    def stratum_means(self, dense: Floats) -> Floats:
        """What the features add up to, as (batch, width, strata), from (batch, dense) unknowns."""
        return (dense[:, self.of_features] @ self.flat_features).reshape(len(dense), *self.features.shape[1:])


_triangle = cache(np.tril_indices)
