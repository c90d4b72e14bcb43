"""How well the data pin down a variance: its reliability, and whether it could be zero."""

from functools import cache

import numpy as np
from scipy import special

from maihda.arrays import Floats
from maihda.model.model import Model


def reliability(model: Model, position: Floats, level: str = "stratum") -> Floats:
    """For each of a level's groups, the share of the level's variance that the group's own data recover."""
    term, z = list(model.cells.levels).index(level), position[model.cells.levels[level]]
    root = model.design.roots(model.fit.theta[None])[term][0]
    along = root @ (root.T @ z)
    recovered = along @ np.tensordot(along, model.fit.information[term], 1)
    weights = model.copies[0].design.layout.terms[term].weights
    return np.asarray(np.clip(recovered / (1 if weights is None else weights) / (along @ z + 1e-300), 0, 1 - 1e-15))


def may_vanish(model: Model, position: Floats, level: str = "stratum") -> bool:
    """Whether a variance's interval must reach zero, because a likelihood-ratio test does not reject zero."""
    return model.source.tests_zero and may_be_zero(model, position, level)


def may_be_zero(model: Model, position: Floats, level: str = "stratum") -> bool:
    term, z = list(model.cells.levels).index(level), position[model.cells.levels[level]]
    critical, shares = critical_value(len(z), model.spec.level), reliability(model, position, level)
    # The statistic as it would be for independent groups settles the clear cases without a refit.
    free = 1 - len(model.effects.matrix) / len(shares) if term == 0 else 1
    rough = float(np.sum(shares / (1 - shares) + np.log1p(-shares)))
    return (rough * free < 10 * critical or len(model.copies) > 1) and model.fit.gain_from(term, z) < critical


def reaching(model: Model, position: Floats, interval: Floats, level: str = "stratum") -> Floats:
    """The interval of a quantity that vanishes with a variance, reaching zero if that variance may vanish."""
    if may_vanish(model, position, level):
        interval[1] = 0
    return interval


def p_value(statistic: Floats | float, fewer: int, more: int) -> Floats:
    """The p-value under an even mixture of two χ² distributions, which a test on the boundary follows."""
    statistic = np.maximum(statistic, 0)
    return np.asarray((special.chdtrc(more, statistic) + (special.chdtrc(fewer, statistic) if fewer else 0)) / 2)


@cache
def critical_value(width: int, level: float) -> float:
    """The critical value for testing one variance of a covariance matrix this wide, with its covariances."""
    grid = np.linspace(60, 0, 6001)
    return float(np.interp(1 - level, p_value(grid, width - 1, width), grid))


def on_boundary(model: Model) -> list[str]:
    blocks = zip(model.cells.levels, model.fit.ranks, model.design.widths, strict=False)
    return [level for level, rank, width in blocks if rank < width]
