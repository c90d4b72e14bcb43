"""Imputed copies of a sample, each fitted alone and then pooled, so that every table can treat them as one model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maihda.arrays import Floats
from maihda.data.sample import Factor, Sample
from maihda.engine.estimate import Fit
from maihda.errors import MaihdaError
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.model.priors.defaults import Prior
from maihda.model.uncertainty.unequal_spread import ResidualSpread

ABSENT = 1e-9  # the frequency of a row that only keeps its stratum's place in a copy that has nobody there
FEWEST_DRAWS = 100  # from one copy


def stacked(sample: Sample) -> Sample:
    """All copies together, counting as one."""
    assert sample.copy is not None
    return replace(sample, frequency=sample.repeats / sample.copy.levels)


def separate(sample: Sample) -> list[Sample]:
    """Each copy, with every stratum that any copy has."""
    assert sample.copy is not None
    _refuse_uneven(sample)
    example, copies = np.empty(sample.n_strata, np.intp), []
    example[sample.stratum] = np.arange(len(sample.stratum))
    for rows in np.split(np.argsort(sample.copy.codes, kind="stable"), np.cumsum(np.bincount(sample.copy.codes))[:-1]):
        borrowed = example[np.bincount(sample.stratum[rows], minlength=sample.n_strata) == 0]
        copy = replace(sample, copy=None).take(np.concatenate([rows, borrowed]))
        if len(borrowed):
            own = sample.repeats[rows]
            copy = replace(copy, frequency=np.concatenate([own, np.full(len(borrowed), ABSENT)]))
        copies.append(copy)
    return copies


def _refuse_uneven(sample: Sample) -> None:
    copy, outcome = sample.copy, sample.outcome
    assert copy is not None
    factors = [replace(dimension, codes=dimension.codes[sample.stratum]) for dimension in sample.dimensions]
    factors += [column for column in (*sample.covariates, *sample.slopes) if isinstance(column, Factor)]
    if outcome.labels:
        factors.append(Factor(outcome.name, outcome.labels, outcome.values.astype(np.intp)))
    for factor in factors:
        seen = np.zeros((len(factor.labels), copy.levels), bool)
        seen[factor.codes, copy.codes] = True
        if not seen.all():
            raise MaihdaError(
                f"The category {factor.labels[int(seen.all(axis=1).argmin())]!r} of {factor.name!r} occurs in only "
                "some of the imputed copies, so they cannot be pooled. Merge it with another, with `recode`.",
                keyword="recode",
                column=factor.name,
            )


def pooled_statistic(statistics: Floats, parameters: int = 1) -> float:
    """One likelihood-ratio statistic from each copy's, by the D2 rule of Li, Meng, Raghunathan and Rubin (1991)."""
    count, statistics = len(statistics), np.maximum(statistics, 0)
    if count == 1 or np.isinf(statistics).any():
        return float(statistics.mean())
    lost = (1 + 1 / count) * np.sqrt(statistics).var(ddof=1)
    return max(float((statistics.mean() - parameters * lost * (count + 1) / (count - 1)) / (1 + lost)), 0.0)


@dataclass(frozen=True)
class Fits(Fit):
    """The copies' fits, as far as they can stand for one."""

    fits: tuple[Fit, ...]

    @classmethod
    def of(cls, fits: list[Fit]) -> "Fits":
        worst = min(fits, key=lambda fit: fit.optimum.converged)
        return cls(worst.likelihood, worst.optimum, tuple(fits))

    @cached_property
    def theta(self) -> Floats:
        """The variance parameters that give the mean of the copies' covariance matrices."""
        roots = self.design.roots(np.array([fit.theta for fit in self.fits]) / np.sqrt(len(self.fits)))
        return self.design.theta([np.linalg.qr(np.concatenate(root.mT))[1].T for root in roots])

    @cached_property
    def information(self) -> list[Floats]:
        """The strata's is averaged; the other terms' levels need not be the same in each copy."""
        return [np.mean([fit.information[0] for fit in self.fits], axis=0), *self.fits[0].information[1:]]

    def gain_from(self, term: int, direction: Floats) -> float:
        return pooled_statistic(np.array([fit.gain_from(term, direction) for fit in self.fits]), len(direction))

    def evidence(self, term: int) -> float:
        return pooled_statistic(np.array([fit.evidence(term) for fit in self.fits]))


@dataclass(frozen=True, eq=False)
class Imputed(Model):
    """Its cells are those of all copies stacked."""

    mle: Fits

    @cached_property
    def copies(self) -> tuple[Model, ...]:
        count = len(self.mle.fits)
        draws = self.spec.draws and max(-(-self.n_draws // count), FEWEST_DRAWS)
        specs = (replace(self.spec, draws=draws, seed=self.spec.seed * count + index) for index in range(count))
        return tuple(
            Model(cells, self.effects, self.name, spec, self.restricted, mle, self.pooled, {}, self.alternative)
            for cells, spec, mle in zip(self.cells.copies, specs, self.mle.fits, strict=True)
        )

    @cached_property
    def fit(self) -> Fit:
        return Fits.of([copy.fit for copy in self.copies])

    @cached_property
    def point(self) -> Draws:
        return Draws.joined([copy.point for copy in self.copies]).mean()

    @cached_property
    def spread(self) -> ResidualSpread | None:
        spreads = [each for copy in self.copies if (each := copy.spread)]
        p_values, ratios = zip(*spreads, strict=True) if spreads else ((), ())
        return ResidualSpread(float(np.median(p_values)), np.mean(ratios, axis=0)) if spreads else None

    @cached_property
    def smearing(self) -> float:
        return float(np.mean([copy.smearing for copy in self.copies]))

    @cached_property
    def prior(self) -> Prior:
        return self.copies[0].prior

    @cached_property
    def log_likelihood(self) -> float:
        return float(np.mean([copy.log_likelihood for copy in self.copies]))
