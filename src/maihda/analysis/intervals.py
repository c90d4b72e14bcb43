"""From a quantity's draws to its estimate and interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.model.uncertainty.bootstrap import bootstrap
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


def summarise(point: Floats, draws: Floats | None, spec: Spec, centre: Centre = np.median) -> Floats:
    """(3, ...): the estimate and its limits, from values whose last axis is the draws. The limits hold the estimate.

    A Bayesian estimate is the draws' `centre`.
    """
    estimate = point[..., 0]
    if draws is None:
        return np.stack([estimate, estimate + np.nan, estimate + np.nan])
    if spec.is_bayes:
        estimate = centre(draws, axis=-1)
    low, high = limits(draws, spec)
    return np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])


def measure(
    model: Model, quantity: Callable[[Draws], Floats], most: int | None = None, centre: Centre = np.median
) -> Floats:
    """A costly quantity may use only the first `most` draws."""
    draws = model.draws
    return summarise(quantity(model.point), quantity(draws.take(slice(most))) if draws else None, model.spec, centre)


def variance_measure(model: Model, quantity: Callable[[Draws], Floats], most: int | None = None) -> Floats:
    """For a quantity that needs no random effects, which the bootstrap can therefore serve."""
    if model.spec.intervals != "bootstrap" or not model.spec.draws:
        return measure(model, quantity, most)
    return summarise(quantity(model.point), quantity(bootstrap(model).draws), model.spec)


def direction(draws: Floats) -> Floats:
    """The probability of the more likely sign."""
    positive = np.count_nonzero(draws > 0, axis=-1) / draws.shape[-1]
    return np.asarray(np.maximum(positive, 1 - positive))
