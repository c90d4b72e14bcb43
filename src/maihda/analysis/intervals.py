"""From a quantity's draws to its estimate and interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.spec import Spec

Centre = Callable[..., Floats]


class Interval(NamedTuple):
    """Each part is None where it is undefined or was not asked for."""

    estimate: float | None
    conf_low: float | None = None
    conf_high: float | None = None

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        return cls(*(None if math.isnan(value) else value for value in values.tolist()))


def limits(draws: Floats, spec: Spec) -> Floats:
    """Quantiles along the last axis. NumPy vectorises a partition at one place, but not np.quantile's at several."""
    count = draws.shape[-1]
    outside, part = divmod((1 - spec.level) / 2 * (count - 1), 1)
    first, last = min(int(outside) + 1, count - 1), max(count - 2 - int(outside), 0)
    ordered = np.partition(draws, first)
    low = ordered[..., : max(first, 1)].max(axis=-1) * (1 - part) + ordered[..., first] * part
    ordered.partition(last)
    high = ordered[..., min(last + 1, count - 1) :].min(axis=-1) * (1 - part) + ordered[..., last] * part
    return np.stack([low, high])


def holding(estimate: Floats | float, low: Floats | float, high: Floats | float) -> Floats:
    """An estimate and its limits (3, ...), which are stretched to hold it. Unknown limits are NaN."""
    return np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])


def summarise(model: Model, point: Floats, draws: Floats | None, centre: Centre = np.median) -> Floats:
    """The estimate and its limits (3, ...), from a quantity's values at the estimates (..., 1) and in each draw.

    A Bayesian estimate is the draws' `centre`.
    """
    if draws is None:
        return holding(point[..., 0], np.nan, np.nan)
    estimate = centre(draws, axis=-1) if model.source.gives_estimates else point[..., 0]
    return holding(estimate, *limits(draws, model.spec))


def measure(model: Model, quantity: Callable[[Draws], Floats], centre: Centre = np.median) -> Floats:
    return summarise(model, quantity(model.point), quantity(model.draws) if model.draws else None, centre)


def variance_measure(model: Model, quantity: Callable[[Draws], Floats], most: int | None = None) -> Floats:
    """The same for a quantity that needs no random effects. A costly one may use only the first `most` draws."""
    draws = model.source.variance_draws(model, most)
    return summarise(model, quantity(model.point), quantity(draws) if draws else None)


def direction(draws: Floats) -> Floats:
    """The probability of the more likely sign."""
    positive = np.count_nonzero(draws > 0, axis=-1) / draws.shape[-1]
    return np.asarray(np.maximum(positive, 1 - positive))
