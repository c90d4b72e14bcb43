"""From a quantity's draws to its estimate and interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.spec import Spec


class Interval(NamedTuple):
    """Each part is None where it is undefined or was not asked for."""

    estimate: float | None
    conf_low: float | None = None
    conf_high: float | None = None

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        return cls(*(None if math.isnan(value) else value for value in values.tolist()))


def quantiles(draws: Floats, shares: tuple[float, ...]) -> Floats:
    """Along the last axis. Sorting is several times faster than np.quantile's partitions."""
    ordered, position = np.sort(draws), np.array(shares) * (draws.shape[-1] - 1)
    below, above = ordered[..., np.floor(position).astype(int)], ordered[..., np.ceil(position).astype(int)]
    return np.moveaxis(below + (above - below) * (position % 1), -1, 0)


def limits(draws: Floats, spec: Spec) -> Floats:
    return quantiles(draws, ((1 - spec.level) / 2, (1 + spec.level) / 2))


def summarise(point: Floats, draws: Floats | None, spec: Spec) -> Floats:
    """(3, ...): the estimate and its limits, from values whose last axis is the draws. The limits hold the estimate."""
    estimate = point[..., 0]
    if draws is None:
        return np.stack([estimate, estimate + np.nan, estimate + np.nan])
    low, high = limits(draws, spec)
    return np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])


def measure(model: Model, quantity: Callable[[Draws], Floats], most: int | None = None) -> Floats:
    """A costly quantity may use only the first `most` draws."""
    draws = model.draws
    return summarise(quantity(model.point), draws and quantity(draws.take(slice(most))), model.spec)
