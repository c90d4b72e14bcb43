"""Link functions, with the derivatives that the families need."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from maihda.arrays import Floats

EXP_LIMIT = 300.0  # exp() of this, squared, is still finite


class Link(ABC):
    ratio: str | None = None  # what exp(coefficient) is a ratio of

    @abstractmethod
    def __call__(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, eta: Floats) -> Floats: ...

    def shift(self, offsets: Floats, weights: Floats) -> Floats | None:
        """What averaging the mean over these offsets (first axis) adds to eta, if that is the same at every eta."""
        return None


class Identity(Link):
    def __call__(self, mean: Floats) -> Floats:
        return mean

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def shift(self, offsets: Floats, weights: Floats) -> Floats:
        return weights @ offsets


class Log(Link):
    def __init__(self, ratio: str | None = "rate") -> None:
        self.ratio = ratio

    def __call__(self, mean: Floats) -> Floats:
        return np.log(mean)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, EXP_LIMIT))

    def shift(self, offsets: Floats, weights: Floats) -> Floats:
        peak = offsets.max(axis=0)
        return np.asarray(peak + np.log(weights @ np.exp(offsets - peak)))


class Latent(Link):
    """A link whose inverse is the distribution function of a latent error."""

    variance: float

    @abstractmethod
    def bernoulli(self, share: Floats, eta: Floats, order: int) -> list[Floats]:
        """share × log F(eta) + (1 − share) × log(1 − F(eta)), and its derivatives up to `order`."""

    def density(self, x: Floats) -> list[Floats]:
        """The error's density and its first two derivatives."""
        log_cdf, first, second, third = self.bernoulli(np.ones(()), x, 3)
        cdf = np.exp(log_cdf)
        return [cdf * first, cdf * (second + first**2), cdf * (third + first * (3 * second + first**2))]


class Logit(Latent):
    ratio = "odds"
    variance = math.pi**2 / 3

    def __call__(self, mean: Floats) -> Floats:
        return np.asarray(special.logit(mean))

    def inverse(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):  # an infinite exp gives the right answer
            against: Floats = np.exp(-eta)
        against += 1
        return 1 / against

    def bernoulli(self, share: Floats, eta: Floats, order: int) -> list[Floats]:
        eta = np.minimum(eta, EXP_LIMIT)
        odds = np.exp(eta)
        total = odds + 1
        value = share * eta
        value -= np.log(total)
        if order == 0:
            return [value]
        chance = odds / total
        bend = -chance / total
        return [value, share - chance, bend, bend * (1 - 2 * chance)] if order == 3 else [value, share - chance, bend]


class Probit(Latent):
    variance = 1.0

    def __call__(self, mean: Floats) -> Floats:
        return np.asarray(special.ndtri(mean))

    def inverse(self, eta: Floats) -> Floats:
        return np.asarray(special.ndtr(eta))

    def bernoulli(self, share: Floats, eta: Floats, order: int) -> list[Floats]:
        cases, others = self._log_cdf(eta, order), self._log_cdf(-eta, order)
        return [share * cases[k] + (-1) ** k * (1 - share) * others[k] for k in range(order + 1)]

    @staticmethod
    def _log_cdf(x: Floats, order: int) -> list[Floats]:
        value = special.log_ndtr(x)
        if order == 0:
            return [value]
        mills = np.exp(-0.5 * x * x - value) / math.sqrt(2 * math.pi)
        second = -mills * (x + mills)
        return [value, mills, second, -second * (x + mills) - mills * (1 + second)]


class Cloglog(Latent):
    variance = math.pi**2 / 6

    def __call__(self, mean: Floats) -> Floats:
        return np.log(-np.log1p(-mean))

    def inverse(self, eta: Floats) -> Floats:
        return -np.expm1(-Log().inverse(eta))

    def bernoulli(self, share: Floats, eta: Floats, order: int) -> list[Floats]:
        hazard = np.exp(np.clip(eta, -EXP_LIMIT, EXP_LIMIT))
        chance = -np.expm1(-hazard)
        cases = [np.log(chance)]
        if order:
            first = hazard * np.exp(-hazard) / chance
            second = first * (1 - hazard - first)
            cases += [first, second, second * (1 - hazard - 2 * first) - first * hazard]
        others = (1 - share) * hazard
        return [share * cases[k] - others for k in range(order + 1)]


LINKS: dict[str, Link] = {
    "identity": Identity(),
    "log": Log(),
    "logit": Logit(),
    "probit": Probit(),
    "cloglog": Cloglog(),
}
