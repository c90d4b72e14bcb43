"""Whether a Gaussian outcome is more spread out in some strata than in others, and by how much."""

from typing import NamedTuple

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints

FEWEST = 5  # people in a stratum that is tested on its own
CLEAR = 0.01  # the p-value below which intervals allow for the spread
RIDGE = 4.0  # the precision of the prior on each feature's effect on the log variance
STEPS, LONGEST_STEP = 20, 0.5  # of the gamma regression's scoring
TYPICAL_SPREAD = 0.05  # a guess at the ratios' variance around the regression, used only to weight its own estimate
LOWEST_RATIO = 0.01


class ResidualSpread(NamedTuple):
    p_value: float
    ratios: Floats  # each stratum's residual variance over the average, shrunken


def spread(residuals: Floats, stratum: Ints, weights: Floats | None, features: Floats) -> ResidualSpread:
    """Test and estimate the spread of the rows' residuals.

    The (columns, strata) `features` are the main effects, which lend small strata the spread of those like them.
    """

    def totals(values: Floats) -> Floats:
        return np.bincount(stratum, values if weights is None else values * weights)

    sizes = np.bincount(stratum, weights).astype(float)
    residuals = residuals - (totals(residuals) / sizes)[stratum]
    freedom, squares = np.maximum(sizes - 1, 0), totals(residuals**2)

    # Levene's test, with the variance that centring on the mean gives a skewed outcome.
    deviations = totals(np.abs(residuals)) / np.sqrt(np.maximum(sizes * freedom, 1))
    mean, variance = freedom @ deviations / freedom.sum(), squares.sum() / freedom.sum()
    tilt = -totals(np.sign(residuals)).sum() / sizes.sum()
    noise = variance * (1 + tilt**2) - mean**2 + 2 * tilt * totals(residuals * np.abs(residuals)).sum() / freedom.sum()
    excess, large = (deviations - mean) / np.sqrt(max(noise, 0.05 * variance)), sizes >= FEWEST
    scores = features @ (freedom * excess)
    by_dimension = scores @ np.linalg.pinv(features * freedom @ features.T, hermitian=True) @ scores
    tests = [(len(features) - 1, by_dimension), (large.sum() - 1, freedom[large] @ excess[large] ** 2)]
    p_value = min(1.0, 2 * min(float(special.chdtrc(df, statistic)) for df, statistic in tests if df > 0))

    observed = squares / np.maximum(freedom, 1) / variance
    fourth = totals((residuals**2 / variance) ** 2)
    ratios = np.ones(len(sizes))
    for _ in range(2):  # heavy tails make a variance less certain, and unequal spread looks like heavy tails
        kurtosis = (fourth / ratios**2).sum() * sizes.sum() / (squares / variance / ratios).sum() ** 2
        ratios = shrunken(observed, freedom / max(kurtosis - 1, 1.0), features)
    return ResidualSpread(p_value, ratios * freedom.sum() / (freedom @ ratios))


def shrunken(observed: Floats, precision: Floats, features: Floats) -> Floats:
    """A gamma regression on the features, and each stratum's own departure shrunk toward it (Smyth 2004)."""
    ridge, coefficients = np.diag([1e-6, *[RIDGE] * (len(features) - 1)]), np.zeros(len(features))
    inverse = np.linalg.inv(features * precision @ features.T + ridge)
    for _ in range(STEPS):
        relative = observed / np.exp(coefficients @ features)
        step = inverse @ (features @ (precision * (relative - 1)) - ridge @ coefficients)
        coefficients += np.clip(step, -LONGEST_STEP, LONGEST_STEP)
    fitted = np.exp(coefficients @ features)
    relative, weights = observed / fitted, precision / (1 + TYPICAL_SPREAD * precision) ** 2
    between = max(weights @ (precision * (relative - 1) ** 2 - 1) / (weights @ (precision + 1)), 0)
    own = (1 + between * precision * relative) / (1 + between * precision)
    return np.asarray(np.maximum(fitted * own, LOWEST_RATIO))
