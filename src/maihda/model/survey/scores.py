"""The variance of a fit's scores under the sampling design, beside what its likelihood assumes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from maihda.arrays import Floats, Ints, number_groups
from maihda.engine.estimate import Fit
from maihda.engine.gaussian import CrossProducts
from maihda.engine.sites import Sites
from maihda.engine.solver import Factorisation
from maihda.model.design.cells import Cells
from maihda.model.uncertainty.unequal_spread import shrunken

STEADYING = 0.05  # added to both sides of a ratio of variances, for directions in which the scores say nothing
MOST_LEVERAGE = 0.5


class DesignEffects(NamedTuple):
    ratios: Floats  # (strata,): the actual over the assumed variance, once what is additive is taken out
    effective_sizes: Floats  # (strata,): of simple random samples that would give each stratum's mean as well
    freedom: float


@dataclass(frozen=True)
class Variance:
    """The matrix totals' × diag(signs) × totals, which is too large to form."""

    totals: sparse.csr_array
    signs: Floats

    def diagonal(self) -> Floats:
        return np.asarray(self.signs @ self.totals.power(2))

    def times(self, rows: Floats) -> Floats:
        return np.array([(self.signs * (self.totals @ row)) @ self.totals for row in rows])


@dataclass(frozen=True)
class Scores:
    """Each row's part in the score of its stratum's effects, and then of the covariates."""

    cells: Cells
    fit: Fit

    def design_effects(self) -> DesignEffects:
        width = self.fit.design.widths[0]
        features = self.fit.design.features[: len(self.fit.design.features) // width, 0]
        ratios = np.max([self._smoothed(column, features) for column in range(width)], axis=0)
        return DesignEffects(ratios, self._effective_sizes(), self.freedom)

    def _effective_sizes(self) -> Floats:
        cells, scaled = self.cells, self.cells.response.weights.scaled
        ratios = self._smoothed(0, None)
        if scaled is not None:  # the ratios are to the likelihood's sizes, which need not be Kish's
            ratios = ratios * cells.kish_sizes / np.bincount(cells.sample.stratum, cells.shares * scaled)
        return np.asarray(cells.kish_sizes / np.maximum(ratios, 1))

    def errors(self) -> Floats:
        """Independent errors that make up what the likelihood misses of the coefficients' variance.

        They are (errors, width × strata + covariates): in each stratum's mean, then each covariate's coefficient.
        """
        design = self.fit.design
        coding = linalg.block_diag(design.flat_features, np.eye(len(design.layout.covariates)))
        whitened = self._root.T @ coding
        actual = self._between_clusters.times(whitened) @ whitened.T
        if not self._psu_given:  # people are not independent under a context, so only the weights' part is counted
            steady = STEADYING * np.eye(len(coding))
            values, vectors = np.linalg.eigh(self._between_people.times(whitened) @ whitened.T + steady)
            root = vectors / np.sqrt(values) @ vectors.T
            actual = root @ (actual + steady) @ root
        ratios, directions = np.linalg.eigh(actual)
        return np.asarray((directions * np.sqrt(np.maximum(ratios - 1, 0))).T[ratios > 1] @ whitened)

    @cached_property
    def freedom(self) -> float:
        """The clusters less the design strata that have more than one."""
        counts = np.bincount(self._clusters[1], self._clusters[2])
        return max(float(counts.sum() - (counts > 1.5).sum()), 1.0)

    def _smoothed(self, column: int, features: Floats | None) -> Floats:
        """Each stratum's ratio of the actual to the assumed variance, shrunk toward that of strata like it.

        The actual variance is that of the clusters' totals of the scores for one `column` of the strata's effects, less
        what a regression on any `features` takes up. A ratio on f degrees of freedom has a precision of f / 2.
        """
        cells, strata = self.cells, self.cells.sample.n_strata
        place = slice(column * strata, (column + 1) * strata)
        between = Variance(self._between_clusters.totals[:, place], self._between_clusters.signs)
        squares = self._between_people.totals[:, place].power(2)
        total = squares.sum(axis=0) + 1e-12
        assumed = total
        if self._sites and not cells.sample.person:  # the family's own variance, which counts may well exceed
            z = cells.layout.terms[0].columns[column]
            assumed = np.bincount(cells.stratum, self._sites.weight * (1 if z is None else z * z)) + 1e-12
        actual, left = between.diagonal(), np.ones(strata)
        if features is not None:
            fitted = np.linalg.pinv(features * assumed @ features.T, hermitian=True) @ features * assumed
            product = between.times(features)
            actual = actual + ((product @ features.T @ fitted - 2 * product) * fitted).sum(axis=0)
            left = np.maximum(1 - (features * fitted).sum(axis=0), 1e-3)
        # A stratum says as much as its people (for a rare outcome, its cases) and its clusters allow.
        people = (
            assumed
            * total.sum() ** 2
            / assumed.sum()
            / max(float(self._unit_sizes**-1 @ squares.power(2).sum(axis=1)), 1e-300)
        )
        spread_out: Floats | float = 1.0
        if self._psu_given:
            by_cluster = _sums(self._clusters[0][self._units[1]]) @ squares
            spread_out = 1 - by_cluster.power(2).sum(axis=0) / total**2
        precision = left * np.maximum(spread_out, 0) / (1 / people + 1 / self.freedom) / 2 + 1e-9
        size = np.log(assumed) - np.average(np.log(assumed), weights=precision)
        predictors = np.vstack([cells.main_effects.matrix, 2 * np.clip(size, -4, 4)])
        ratios = np.maximum(actual, 0) / (assumed * left)
        typical = max(float(np.average(ratios, weights=precision)), 1e-9)
        return np.maximum(typical * shrunken(ratios / typical, precision, predictors), 1)

    @property
    def _psu_given(self) -> bool:
        return bool(self.cells.sample.survey and self.cells.sample.survey.psu)

    @cached_property
    def _between_people(self) -> Variance:
        """What the likelihood assumes: that a weight is a number of independent people."""
        weights = self.cells.response.weights.scaled
        by_unit = self._unit_sizes * (1 if weights is None else weights[self._units[1]])
        return Variance(_sums(self._units[0], by_unit**-0.5) @ self._by_row, np.ones(len(by_unit)))

    @cached_property
    def _between_clusters(self) -> Variance:
        """The variance if clusters are drawn with replacement within design strata.

        A lone cluster is compared with the whole sample.
        """
        cluster, design_stratum, sizes = self._clusters
        counts = np.bincount(design_stratum, sizes)
        is_shared = counts > 1.5
        correction = np.where(is_shared, counts / np.maximum(counts - 1, 0.5), 1)
        own = _sums(cluster, np.sqrt(correction[design_stratum] / sizes))
        means = _sums(design_stratum[cluster], np.sqrt(is_shared * correction / counts))
        signs = np.repeat([1.0, -1.0], [len(sizes), len(counts)])
        totals = sparse.vstack([own, means], "csr")
        totals.data /= (1 - self._leverage)[totals.indices]
        return Variance(totals @ self._by_row, signs)

    @cached_property
    def _leverage(self) -> Floats:
        """How far each row's cluster pulls its stratum's estimate toward itself, which a jackknife would undo."""
        sample, scaled, (cluster, _, copies) = self.cells.sample, self.cells.response.weights.scaled, self._clusters
        weights = self.cells.shares * (1 if scaled is None else scaled)
        keys = [(sample.stratum, sample.n_strata), (cluster, len(copies))]
        pairs, example = number_groups(keys) if self._psu_given else self._units  # a person has one stratum
        totals, cluster, stratum = np.bincount(pairs, weights), cluster[example], sample.stratum[example]
        sizes = np.bincount(stratum, totals)
        reliability = (self.fit.theta[0] ** 2 * self.fit.information[0][0, 0])[stratum]
        leverage = reliability * totals / copies[cluster] / sizes[stratum]
        if self._psu_given:
            # The rest of the estimate is the additive fit, which a cluster pulls through all its strata.
            features = self.cells.main_effects.matrix
            pulls = sparse.csr_array((totals, (cluster, stratum))) @ features.T
            responses = np.linalg.solve(features * sizes @ features.T, features)
            additive = sum(pull[cluster] * response[stratum] for pull, response in zip(pulls.T, responses, strict=True))
            leverage += (1 - reliability) * additive
        return np.asarray(np.clip(leverage, 0, MOST_LEVERAGE)[pairs])

    @cached_property
    def _units(self) -> tuple[Ints, Ints]:
        """Each row's person, or else its own number, and one row of each."""
        person, rows = self.cells.sample.person, np.arange(len(self.cells.sample.stratum))
        return number_groups([(person.codes, person.levels)]) if person else (rows, rows)

    @cached_property
    def _unit_sizes(self) -> Floats:
        return self.cells.sample.repeats[self._units[1]]

    @cached_property
    def _clusters(self) -> tuple[Ints, Ints, Floats]:
        """Each row's cluster, and each cluster's design stratum and number of identical copies."""
        survey = self.cells.sample.survey
        assert survey is not None
        cluster, example = number_groups([(survey.psu.codes, survey.psu.levels)]) if survey.psu else self._units
        strata = survey.design_strata.codes[example] if survey.design_strata else np.zeros(len(example), np.intp)
        return cluster, strata, np.ones(len(example)) if survey.psu else self._unit_sizes

    @cached_property
    def _eta(self) -> Floats:
        return self.fit.predictor()

    @property
    def _shape(self) -> Floats:
        return np.asarray(self.fit.solution.effects.dense[0, self.fit.design.of_shape])

    @cached_property
    def _sites(self) -> Sites | None:
        family = self.cells.observations
        return None if isinstance(family, CrossProducts) else Sites.at(family, self._eta, self._shape)

    @cached_property
    def _by_row(self) -> sparse.csr_array:
        cells, solution, strata = self.cells, self.fit.solution, self.cells.layout.terms[0]
        cell = slice(None) if cells.cell is None else cells.cell
        if solution.scores is not None and cells.sample.person:  # averaged over the person's effects
            scores = solution.scores[cell]
        else:
            scores = cells.response.row_scores(cells.layout, self._eta[cell], self._shape) / solution.residual
        own, covariates = strata.width * strata.levels, cells.layout.covariates[:, cell]
        values = np.vstack([*(scores * (1 if z is None else z[cell]) for z in strata.columns), covariates * scores])
        places = np.empty(values.T.shape, np.intp)
        places[:, : strata.width] = strata.codes[cell, None] + np.arange(0, own, strata.levels)
        places[:, strata.width :] = own + np.arange(len(covariates))
        starts = np.arange(0, values.size + 1, len(values))
        return sparse.csr_array((values.T.ravel(), places.ravel(), starts), (len(scores), own + len(covariates)))

    @cached_property
    def _root(self) -> Floats:
        """A root of the coefficients' covariance matrix, were the strata's own effects known."""
        design, observations, theta = self.fit.design, self.cells.observations, self.fit.theta.copy()
        theta[design.triangles[0][0]] = 0
        if isinstance(observations, CrossProducts):
            quadratic, prior = observations.quadratic, 1e-6
        else:  # as in the posterior, a category without events stays finite
            assert self._sites is not None
            quadratic, prior = self._sites.quadratic(design.layout), 0.1
        factor = Factorisation.of(design, quadratic, theta[None], prior * np.eye(design.n_dense - design.n_random))
        place = design.of_coefficients
        return np.asarray(factor.root[0, place, place].T * np.sqrt(self.fit.solution.residual))


def _sums(groups: Ints, factors: Floats | None = None) -> sparse.csr_array:
    """The matrix that totals rows by group, and multiplies each total by its factor."""
    values = np.ones(len(groups)) if factors is None else factors[groups]
    size = int(groups.max()) + 1 if factors is None else len(factors)
    return sparse.csc_array((values, groups, np.arange(len(groups) + 1)), (size, len(groups))).tocsr()
