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
