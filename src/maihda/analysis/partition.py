"""How the variance divides between strata and people, and how much of the strata's part is additive."""

import numpy as np
from scipy import special

from maihda.analysis.averaging import normal_spread
from maihda.analysis.intervals import limits, measure
from maihda.analysis.predictor import Predictor
from maihda.analysis.strata import reliability
from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.model.outcomes import Count
from maihda.model.pair import Pair

NEGLIGIBLE_RELIABILITY = 1e-3


def stratum_variance(draws: Draws) -> Floats:
    return draws.covariances[0][:, 0, 0]


def vpc(model: Model) -> Floats:
    def share(draws: Draws) -> Floats:
        level_one = model.cells.response.level_one(draws, _mean_count(model, draws))
        return np.asarray(stratum_variance(draws) / (stratum_variance(draws) + level_one))

    return reaching(model, 0, measure(model, share))


def outcome_vpc(model: Model) -> Floats:
    """The strata's share of the variance of the outcome itself, for a binary outcome or a count."""
    response = model.cells.response

    def of_counts(draws: Draws) -> Floats:
        assert isinstance(response, Count)
        variance, mean = stratum_variance(draws), _mean_count(model, draws)
        assert mean is not None
        return np.asarray(-np.expm1(-variance) / (1 + response.dispersion(draws) + np.exp(-variance) * (1 / mean - 1)))

    def of_cases(draws: Draws) -> Floats:
        features, sizes = model.effects.matrix, model.cells.sizes
        offsets, weights = normal_spread(stratum_variance(draws))
        eta = draws.coefficients[:, : len(features)] @ (features @ sizes / sizes.sum()) + offsets
        chances = Predictor(model, draws).curve(tuple(range(len(model.cells.covariates))), {})(eta)
        mean = weights @ chances
        return np.asarray(weights @ (chances - mean) ** 2 / (mean * (1 - mean) + 1e-300))

    return reaching(model, 0, measure(model, of_counts if response.has_counts else of_cases))


def median_ratio(model: Model) -> Floats:
    """The median odds or rate ratio between two strata."""
    log_ratio = measure(model, lambda draws: np.sqrt(2 * stratum_variance(draws)) * special.ndtri(0.75))
    return np.exp(reaching(model, 0, log_ratio))


def pcv(pair: Pair) -> Floats:
    """The interval comes from the adjusted model alone: pairing two independent posteriors is twice as wide."""
    null, adjusted, draws = pair.null, pair.adjusted, pair.adjusted.draws
    if reliability(null).mean() < NEGLIGIBLE_RELIABILITY:
        return np.full(3, np.nan)
    estimate = float(1 - stratum_variance(adjusted.point)[0] / stratum_variance(null.point)[0])
    if draws is None or pair.spec.intervals == "conventional":
        return np.array([estimate, np.nan, np.nan])
    features = adjusted.effects.matrix
    coefficients = draws.coefficients[:, : len(features)]
    additive = np.vecdot(coefficients @ np.cov(features), coefficients)
    denoised = np.maximum(additive - draws.noise[:, 0, 0], 0)
    low = limits(denoised / (denoised + stratum_variance(draws)), pair.spec)[0]
    high = 1.0 if adjusted.may_vanish(0) else limits(additive / (additive + stratum_variance(draws)), pair.spec)[1]
    return np.array([estimate, min(low, estimate), max(high, estimate)])


def reaching(model: Model, term: int, interval: Floats) -> Floats:
    """For a quantity that vanishes with a term's variance: the interval reaches zero if that variance may be zero."""
    if model.draws is not None and model.may_vanish(term):
        interval[1] = 0
    return interval


def _mean_count(model: Model, draws: Draws) -> Floats | None:
    """The marginal mean count, exposure included. It is exact at the estimates, and log-linear around them."""
    cells, features = model.cells, model.effects.matrix
    if not cells.response.has_counts:
        return None
    estimate, link = model.point.coefficients[0], cells.response.link
    eta = (estimate[: len(features)] @ features)[cells.stratum] + estimate[len(features) :] @ cells.layout.covariates
    counts = cells.totals(cells.response.base) * link.inverse(eta)
    shares = counts / counts.sum()
    centre = np.concatenate([features @ np.bincount(cells.stratum, shares), cells.layout.covariates @ shares])
    moved = (draws.coefficients - estimate) @ centre + stratum_variance(draws) / 2
    return np.asarray(counts.sum() / cells.sizes.sum() * link.inverse(moved))
