"""A design that the user describes: dimensions with their shares, and the inequality that is expected."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from maihda.arrays import Bools, Floats, Ints
from maihda.data.cleaning.labels import GAPS, OTHER_GAPS, key, tidy
from maihda.errors import MaihdaError, unknown
from maihda.simulation.study_design import Replicate, check_dimension_names, check_whole, free_name, labelled
from maihda.spec import OPTIONS

FAMILIES = ("gaussian", "binomial")
MOST_STRATA = 50_000
MOST_ROWS = {"gaussian": 20_000_000, "binomial": 2_000_000_000}  # a binary outcome is drawn as counts
ROUNDING = 0.005  # by which shares may miss 1, as three thirds written 0.333 do
CERTAIN_LOGIT = 40  # beyond which a risk rounds to 0 or 1


@dataclass(frozen=True, kw_only=True)
class Described:
    """People fall into strata at random, with the dimensions independent of each other.

    Each replicate has its own true means. The dimensions' main effects, equally strong and in random directions, make
    up exactly `pcv` of the variance between strata; independent normal interactions make up the rest. For a binary
    outcome both are on the logit scale. A named interaction takes the place of its strata's random ones.
    """

    dimensions: Mapping[str, Any]  # each is {category: share}, a list of shares, or a number of equal categories
    vpc: float
    pcv: float
    rows: int
    family: str = "gaussian"
    mean: float | None = None  # in the population; for a binary outcome its risk
    sd: float | None = None  # of a Gaussian outcome, between and within strata together
    level: float = 0.95  # of the intervals
    interactions: Sequence[Mapping[str, Any]] = ()  # each is {"where": {dimension: category}, "size": x}

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise unknown("`family` of designs called", self.family, FAMILIES)
        check_whole("rows", self.rows, 2, MOST_ROWS[self.family])
        if not isinstance(self.dimensions, Mapping) or len(self.dimensions) < 2:
            raise MaihdaError(
                "`dimensions` must give two or more dimensions their population shares, as in "
                "{'sex': {'Female': 0.5, 'Male': 0.5}, 'income': [0.2, 0.5, 0.3]}."
            )
        check_dimension_names(self.dimensions)
        dimensions = {str(name): _shares(name, given) for name, given in self.dimensions.items()}
        if (count := math.prod(map(len, dimensions.values()))) > MOST_STRATA:
            raise MaihdaError(f"`dimensions` make {count:,} strata, and the limit is {MOST_STRATA:,}. Use fewer.")
        if not (is_number(self.vpc) and 0 <= self.vpc < 1):
            raise MaihdaError(f"`vpc` must be a fraction from 0 to below 1, such as 0.05 for 5%, not {self.vpc!r}.")
        if not (is_number(self.pcv) and 0 <= self.pcv <= 1):
            raise MaihdaError(f"`pcv` must be a fraction from 0 to 1, such as 0.9 for 90%, not {self.pcv!r}.")
        OPTIONS["level"].read(self.level)
        settled = {"dimensions": dimensions, "vpc": float(self.vpc), "pcv": float(self.pcv), "rows": int(self.rows)}
        for name, value in (settled | self._outcome()).items():
            object.__setattr__(self, name, value)
        given: object = self.interactions or ()
        named = given if isinstance(given, list | tuple) else [given]
        object.__setattr__(self, "interactions", tuple(map(self._interaction, named)))

    @property
    def is_binary(self) -> bool:
        return self.family == "binomial"

    @cached_property
    def codes(self) -> Ints:
        """Each stratum's category in each dimension, as a (dimensions, strata) array."""
        return np.indices([len(shares) for shares in self.dimensions.values()]).reshape(len(self.dimensions), -1)

    @cached_property
    def shares(self) -> Floats:
        return np.ravel(reduce(np.multiply.outer, (np.array([*each.values()]) for each in self.dimensions.values())))

    @cached_property
    def labels(self) -> pl.DataFrame:
        return pl.DataFrame(
            labelled(codes, list(shares), name)
            for (name, shares), codes in zip(self.dimensions.items(), self.codes, strict=True)
        )

    @property
    def within(self) -> float:
        """The variance within strata, on the link's scale."""
        return math.pi**2 / 3 if self.sd is None else self.sd**2 * (1 - self.vpc)

    @property
    def between(self) -> float:
        return self.within * self.vpc / (1 - self.vpc)

    def matching(self, where: Mapping[str, object]) -> Bools:
        """The strata that have these categories."""
        if not isinstance(where, Mapping):
            raise MaihdaError(f"Name strata by their categories, as in {self.labels.row(0, named=True)}.")
        matches = np.ones(len(self.shares), bool)
        for name, label in where.items():
            if name not in self.dimensions:
                raise unknown("dimension called", name, self.dimensions)
            if (label := tidy(str(label))) not in self.dimensions[name]:
                raise unknown(f"category of {name!r} called", label, self.dimensions[name])
            matches &= (self.labels[name] == label).to_numpy()
        return matches

    def predictors(self, rng: np.random.Generator) -> Floats:
        """One population's true stratum means, as a (strata,) array on the link's scale."""
        count, mean = len(self.shares), self.mean or 0.0
        eta = rng.normal(0, math.sqrt(self.between * (1 - self.pcv)), count)
        for _, matches in self._named:
            eta[matches] = 0
        for codes in self.codes:
            effects = rng.standard_normal(codes[-1] + 1)[codes]
            eta += effects * math.sqrt(self.between * self.pcv / len(self.codes)) / effects.std(ddof=1)
        for size, matches in self._named:
            eta[matches] += special.logit(mean + size) - special.logit(mean) if self.is_binary else size
        eta -= self.shares @ eta
        if not self.is_binary:
            return eta + mean
        from scipy.optimize import brentq

        reach = np.abs(eta).max() + CERTAIN_LOGIT
        return np.asarray(eta + brentq(lambda shift: self.shares @ special.expit(eta + shift) - mean, -reach, reach))

    def simulate(self, rng: np.random.Generator) -> Replicate:
        eta, sizes = self.predictors(rng), rng.multinomial(self.rows, self.shares)
        truth = special.expit(eta) if self.is_binary else eta
        outcome, trials = (free_name(name, self.dimensions) for name in ("outcome", "people"))
        keywords: dict[str, Any] = {
            "outcome": outcome,
            "strata": list(self.dimensions),
            "family": self.family,
            "level": self.level,
        }
        if self.is_binary:
            keywords["trials"] = trials
            table = self.labels.hstack([pl.Series(outcome, rng.binomial(sizes, truth)), pl.Series(trials, sizes)])
            table = table.filter(sizes > 0)
        else:
            stratum = np.repeat(np.arange(len(sizes)), sizes)
            table = self.labels[stratum].hstack([pl.Series(outcome, rng.normal(eta[stratum], math.sqrt(self.within)))])
        interacts = np.full(len(eta), self.vpc > 0 and self.pcv < 1)
        for size, matches in self._named:
            interacts[matches] = size != 0
        terms = {frozenset(each["where"]): tuple(each["where"]) for each in self.interactions}
        columns = [pl.Series("truth", truth), pl.Series("interacts", interacts)]
        return Replicate(table, keywords, self.labels.hstack(columns), tuple(terms.values()))

    @cached_property
    def _named(self) -> list[tuple[float, Bools]]:
        return [(each["size"], self.matching(each["where"])) for each in self.interactions]

    def _outcome(self) -> dict[str, Any]:
        if self.is_binary:
            if not (is_number(self.mean) and 0 < (self.mean or 0) < 1):
                raise MaihdaError(
                    "A binary outcome needs `mean`, its risk in the population, as a fraction between 0 and 1, such as "
                    f"0.2 for 20%, not {self.mean!r}."
                )
            if self.sd is not None:
                raise MaihdaError("A binary outcome's spread follows from its `mean`. Remove `sd`.")
            return {"mean": float(self.mean or 0)}
        mean, sd = 0.0 if self.mean is None else self.mean, 1.0 if self.sd is None else self.sd
        if not is_number(mean):
            raise MaihdaError(f"`mean` must be a number, not {mean!r}.")
        if not (is_number(sd) and 0 < sd < 1e100):
            raise MaihdaError(f"`sd` must be a number above 0 and below 1e100, not {sd!r}.")
        return {"mean": float(mean), "sd": float(sd)}

    def _interaction(self, given: Any) -> dict[str, Any]:
        if not (isinstance(given, Mapping) and set(given) == {"where", "size"} and is_number(given["size"])):
            example = {"where": self.labels.row(0, named=True), "size": 0.1}
            raise MaihdaError(f"Each of `interactions` needs `where` and a number `size`, as in {example}.")
        where, size = given["where"], float(given["size"])
        self.matching(where)
        if len(where) < 2:
            raise MaihdaError(f"An interaction needs categories of two or more dimensions, but got {where!r}.")
        if self.is_binary and not 0 < (risk := (self.mean or 0) + size) < 1:
            raise MaihdaError(
                f"An interaction of {size:g} takes the risk from {self.mean:g} to {risk:g}, but a risk must lie "
                "between 0 and 1. Give its size as a difference in risk, such as 0.05 for 5 percentage points."
            )
        return {"where": {name: str(label) for name, label in where.items()}, "size": size}


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _shares(name: str, given: Any) -> dict[str, float]:
    if isinstance(given, Integral) and 2 <= int(given) <= MOST_STRATA:
        given = [1 / int(given)] * int(given)
    if isinstance(given, list | tuple | np.ndarray):
        given = dict(enumerate(given, 1))
    if not isinstance(given, Mapping) or len(given) < 2:
        raise MaihdaError(
            f"The dimension {name!r} needs two or more categories: give each one's share, or their number, not "
            f"{given!r}."
        )
    for label, share in given.items():
        if not (is_number(share) and share > 0):
            raise MaihdaError(f"The share of {label!r} in {name!r} must be a fraction above 0, not {share!r}.")
        if tidy(str(label)) in GAPS | OTHER_GAPS:
            raise MaihdaError(f"The category {label!r} of {name!r} would be read as a missing value. Rename it.")
    if abs((total := math.fsum(given.values())) - 1) > ROUNDING:
        raise MaihdaError(f"The shares of {name!r} sum to {total:g}, not 1. Give fractions of the whole population.")
    if len({key(str(label)) for label in given}) < len(given):
        raise MaihdaError(f"Two categories of {name!r} are spellings of one name. Give each its own name.")
    return {tidy(str(label)): share / total for label, share in given.items()}
