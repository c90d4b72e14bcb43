"""Priors, on the engine's scales: a standardised outcome and covariates, and orthonormal contrasts."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from maihda.arrays import Floats


class SdPrior(Protocol):
    def log_density(self, sd: Floats) -> Floats:
        """Up to a constant."""


@dataclass(frozen=True)
class HalfT:
    freedom: float = 3.0
    scale: float = 1.0

    def log_density(self, sd: Floats) -> Floats:
        return -(self.freedom + 1) / 2 * np.log1p((sd / self.scale) ** 2 / self.freedom)


@dataclass(frozen=True)
class Priors:
    """The coefficients' log prior density is pull'β − β'precision β / 2."""

    precision: Floats
    pull: Floats
    sds: dict[tuple[int, int], SdPrior] = field(default_factory=dict)  # by term and column
    residual: SdPrior = field(default_factory=HalfT)

    def sd(self, term: int, column: int) -> SdPrior:
        return self.sds.get((term, column), HalfT())


def fitting_sd(estimates: Floats, covariance: Floats) -> float:
    """1, unless a 5% test finds the estimates too large for N(0, 1); then the SD under which they are likeliest."""
    noise, directions = np.linalg.eigh(covariance)
    sds = np.geomspace(1, 1000, 140)
    total = sds[:, None] ** 2 + np.abs(noise)
    deviance = (np.log(total) + (estimates @ directions) ** 2 / total).sum(axis=1)
    return float(sds[deviance.argmin()]) if deviance[0] - deviance.min() > 2.71 else 1.0
