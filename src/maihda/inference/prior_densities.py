"""Priors, on the engine's scales: a standardised outcome and covariates, and orthonormal contrasts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from maihda.arrays import Floats

SD_DENSITIES: dict[str, Callable[..., Floats]] = {  # the log density of an SD, up to a constant
    "half_t": lambda sd, df, scale: -(df + 1) / 2 * np.log1p((sd / scale) ** 2 / df),
    "half_normal": lambda sd, scale: -((sd / scale) ** 2) / 2,
    "half_cauchy": lambda sd, scale: -np.log1p((sd / scale) ** 2),
    "exponential": lambda sd, rate: -rate * sd,
    "gamma": lambda sd, shape, rate: (shape - 1) * np.log(sd) - rate * sd,
    "lognormal": lambda sd, meanlog, sdlog: -(((np.log(sd) - meanlog) / sdlog) ** 2) / 2 - np.log(sd),
    "inverse_gamma": lambda sd, shape, scale: -(2 * shape + 1) * np.log(sd) - scale / sd**2,  # on the variance
}


@dataclass(frozen=True)
class SdPrior:
    family: str = "half_t"
    parameters: tuple[float, ...] = (3.0, 1.0)
    unit: float = 1.0  # of the engine's SD, in the units of the parameters

    def log_density(self, sd: Floats) -> Floats:
        return SD_DENSITIES[self.family](sd * self.unit, *self.parameters)


@dataclass(frozen=True)
class Priors:
    """The coefficients' log prior density is pull'β − β'precision β / 2."""

    precision: Floats
    pull: Floats
    sds: dict[tuple[int, int], SdPrior] = field(default_factory=dict)  # by term and column
    other_sds: SdPrior = field(default_factory=SdPrior)
    residual: SdPrior = field(default_factory=SdPrior)

    is_informed: bool = False

    def sd(self, term: int, column: int) -> SdPrior:
        return self.sds.get((term, column), self.other_sds)

    def informed(self, rows: Floats, means: Floats, sds: Floats) -> Self:
        """Independent normal priors for rows × β. Given those, everything else keeps its prior."""
        precision, pull = self.precision, self.pull
        if precision.any():
            centre = np.linalg.solve(precision, pull)
            precision = precision - rows.T @ np.linalg.solve(rows @ np.linalg.solve(precision, rows.T), rows)
            pull = precision @ centre
        return replace(self, precision=precision + rows.T / sds**2 @ rows, pull=pull + rows.T @ (means / sds**2))


def fitting_sd(estimates: Floats, covariance: Floats) -> float:
    """1, unless a 5% test finds the estimates too large for N(0, 1); then the SD under which they are likeliest."""
    noise, directions = np.linalg.eigh(covariance)
    sds = np.geomspace(1, 1000, 140)
    total = sds[:, None] ** 2 + np.abs(noise)
    deviance = (np.log(total) + (estimates @ directions) ** 2 / total).sum(axis=1)
    return float(sds[deviance.argmin()]) if deviance[0] - deviance.min() > 2.71 else 1.0
