"""The best Gaussian stand-in for a non-Gaussian likelihood, and what it leaves out."""

from dataclasses import replace

import numpy as np

from maihda.arrays import Floats, binned, number_groups, number_values
from maihda.engine.design import Design
from maihda.engine.families import Family
from maihda.engine.layout import Layout, Linear, Quadratic, Term
from maihda.engine.sensitivity import sensitivity
from maihda.engine.sites import Sites, bounded
from maihda.engine.solver import Factorisation, SolvedEffects
from maihda.inference.prior_densities import Priors
from maihda.inference.surrogate import Surrogate

MERGE_ABOVE = 2000  # cells
MERGED_WIDTH = 0.5  # of the predictor, and twice that of a standardised slope column
OWN_VARIANCE = 0.02  # a cell whose covariates move its predictor by more than this is never merged


class Approximation:
    def __init__(self, design: Design, family: Family, priors: Priors, theta: Floats, shape: Floats) -> None:
        """Starts at the joint posterior mode for this theta."""
        self.design, self.priors, self.family, self.layout = design, priors, family, design.layout
        self.extra: tuple[Quadratic, Linear] | None = None
        intercept, crude = family.start()
        eta, shape = np.full(len(family.y), intercept), np.maximum(shape, crude - 2) if family.orthogonal else crude
        for _ in range(50):
            self.sites = self._expand(family, eta, shape)
            factor, effects, mode = self._solve(theta)
            step = mode - eta
            if np.abs(step).max() < 0.02:
                break
            eta, shape = eta + bounded(step, self.sites.weight), self._toward(shape, effects)
        if len(eta) > MERGE_ABOVE:
            self._merge(factor, effects)

    def refine(self, theta: Floats, rounds: int = 12) -> None:
        """Expectation propagation, until the predictors move by less than a twentieth of their SD."""
        for done in range(rounds):
            factor, effects, mean = self._solve(theta)
            covariance = sensitivity(factor, self.design.of_shape.start, covariances=True).covariance
            assert covariance is not None
            variance, before = self.layout.variance(covariance), self.sites
            shape = self._toward(before.shape, effects)
            sites, _ = before.propagate(
                self.family, mean, variance, shape, 1.0 if done < 2 else 0.6, self.layout.leaf.power
            )
            self.sites = self._with_shape_prior(sites)
            if done and np.max((mean - before.eta) ** 2 / (variance + 1e-7)) < 0.05**2:
                return

    def surrogate(self) -> Surrogate:
        quadratic, linear = self.sites.quadratic(self.layout), self.sites.linear(self.layout)
        if self.extra is not None:
            quadratic = Quadratic(*map(np.add, quadratic, self.extra[0]))
            linear = Linear(*map(np.add, linear, self.extra[1]))
        return Surrogate(self.design, quadratic, linear, self.priors)

    def remainder(self, eta: Floats, shape: Floats, natural: tuple[Floats, Floats]) -> tuple[Floats, Floats | float]:
        """The true log-likelihood less the sites': for each cell, and the part that belongs to none."""
        sites = self.sites
        stand_in = sites.weight / 2 * eta
        stand_in -= natural[0]
        rest: Floats | float = 0.0
        if shape.size:
            stand_in += shape @ sites.cross
            rest = self.family.normaliser(shape)[0] + self.family.shape_prior(shape)[0]
            rest = rest - np.vecdot(shape, natural[1] - shape @ sites.shape_weight / 2)
        stand_in *= eta
        stand_in += self.family.derivatives(eta, shape, 0)[0]
        return stand_in, rest

    def _solve(self, theta: Floats) -> tuple[Factorisation, SolvedEffects, Floats]:
        factor, mean = self.surrogate().solve(theta[None], np.ones(1))
        effects = factor.colour(mean)
        return factor, effects, self.layout.predictor(effects.terms, effects.dense[:, self.design.of_covariates])[0]

    def _toward(self, shape: Floats, effects: SolvedEffects) -> Floats:
        """No parameter moves by more than one, and thresholds stay in order."""
        step = effects.dense[0, self.design.of_shape] - shape
        room = 1.0 if self.family.orthogonal else np.diff(shape, prepend=0) / 2
        return np.asarray(shape + step / max(1.0, float(np.max(np.abs(np.diff(step, prepend=0)) / room, initial=0))))

    def _expand(self, family: Family, eta: Floats, shape: Floats) -> Sites:
        return self._with_shape_prior(Sites.at(family, eta, shape))

    def _with_shape_prior(self, sites: Sites) -> Sites:
        if not self.family.orthogonal:
            return sites
        _, slope, bend = self.family.shape_prior(sites.shape)
        weight = np.maximum(sites.shape_weight - bend, 0.25)
        return replace(sites, shape_score=sites.shape_score + slope, shape_weight=weight)

    def _merge(self, factor: Factorisation, effects: SolvedEffects) -> None:
        """Merge cells that differ only a little in their covariates, and keep what is lost as an exact quadratic.

        Only the remainder, which is of third order, is then approximate, by about 1% of itself.
        """
        layout, family, place = self.layout, self.family, self.design.of_covariates
        predictor = effects.dense[0, place] @ layout.covariates + (0 if family.offset is None else family.offset)
        keys = [(term.codes, term.levels) for term in layout.terms]
        slopes = {id(column): column for term in layout.terms for column in term.slopes}
        keys += [binned(predictor, MERGED_WIDTH), *(binned(column, MERGED_WIDTH / 2) for column in slopes.values())]
        if not family.averages:
            keys.append(number_values(family.y))
        groups, _ = number_groups(keys)

        def means(values: Floats) -> Floats:
            return np.bincount(groups, family.weight * values) / np.bincount(groups, family.weight)

        apart = np.array([column - means(column)[groups] for column in layout.covariates]).reshape(
            layout.covariates.shape
        )
        root = factor.root[0, :, place]
        alone = np.einsum("cn,cn->n", root.T @ root @ apart, apart) > OWN_VARIANCE
        groups, example = number_groups([(groups, len(groups)), (np.cumsum(alone) * alone, int(alone.sum()) + 1)])
        if len(example) > 0.7 * len(groups):
            return
        merged = {key: means(column) for key, column in slopes.items()}
        terms = [
            Term(
                term.codes[example],
                term.levels,
                tuple(merged[id(z)] for z in term.slopes),
                None if term.power is None else term.power[example],
            )
            for term in layout.terms
        ]
        covariates = np.array([means(column) for column in layout.covariates]).reshape(-1, len(example))
        whole = self.surrogate()
        self.layout = Layout(tuple(terms), covariates, layout.n_shape, layout.chain, layout.children)
        self.family = family.merge(groups)
        self.sites = self._expand(self.family, means(self.sites.eta), self.sites.shape)
        part = self.surrogate()
        self.extra = (
            Quadratic(*map(np.subtract, whole.quadratic, part.quadratic)),
            Linear(*map(np.subtract, whole.linear, part.linear)),
        )
