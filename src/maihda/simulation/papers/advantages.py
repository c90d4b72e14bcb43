"""The design behind the closed forms of Leckie, Bell, Merlo, Subramanian and Evans: the adjusted model is true."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import polars as pl
from scipy import special

from maihda.arrays import Ints
from maihda.errors import MaihdaError
from maihda.simulation.accuracy import single, unequal_sizes
from maihda.simulation.study_design import Replicate


@dataclass(frozen=True)
class Advantages:
    """A Gaussian outcome of variance 1. Each study draws its interactions anew, and which strata are the small ones.

    `categories` counts each dimension's; the default is the paper's 40 strata. `cv` is the coefficient of variation of
    the strata's sizes.
    """

    rows: int = 400
    vpc: float = 0.15
    pcv: float = 0.9
    cv: float = 0.0
    categories: Sequence[int] = (2, 2, 2, 5)

    def __post_init__(self) -> None:
        for name in ("vpc", "pcv", "cv"):
            single(name, getattr(self, name))
        counts = tuple(self.categories) if isinstance(self.categories, Sequence) else ()
        if len(counts) < 2 or not all(isinstance(count, Integral) and count >= 2 for count in counts):
            raise MaihdaError(
                f"`categories` must be two or more counts of 2 or more, such as [2, 3, 4], not {self.categories!r}."
            )
        object.__setattr__(self, "categories", counts)
        if not isinstance(self.rows, Integral) or self.rows <= math.prod(counts):
            raise MaihdaError(f"`rows` must be a whole number above the {math.prod(counts)} strata, not {self.rows!r}.")

    def sizes(self) -> Ints:
        """Evenly spaced quantiles of the distribution that `accuracy` assumes, in whole people that sum to `rows`."""
        count = math.prod(self.categories)
        extra = unequal_sizes(self.rows / count, self.cv, special.ndtri((np.arange(count) + 0.5) / count)) - 1
        ends = np.rint(np.cumsum(extra) / extra.sum() * (self.rows - count)).astype(np.int64)
        return np.asarray(1 + np.diff(ends, prepend=0))

    def simulate(self, rng: np.random.Generator) -> Replicate:
        codes = np.indices(self.categories).reshape(len(self.categories), -1).T
        additive = ((codes - codes.mean(axis=0)) / codes.std(axis=0)).sum(axis=1)
        truth = additive * math.sqrt(self.vpc * self.pcv / additive.var(ddof=1))
        truth += rng.normal(0, math.sqrt(self.vpc * (1 - self.pcv)), len(codes))
        strata = pl.DataFrame(codes + 1, [f"x{index + 1}" for index in range(codes.shape[1])], orient="row")
        stratum = np.repeat(np.arange(len(codes)), rng.permutation(self.sizes()))
        return Replicate(
            strata[stratum].with_columns(y=rng.normal(truth[stratum], math.sqrt(1 - self.vpc))),
            {"outcome": "y", "strata": strata.columns},
            strata.with_columns(truth=truth, interacts=bool(self.vpc > 0 and self.pcv < 1)),
        )
