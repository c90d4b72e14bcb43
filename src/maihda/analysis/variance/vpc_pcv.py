"""How the variance divides between strata and people, and how much of the strata's part is additive.

Each function takes a position (see `model.design.axes`), or where it makes sense a direction.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from maihda.analysis.intervals import holding, limits, variance_measure
from maihda.analysis.strata.averaging import normal_spread
from maihda.analysis.strata.predictor import Predictor
from maihda.analysis.variance.boundary import may_vanish, reaching, reliability
from maihda.arrays import Floats, bounded_exp
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.model.pair import Pair

NEGLIGIBLE_RELIABILITY = 1e-3  # of the null model's strata, below which there is no variance to explain


def variance(model: Model, position: Floats, level: str = "stratum") -> Floats:
    return reaching(
        model, position, variance_measure(model, lambda draws: model.variance(draws, level, position)), level
    )


def share(model: Model, position: Floats, level: str = "stratum") -> Floats:
    """A level's share of the total variance. The strata's is the VPC."""
    interval = variance_measure(model, lambda draws: share_of(model, draws, position, level))
    return interval if level == "residual" else reaching(model, position, interval, level)


def share_of(model: Model, draws: Draws, position: Floats, level: str = "stratum") -> Floats:
    variation = _Variation(model, draws, position)
    residual = model.cells.response.level_one(variation)
    if level == "residual":  # which is infinite in a draw whose mean count vanishes
        return np.asarray(1 / (1 + variation.total() / residual))
    return np.asarray(model.variance(draws, level, position) / (variation.total() + residual))


def trajectory_vpc(model: Model, position: Floats) -> Floats:
    """The strata's share without the occasions' variance (Bell, Evans, Holman and Leckie 2024, equation 5)."""
    interval = variance_measure(
        model, lambda draws: model.variance(draws, "stratum", position) / _Variation(model, draws, position).total()
    )
    return interval if np.isnan(interval[0]) else reaching(model, position, interval)


def outcome_vpc(model: Model, position: Floats) -> Floats:
    """The strata's share of the variance of the outcome itself, for a binary outcome or a count."""
    response = model.cells.response
    interval = variance_measure(
        model, lambda draws: response.outcome_share(_Variation(model, draws, position)), response.outcome_share_draws
    )
    return reaching(model, position, interval)


def median_ratio(model: Model, position: Floats) -> Floats:
    """The median odds or rate ratio between two strata."""
    return bounded_exp(np.sqrt(2 * variance(model, position)) * special.ndtri(0.75))


def pcv(pair: Pair, position: Floats) -> Floats:
    """The proportional change in variance: the share of the null model's stratum variance that the adjusted lacks."""
    if reliability(pair.null, position).mean() < NEGLIGIBLE_RELIABILITY:
        return np.full(3, np.nan)
    before, after = (np.median(model.variance(model.central, "stratum", position)) for model in pair.models)
    return holding(1 - after / before, *_pcv_limits(pair, position))


def _pcv_limits(pair: Pair, position: Floats) -> Floats:
    """They come from the adjusted model alone if they can: pairing two independent posteriors is twice as wide."""
    model = pair.adjusted
    if paired := model.source.paired_draws(pair.null, model):
        before, after = (model.variance(draws, "stratum", position) for draws in paired)
        return limits(1 - after[before > 0] / before[before > 0], pair.spec) if before.any() else np.full(2, np.nan)
    if not model.source.is_joint or (draws := model.draws) is None:
        return np.full(2, np.nan)
    coefficients, z = model.effects_at(draws.coefficients, position), position[pair.cells.axes.of_stratum]
    additive = np.vecdot(coefficients @ np.cov(model.effects.matrix), coefficients)
    left = model.variance(draws, "stratum", position)
    # The coefficients' noise inflates a draw twice: once in their estimate, and again in the draw around it.
    denoised = np.maximum(additive - 2 * draws.noise @ z @ z, 0)
    low = limits(denoised / (denoised + left), pair.spec)[0]
    high = 1.0 if may_vanish(model, position) else limits(additive / (additive + left), pair.spec)[1]
    return np.array([low, high])


class _Variation(NamedTuple):
    """What a family may need to know of the levels above the individual, computed only if it asks."""

    model: Model
    draws: Draws
    position: Floats

    def other(self) -> Floats:
        return np.asarray(self.model.other_variance(self.draws, self.position))

    def total(self) -> Floats:
        return np.asarray(self.model.variance(self.draws, "stratum", self.position) + self.other())

    def stratum_means(self) -> tuple[Floats, Floats]:
        model, draws, position = self
        sizes = model.cells.represented
        offsets, weights = normal_spread(model.variance(draws, "stratum", position))
        eta = model.effects_at(draws.coefficients, position) @ (model.effects.matrix @ sizes / sizes.sum()) + offsets
        return Predictor(model, draws).curve(tuple(range(len(model.cells.covariates))), {}, position)(eta), weights

    def mean_count(self) -> Floats:
        """It is exact at the estimates, and log-linear around them."""
        model, draws, position = self
        cells, features, link = model.cells, model.effects.matrix, model.cells.response.link
        estimate = model.point.coefficients
        columns = cells.layout.covariates[: len(cells.layout.covariates) - len(cells.axes.of_fixed)]
        place = slice(model.n_features, model.n_features + len(columns))
        eta = (model.effects_at(estimate, position)[0] @ features)[cells.stratum] + estimate[0, place] @ columns
        counts = cells.totals(cells.response.base) * link.inverse(eta)
        shares, change = counts / counts.sum(), draws.coefficients - estimate
        moved = model.effects_at(change, position) @ (features @ np.bincount(cells.stratum, shares))
        moved += change[:, place] @ (columns @ shares)
        return np.asarray(counts.sum() / cells.n_observations * link.inverse(moved + self.total() / 2))
