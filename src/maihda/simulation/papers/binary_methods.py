"""The designs of Mahendran, Lizotte and Bauer (2022): a binary outcome in the 192 strata of six inputs.

X1 to X5 act on the outcome, with interactions of X1 with X2 and of X3, X4 and X5. X6 does nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from maihda.arrays import Floats, Ints
from maihda.data.cleaning.bins import bin_labels
from maihda.errors import MaihdaError, unknown
from maihda.simulation.described import MOST_ROWS
from maihda.simulation.study_design import Replicate, check_whole

NAMES = ("x1", "x2", "x3", "x4", "x5", "x6")
INPUTS = ("categorical", "mixed")
STRATA = np.indices((4, 2, 2, 2, 2, 3)).reshape(6, -1)
INTERACTIONS = (("x1", "x2"), ("x3", "x4", "x5"))
CUTS = {"x1": (-0.67449, 0.0, 0.67449), "x6": (-0.430727, 0.430727)}  # the standard normal's quartiles and tertiles
X1_POINTS = np.array([-1.273, -0.325, 0.325, 1.273])  # its mean in each quartile, as the paper rounds it
EFFECT_SD = 0.3
QUANTILES = 1000  # in each quartile of X1, to average over it


@dataclass(frozen=True)
class Scenario:
    intercepts: tuple[float, float]  # with categorical and with mixed inputs
    is_logistic: bool  # then the draws are log odds ratios, and otherwise risk ratios
    lower: tuple[float, float] = (0.2, 0.89)
    upper: tuple[float, float] = (1.11, 1.8)
    is_upper: tuple[int, ...] = (1, 1, 0, 0, 0, 0, 1)  # for X1, X2, X3, X4, X5, X1·X2 and X3·X4·X5


SCENARIOS = {
    "rare": Scenario((-3, -3), False, (0.2, 0.76), (1.24, 1.8)),
    "common": Scenario((-1.5, -1.5), False),
    "half": Scenario((-2, -1.25), True),
    "half-interacting": Scenario((-1.25, -1), True, is_upper=(0, 0, 0, 0, 0, 1, 1)),
}
FIXED = {  # Table 7's coefficients, in the order of `_terms`
    "rare": (-3, 0.4963, 0.3327, 0.5825, 0.2673, -0.5798, -0.8820, -0.5379, -0.6366, -0.9816, 0.5180),
    "common": (-1.5, 0.4963, 0.3327, 0.3925, 0.2673, -0.5798, -0.8820, -0.5379, -0.6366, -0.9816, 0.2180),
    "half": (-1.5, 0.52, 0.82, 1.5, 1, 0.23, 0.31, 0.42, 1.37, 1.57, 2.0),
}


@dataclass(frozen=True)
class Binary:
    """`outcome` is "rare" (3%), "common" (15%), "half" (50%) or "half-interacting" (50%, with larger interactions).

    `inputs` is "categorical", or "mixed" for continuous X1 and X6. `coefficients` are "drawn" anew for each replicate,
    or "fixed" at those of the paper's Table 7. With mixed inputs, `truth` is the risk at a stratum's central "point",
    as in the paper, or the "mean" risk of its people, which is what the methods here estimate.
    """

    rows: int = 5000
    outcome: str = "common"
    inputs: str = "categorical"
    coefficients: str = "drawn"
    truth: str = "point"

    def __post_init__(self) -> None:
        choices = {
            "outcome": tuple(SCENARIOS),
            "inputs": INPUTS,
            "coefficients": ("drawn", "fixed"),
            "truth": ("point", "mean"),
        }
        for option, valid in choices.items():
            if getattr(self, option) not in valid:
                raise unknown(f"choice of `{option}` called", str(getattr(self, option)), valid)
        check_whole("rows", self.rows, 2, MOST_ROWS["gaussian" if self._is_mixed else "binomial"])  # rows, or counts
        if self.coefficients == "fixed" and (self._is_mixed or self.outcome not in FIXED):
            raise MaihdaError(f"Fixed coefficients need categorical inputs and one of the outcomes {', '.join(FIXED)}.")

    @property
    def _is_mixed(self) -> bool:
        return self.inputs == "mixed"

    def simulate(self, rng: np.random.Generator) -> Replicate:
        sizes = rng.multinomial(self.rows, _shares())
        keywords: dict[str, Any] = {"outcome": "y", "strata": list(NAMES)}
        labels = {name: codes.astype(str) for name, codes in zip(NAMES, STRATA, strict=True)}
        if self._is_mixed:
            table, truth = self._people(sizes, rng)
            keywords |= {"family": "binomial", "bins": CUTS}
            labels |= {name: np.array(bin_labels(cuts))[STRATA[NAMES.index(name)]] for name, cuts in CUTS.items()}
        else:
            truth = self._risk(self._coefficients(rng), *STRATA[:5])
            table = pl.DataFrame(labels | {"y": rng.binomial(sizes, truth), "people": sizes}).filter(sizes > 0)
            keywords |= {"trials": "people"}
        # Main effects absorb part of each interaction term, which leaves every stratum some way from additive.
        return Replicate(table, keywords, pl.DataFrame(labels | {"truth": truth, "interacts": True}), INTERACTIONS)

    def _people(self, sizes: Ints, rng: np.random.Generator) -> tuple[pl.DataFrame, Floats]:
        """A row for each person, and each stratum's true risk."""
        quartile, *binary, tertile = np.repeat(STRATA, sizes, axis=1)
        x1 = special.ndtri((quartile + rng.random(self.rows)) / 4)
        x6 = special.ndtri((tertile + rng.random(self.rows)) / 3)
        risk = np.array([np.inf])
        while risk.max() > 1:  # as in the paper, effects that give anyone an impossible risk are drawn again
            coefficients = self._coefficients(rng)
            risk = self._risk(coefficients, x1, *binary)
        table = pl.DataFrame(dict(zip(NAMES, (x1, *binary, x6), strict=True)) | {"y": rng.binomial(1, risk)})
        if self.truth == "point":
            return table, self._risk(coefficients, X1_POINTS[STRATA[0]], *STRATA[1:5])
        spread = special.ndtri((STRATA[0] + (np.arange(QUANTILES)[:, None] + 0.5) / QUANTILES) / 4)
        return table, self._risk(coefficients, spread, *STRATA[1:5]).mean(axis=0)

    def _coefficients(self, rng: np.random.Generator) -> Floats:
        if self.coefficients == "fixed":
            return np.array(FIXED[self.outcome])
        scenario = SCENARIOS[self.outcome]
        is_upper = np.repeat(scenario.is_upper, 1 if self._is_mixed else (3, 1, 1, 1, 1, 2, 1))
        low, high = np.array([scenario.lower, scenario.upper])[is_upper].T
        tail = special.ndtr((low - high) / 2 / EFFECT_SD)
        effects = (low + high) / 2 + EFFECT_SD * special.ndtri(rng.uniform(tail, 1 - tail))  # a truncated normal
        return np.append(
            scenario.intercepts[INPUTS.index(self.inputs)], effects if scenario.is_logistic else np.log(effects)
        )

    def _terms(self, x1: Floats | Ints, x2: Ints, x3: Ints, x4: Ints, x5: Ints) -> list[Any]:
        main = [x1] if self._is_mixed else [x1 == 1, x1 == 2, x1 == 3]
        with_x2 = [x1 * (x1 > 1)] if self._is_mixed else [x1 == 2, x1 == 3]
        return [1, *main, x2, x3, x4, x5, *(term * x2 for term in with_x2), x3 * x4 * x5]

    def _risk(self, coefficients: Floats, x1: Floats | Ints, *binary: Ints) -> Floats:
        eta = sum(each * term for each, term in zip(coefficients, self._terms(x1, *binary), strict=True))
        return np.asarray(special.expit(eta) if SCENARIOS[self.outcome].is_logistic else np.exp(eta))


def _shares() -> Floats:
    """Each stratum's share of the population. X4 depends on X3, and the rest are independent."""
    binary = STRATA[1:5]
    chances = np.stack(np.broadcast_arrays(0.2, 0.5, np.where(STRATA[2], 0.7, 0.4), 0.25))
    return np.asarray(np.where(binary, chances, 1 - chances).prod(axis=0) / 12)
