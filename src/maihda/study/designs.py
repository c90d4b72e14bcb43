"""Designs: recipes for a simulated study whose true stratum means are known."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Replicate:
    """One simulated study."""

    table: pl.DataFrame
    keywords: dict[str, Any]  # of `maihda.fit`
    truth: pl.DataFrame  # the dimensions, `truth` (the mean outcome) and `interacts` (it departs from additivity)
    interactions: tuple[tuple[str, ...], ...] = ()  # for the "regression" method


@runtime_checkable
class Design(Protocol):
    """A frozen, picklable dataclass. Its repr identifies it in a checkpoint, so it must show every setting."""

    def simulate(self, rng: np.random.Generator) -> Replicate: ...
