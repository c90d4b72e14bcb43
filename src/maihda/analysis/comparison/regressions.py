"""Single-level regressions with chosen interactions. Contexts stay as random terms."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import special

from maihda.analysis.comparison.inputs import Column, Inputs, values_of
from maihda.analysis.strata.averaging import Curve, normal_spread
from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.sample import Factor
from maihda.engine import families
from maihda.engine.design import Design
from maihda.engine.estimate import Fit, Observations, regress
from maihda.engine.gaussian import CrossProducts
from maihda.engine.layout import Layout, Term
from maihda.engine.links import LINKS, Latent, Link
from maihda.engine.solver import Whitened
from maihda.errors import MaihdaError
from maihda.model.design.dimension_terms import independent_columns

MAX_COLUMNS = 1000
MAX_VALUES = 200_000_000  # columns × cells
Terms = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class RegressionCoding:
    """Reference-category coding, with numbers centred and scaled."""

    columns: list[Column]
    terms: Terms

    @cached_property
    def scales(self) -> list[tuple[float, float]]:
        return [
            (0, 1) if isinstance(c, Factor) else (float(c.values.mean()), float(c.values.std())) for c in self.columns
        ]

    @cached_property
    def _parts(self) -> list[tuple[tuple[int, int], ...]]:
        """Each coefficient's (column, category) factors."""
        levels = [
            [code for code in range(len(c.labels)) if code != c.reference] if isinstance(c, Factor) else [0]
            for c in self.columns
        ]
        if (size := 1 + sum(math.prod(len(levels[index]) for index in term) for term in self.terms)) > MAX_COLUMNS:
            raise MaihdaError(f"It needs {size:,} coefficients, and the limit is {MAX_COLUMNS:,}.")
        return [
            tuple(zip(term, codes, strict=True))
            for term in ((), *self.terms)
            for codes in product(*(levels[index] for index in term))
        ]

    @property
    def names(self) -> list[str]:
        def name(index: int, code: int) -> str:
            column = self.columns[index]
            return f"{column.name}={column.labels[code]}" if isinstance(column, Factor) else column.name

        return [":".join(name(*factor) for factor in parts) or "intercept" for parts in self._parts]

    @property
    def units(self) -> Floats:
        return np.array([math.prod(self.scales[index][1] for index, _ in parts) for parts in self._parts])

    def matrix(self, values: list[Ints | Floats]) -> Floats:
        if len(self._parts) * len(values[0]) > MAX_VALUES:
            raise MaihdaError(
                f"It needs {len(self._parts):,} coefficients for {len(values[0]):,} distinct rows, which is too many."
            )
        standard = [(each - centre) / sd for each, (centre, sd) in zip(values, self.scales, strict=True)]
        matrix = np.ones((len(self._parts), len(values[0])))
        for row, parts in zip(matrix, self._parts, strict=True):
            for index, code in parts:
                row *= values[index] == code if isinstance(self.columns[index], Factor) else standard[index]
        return matrix


@dataclass(frozen=True)
class Regression:
    coding: RegressionCoding
    kept: list[int]  # the coefficients that the data determine
    link: Link
    coefficients: Floats
    covariance: Floats
    context_variance: float
    converged: bool

    def predict(self, values: list[Ints | Floats]) -> Floats:
        return self._mean(self.coefficients @ self.coding.matrix(values)[self.kept])

    def strata(self, inputs: Inputs, level: float) -> Floats:
        """(3, strata): each one's mean, with the delta method's interval on the link scale."""
        matrix = self.coding.matrix(inputs.grid)[self.kept]
        eta = self.coefficients @ matrix
        mean, higher = (inputs.by_stratum(self._mean(eta + step)) for step in (0, 1e-4))
        slope = np.maximum(self._mean(eta + 1e-4) - self._mean(eta), 1e-300)
        gradient = (inputs.by_stratum(matrix * slope) / inputs.by_stratum(slope)).T
        error = (
            np.sqrt(np.maximum(np.vecdot(gradient @ self.covariance, gradient), 0))
            * (self.link(higher) - self.link(mean))
            / 1e-4
        )
        half = special.ndtri((1 + level) / 2) * error
        return np.array([mean, *(self.link.inverse(self.link(mean) + sign * half) for sign in (-1, 1))])

    def _mean(self, eta: Floats) -> Floats:
        spreads = [normal_spread(np.array([self.context_variance]))] if self.context_variance else []
        return Curve(self.link, spreads)(eta[:, None])[:, 0]


def regression(inputs: Inputs, terms: Terms, link: str) -> Regression:
    """Fit a single-level model. A binary outcome with the log link gets Zou's (2004) modified Poisson."""
    sample, people = inputs.sample, inputs.people
    coding = RegressionCoding(
        inputs.columns, (*terms, *((index,) for index in range(len(sample.dimensions), len(inputs.columns))))
    )
    keys = [(c.codes, len(c.labels)) if isinstance(c, Factor) else number_values(c.values) for c in inputs.columns]
    cell, example = number_groups(keys + [(context.codes, context.levels) for context in sample.contexts])
    matrix, sizes = coding.matrix([values_of(column)[example] for column in inputs.columns]), np.bincount(cell, people)
    kept = independent_columns(matrix @ matrix.T)
    contexts = [Term(context.codes[example].astype(np.intp), context.levels) for context in sample.contexts]
    layout = Layout.of([Term(np.zeros(len(example), np.intp), 1), *contexts], matrix[kept[1:]], 0)
    y = sample.outcome.values / sample.outcome.size
    means, centre, unit, chosen = np.bincount(cell, people * y) / sizes, 0.0, 1.0, LINKS[link]
    observations: Observations
    if link == "identity":
        centre = float(np.average(y, weights=people))
        unit = float(np.sqrt(np.average((y - centre) ** 2, weights=people)))
        linear = layout.linear(sizes * (means - centre) / unit)
        observations = CrossProducts(layout.quadratic(sizes), linear, people.sum(), people.sum())
    else:
        observations = (
            families.Binomial(chosen, means, sizes)
            if isinstance(chosen, Latent)
            else families.Poisson(chosen, means, sizes)
        )
    fit = regress(Design(layout, np.ones((1, 1, 1))), observations)
    (effects, residual, _), place = fit.solution, fit.design.of_coefficients
    root = fit.optimum.point.state.factor.root[0, :, place]
    covariance = root.T @ root * residual * unit**2
    if link == "log":
        covariance += _robustness(fit, root, means, sizes)
    coefficients = effects.dense[0, place] * unit + centre * np.eye(len(kept))[0]
    variance = float(fit.theta @ fit.theta * residual * unit**2)
    return Regression(coding, kept, chosen, coefficients, covariance, variance, fit.optimum.converged)


def _robustness(fit: Fit, root: Floats, means: Floats, sizes: Floats) -> Floats:
    """What the sandwich estimator adds to the model's covariance, for people whose outcomes are 0 or 1."""
    design, factor, effects = fit.design, fit.optimum.point.state.factor, fit.solution.effects
    risk = np.exp(design.layout.predictor(effects.terms, effects.dense[:, design.of_covariates])[0])
    moved = factor.colour(Whitened([np.zeros((1, 1, 1, 1))] * len(design.layout.chain), root.T))
    influence = design.layout.predictor(moved.terms, moved.dense[:, design.of_covariates])
    return np.asarray(influence * (sizes * (means * (1 - 2 * risk) + risk**2 - risk)) @ influence.T)
