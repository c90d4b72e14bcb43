"""How accurate stratum means are, in closed form (Leckie, Bell, Merlo, Subramanian and Evans, equations 9 to 31).

The outcome has mean 0 and variance 1, the adjusted model is true, and its coefficients and variances are known.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from maihda.arrays import Floats
from maihda.errors import MaihdaError

Numbers = float | Iterable[float]
METHODS = ("simple", "null", "adjusted")

_NODES = 100  # for averages over unequal sizes
_LARGEST = 1e15
_EFFECT = -100, 100, "from -100 to 100, in standard deviations of the outcome"
_SIZE = 1, _LARGEST, "of 1 or more: the people in a stratum"
_RANGES = {
    "vpc": (0, math.nextafter(1, 0), "from 0 to below 1, such as 0.15 for 15%"),
    "pcv": (0, 1, "from 0 to 1, such as 0.9 for 90%"),
    "cv": (0, 10, "from 0 to 10: the standard deviation of the strata's sizes over their mean"),
    "n": _SIZE,
    "sizes": _SIZE,
    "additive": _EFFECT,
    "interaction": _EFFECT,
}


def accuracy(
    *, vpc: Numbers, pcv: Numbers, n: Numbers | None = None, cv: Numbers = 0, sizes: Iterable[float] | None = None
) -> pl.DataFrame:
    """Across strata of `n` people: the variance of each method's means, their correlation with the true ones, and MSE.

    For unequal strata give their `sizes`, or their mean `n` and coefficient of variation `cv`. Lists give every
    combination, and a list of `vpc`, `pcv` or `cv` adds that column. The true means have variance `vpc`.
    """
    if (n is None) == (sizes is None):
        raise MaihdaError("Give either `n`, the people in each stratum, or `sizes`, a list with each stratum's own.")
    if sizes is not None and checked("cv", cv) != [0]:
        raise MaihdaError("`sizes` already say how unequal the strata are, so leave `cv` out.")
    own = None if sizes is None else np.array(checked("sizes", sizes), float)
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    rows = []
    for at, shown in _combinations(vpc=vpc, pcv=pcv, cv=cv, n=n if own is None else own.mean()):
        people, shares = (unequal_sizes(at["n"], at["cv"], nodes), weights) if own is None else (own, None)
        noise, true = (1 - at["vpc"]) / people, at["vpc"]
        for method, reliability in zip(METHODS, _reliabilities(true, at["pcv"], noise), strict=True):
            mse = float(np.average(reliability * noise, weights=shares))
            # A simple mean is the truth plus an error; the truth is a shrunken mean plus an error.
            variance = true + mse if method == "simple" else max(true - mse, 0.0)
            correlation = math.sqrt(min(variance, true) / max(variance, true)) if true else None
            rows.append({"method": method, **shown, "variance": variance, "correlation": correlation, "mse": mse})
    return pl.DataFrame(rows, infer_schema_length=None).cast({"correlation": pl.Float64})


def stratum_accuracy(
    *, vpc: Numbers, pcv: Numbers, n: Numbers, additive: Numbers = 0, interaction: Numbers = 0
) -> pl.DataFrame:
    """Over repeated samples of `n` people from one stratum: each method's reliability, mean estimate, bias and MSE.

    The stratum's true mean is `additive` + `interaction`, in standard deviations from the overall mean. `estimate` is
    also what a method gives when the simple mean has that value. Lists give every combination, and add their column.
    """
    rows = []
    for at, shown in _combinations(vpc=vpc, pcv=pcv, additive=additive, interaction=interaction, n=n):
        noise, truth = (1 - at["vpc"]) / at["n"], at["additive"] + at["interaction"]
        reliabilities = _reliabilities(at["vpc"], at["pcv"], np.array(noise))
        for method, weight, target in zip(METHODS, map(float, reliabilities), (truth, 0, at["additive"]), strict=True):
            bias, variance = (1 - weight) * (target - truth), weight**2 * noise
            errors = {"estimate": truth + bias, "bias": bias, "variance": variance, "mse": bias**2 + variance}
            rows.append({"method": method, **shown, "reliability": weight, **errors})
    return pl.DataFrame(rows, infer_schema_length=None)


def unequal_sizes(n: float, cv: float, normal: Floats) -> Floats:
    """Sizes of mean `n` at standard normal scores: one person and a log-normal number more, so that none is empty."""
    if n == 1 and cv:
        raise MaihdaError("Strata with one person on average cannot differ in size. Raise `n`, or leave `cv` out.")
    spread = math.log1p((cv * n / (n - 1)) ** 2) if cv else 0.0
    return 1 + (n - 1) * np.exp(math.sqrt(spread) * normal - spread / 2)


def checked(name: str, given: Any) -> list[float]:
    """A setting's values, from a number or a list."""
    low, high, wanted = _RANGES[name]
    values = list(given) if _is_list(given) else [given]
    if not values:
        raise MaihdaError(f"`{name}` is empty. Give a number {wanted}.")
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
            raise MaihdaError(f"`{name}` must be a number {wanted}. It is {value!r}.")
    return [int(value) if name == "n" and value == int(value) else float(value) for value in values]


def single(name: str, given: Any) -> float:
    if _is_list(given):
        raise MaihdaError(f"`{name}` must be one number here, not a list.")
    return checked(name, given)[0]


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0


def _combinations(**settings: Any) -> Iterator[tuple[dict[str, float], dict[str, float]]]:
    """Each combination of the settings, and the part of it that the table shows."""
    shown = [name for name, given in settings.items() if name == "n" or _is_list(given)]
    for values in product(*(checked(name, given) for name, given in settings.items())):
        at = dict(zip(settings, values, strict=True))
        yield at, {name: at[name] for name in shown}


def _reliabilities(vpc: float, pcv: float, noise: Floats) -> list[Floats]:
    """The weight that each method gives to a simple mean with this sampling variance."""
    return [np.ones_like(noise), *(between / (between + noise) for between in (vpc, vpc * (1 - pcv)))]
